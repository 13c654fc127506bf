/* Many jobs: a page of those that match a filter, and their totals. */

#include "ops/list.h"

#include <string.h>

#include "base/json.h"
#include "ops/replies.h"
#include "ops/show.h"
#include "store/jobs/rehearsal.h"
#include "store/jobs/totals.h"

static bool read_exact(span text, char *target, size_t size, error *problem)
{
    return text_copy(target, size, text) ||
           FAIL(problem, ERROR_INVALID, "it is over the limit of %zu bytes", size - 1);
}

static bool read_condition(const char *name, span text, job_filter *filter, error *problem)
{
    /* Most likely a variable that was never set, and it would match every job. */
    if (text.length == 0)
        return FAIL(problem, ERROR_INVALID, "it is empty");
    if (strcmp(name, "state") == 0) {
        filter->has_state = true;
        return job_state_parse(text, &filter->state, problem);
    }
    if (strcmp(name, "kind") == 0) {
        filter->has_kind = true;
        return job_kind_parse_any(text, &filter->kind, problem);
    }
    if (strcmp(name, "gateway") == 0)
        return endpoint_name_parse(text, &filter->gateway, problem);
    if (strcmp(name, "gateway_id") == 0)
        return read_exact(text, filter->gateway_id.text, sizeof filter->gateway_id.text, problem);
    if (strcmp(name, "key") == 0)
        return read_exact(text, filter->key.text, sizeof filter->key.text, problem);
    if (strcmp(name, "batch") == 0)
        return read_exact(text, filter->batch.text, sizeof filter->batch.text, problem);
    if (strcmp(name, "code") == 0)
        return read_exact(text, filter->code.text, sizeof filter->code.text, problem);
    return wall_time_parse(text, strcmp(name, "from") == 0 ? &filter->from : &filter->to, problem);
}

#define FILTER_NAMES "state", "kind", "gateway", "gateway_id", "key", "batch", "code", "from", "to"

bool list_read_filter(const json_t *parameters, job_filter *filter, error *problem)
{
    static const char *const names[] = { FILTER_NAMES };
    *filter = (job_filter){ 0 };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const json_t *given = json_object_get(parameters, names[i]);
        if (given != NULL && !read_condition(names[i], json_span(given), filter, problem))
            return param_blame(false, names[i], problem);
    }
    return true;
}

typedef job_number job_walk(transaction *open, const job_filter *filter, job_number last);

static bool run_list(op_call *call, transaction *open, const op_context *context, error *problem)
{
    job_filter filter;
    if (!list_read_filter(call->parameters, &filter, problem))
        return false;
    buffer *out = &call->reply;
    buffer damaged = { 0 };
    job_walk *walk = call->page.newest_first ? jobs_previous : jobs_next;
    job_number last = { call->page.after };
    job_number next = walk(open, &filter, last);

    json_open(out, NULL, '{');
    json_open(out, "jobs", '[');
    for (uint64_t rows = 0; next.value != 0 && reply_page_has_room(&call->page, rows, out);
         rows++) {
        job subject;
        if (jobs_read(open, next, &subject, problem))
            show_job(out, open, context, &subject);
        else
            json_put_text(&damaged, NULL, problem->text);
        last = next;
        next = walk(open, &filter, last);
    }
    reply_end_page(out, &damaged, next.value != 0 ? last.value : 0);
    return true;
}

const operation op_list = {
    .method = "GET",
    .path = "/v1/jobs",
    .access = LEDGER_READ,
    .parameters = NAMES(FILTER_NAMES, "order", "after", "limit"),
    .run = run_list,
};

static bool run_totals(op_call *call, transaction *open, const op_context *context, error *problem)
{
    (void)context;
    job_filter filter;
    if (!list_read_filter(call->parameters, &filter, problem))
        return false;
    total_list sums = totals_of_ledger(open, &filter.batch);
    json_open(&call->reply, NULL, '{');
    totals_put(&call->reply, &sums);
    if (rehearsal_read(open).rehearsed)
        json_put_bool(&call->reply, "rehearsal", true);
    json_close(&call->reply, '}');
    totals_free(&sums);
    return true;
}

const operation op_totals = {
    .method = "GET",
    .path = "/v1/totals",
    .access = LEDGER_READ,
    .parameters = NAMES("batch"),
    .run = run_totals,
};
