#include "postgres/row.h"

#include "base/json.h"

bool row_read_job(const settings *config, const PGresult *rows, int row, job_request *request,
                  buffer *storage, error *problem)
{
    if (PQgetisnull(rows, row, ROW_JOB))
        return FAIL(problem, ERROR_INVALID, "the job is NULL, or over the limit of %d bytes",
                    ROW_MOST_JOB_BYTES);
    json_t *object = json_read(result_text(rows, row, ROW_JOB), problem);
    bool valid = object != NULL && request_from_json(object, NULL, request, storage, problem);
    json_decref(object);
    if (!valid || request->gateway.text[0] != '\0' || job_kinds[request->kind].names_charge)
        return valid;
    TEXT_COPY(request->gateway.text, result_text(rows, row, ROW_GATEWAY));
    if (request->gateway.text[0] == '\0' && config->gateway_count == 1)
        request->gateway = config->gateways[0].endpoint.name;
    return true;
}
