#include "tests/support/sandbox.h"

#include <string.h>

sandbox sandbox_start(const char *flags)
{
    const char *place = contains(flags, "--listen") ? "" : "--listen 127.0.0.1:0";
    process *server = bursar_start("sandbox %s %s", place, flags);
    return (sandbox){ server, await_first_line(server) };
}

static http_reply control(sandbox mock, const char *route, const char *body)
{
    return HTTP(.url = formatted("%s/sandbox/%s", mock.url, route), .body = body);
}

void sandbox_set(sandbox mock, const char *faults)
{
    assert_status(control(mock, "faults", requoted(faults)), 204);
}

void sandbox_release(sandbox mock)
{
    assert_status(control(mock, "release", ""), 204);
}

void sandbox_script(sandbox mock, const char *id_or_key, const char *members)
{
    assert_status(
        control(mock, "scripts", requoted(formatted("{'job': '%s', %s}", id_or_key, members))),
        204);
}

void sandbox_move(sandbox mock, const char *key, const char *status)
{
    assert_status(
        control(mock, "move", requoted(formatted("{'key': '%s', 'status': '%s'}", key, status))),
        204);
}

int64_t sandbox_count(sandbox mock, const char *counter)
{
    return integer_at(assert_status(control(mock, "counters", NULL), 200), counter);
}

void sandbox_await_callbacks(sandbox mock)
{
    WAIT_UNTIL(sandbox_count(mock, "callbacks_pending") == 0);
}

json_t *sandbox_rows(sandbox mock, const char *list)
{
    http_reply reply = control(mock, list, NULL);
    assert_status(reply, 200);
    return parsed_lines(reply.body);
}

static void demand(bool holds, const char *otherwise, json_t *record, json_t *execution)
{
    if (holds)
        return;
    const char *id = record != NULL ? text_at(record, "id") : text_at(execution, "reference");
    give_up("audit: %s\nbooks: %s\nledger: %s", otherwise, dumped(execution),
            bursar("show --json '%s'", id)->out);
}

/* A gateway that is not told a job's id knows it by its key. */
static json_t *jobs_by_name(json_t *records)
{
    json_t *found = parsed("{}");
    for (size_t i = 0; i < json_array_size(records); i++) {
        json_t *record = json_array_get(records, i);
        json_object_set(found, text_at(record, "key"), record);
        json_object_set(found, text_at(record, "id"), record);
    }
    return found;
}

/* An order whose making was never answered is known to nobody, and so cannot be paid. */
static void audit_order(json_t *record, json_t *order)
{
    bool is_known =
        is_at(order, "status", "refused") || is_at(record, "gateway_id", text_at(order, "id"));
    demand(!is_known || !(is_at(record, "state", "failed") || is_at(record, "state", "cancelled")),
           "a job was given up with its order still payable", record, order);
}

/* Each job's one execution that was not declined, by the job's id. */
static json_t *executions_by_job(sandbox mock, json_t *records)
{
    json_t *books = sandbox_rows(mock, "books");
    json_t *named = jobs_by_name(records);
    json_t *found = parsed("{}");
    for (size_t i = 0; i < json_array_size(books); i++) {
        json_t *execution = json_array_get(books, i);
        json_t *record = json_object_get(named, text_at(execution, "reference"));
        const char *id = record != NULL ? text_at(record, "id") : text_at(execution, "reference");
        if (is_at(execution, "status", "open") || is_at(execution, "status", "refused")) {
            audit_order(record, execution);
        } else if (!is_at(execution, "status", "failed")) {
            demand(json_object_get(found, id) == NULL, "a job was executed twice", record,
                   execution);
            json_object_set(found, id, execution);
        }
    }
    return found;
}

static bool is_in_one_of(json_t *record, const char *states)
{
    return contains(states, text_at(record, "state"));
}

static void audit_job(json_t *record, json_t *execution)
{
    if (is_in_one_of(record, "pending retrying failed cancelled"))
        demand(execution == NULL, "money moved for a job that says none did", record, execution);
    if (!is_in_one_of(record, "succeeded compensating compensated"))
        return;
    demand(is_at(execution, "status", "succeeded"), "a paid job was not paid", record, execution);
    demand(is_at(record, "gateway_id", text_at(execution, "id")), "the gateway ids differ", record,
           execution);
    static const char *const shared[] = { "kind", "key", "amount_minor", "currency" };
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        demand(is_at(record, shared[i], text_at(execution, shared[i])), "the payments differ",
               record, execution);
}

void audit_gateway(sandbox mock, const char *gateway, size_t job_count)
{
    WAIT_UNTIL(sandbox_count(mock, "late_pending") == 0);
    json_t *records = rows_where(assert_exit(bursar("list --json"), 0)->lines, "gateway", gateway);
    json_t *executions = executions_by_job(mock, records);
    assert_int_equal(json_array_size(records), job_count);
    for (size_t i = 0; i < job_count; i++) {
        json_t *record = json_array_get(records, i);
        audit_job(record, json_object_get(executions, text_at(record, "id")));
        json_object_del(executions, text_at(record, "id"));
    }
    demand(json_object_size(executions) == 0, "an execution has no job", NULL,
           json_object_iter_value(json_object_iter(executions)));
}

void audit(sandbox mock, size_t job_count)
{
    audit_gateway(mock, "main", job_count);
}
