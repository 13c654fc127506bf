#include "ops/replies.h"

#include "base/json.h"
#include "core/render.h"
#include "ops/endpoints.h"
#include "store/jobs/jobs.h"
#include "store/jobs/order.h"
#include "store/jobs/rehearsal.h"

static bool find_job_ahead(transaction *open, const job *subject, job *ahead)
{
    if (subject->status.hold != HOLD_ORDER)
        return false;
    error unread;
    job_number first = order_first(open, &subject->request.order_key);
    return first.value != 0 && first.value != subject->number.value &&
           jobs_read(open, first, ahead, &unread);
}

void output_job_members(buffer *out, transaction *open, const op_context *context,
                        const job *subject)
{
    const job_request *request = &subject->request;
    instant now = ledger_now(open);
    wall_time run_at = subject->status.run_at;
    job_surroundings around = { .awaits_clock = run_at.unix_ms <= now.wall.unix_ms &&
                                                run_at.unix_ms > earliest_wall(now).unix_ms };
    idempotency_key key;
    obstacle_text obstacle;
    job ahead;

    const policy *rules = policies_find(ledger_rules(open), &request->gateway);
    if (job_key(subject) == NULL && rules != NULL) {
        key = key_for_attempt(&rules->pinned.prefix, &rules->pinned.key_form, &request->id,
                              subject->status.attempt);
        around.key = key.text;
    }
    if (job_state_is_open(subject->status.state) &&
        endpoints_gateway_obstacle(open, context, &request->gateway, &obstacle))
        around.obstacle = obstacle.text;
    if (jobs_is_set_aside(open, subject->number))
        around.obstacle = "it is set aside, since a record that it needs is damaged";
    if (find_job_ahead(open, subject, &ahead))
        around.ahead = ahead.request.id.text;
    around.rehearsal = rehearsal_read(open).rehearsed;
    around.other_account = outcome_is_of_another_account(open, subject);
    render_job_members(out, subject, &around);
}

void output_job(buffer *out, transaction *open, const op_context *context, const job *subject)
{
    json_open(out, NULL, '{');
    output_job_members(out, open, context, subject);
    json_close(out, '}');
}

void output_hold(op_call *call, bool (*await)(op_call *, transaction *, const op_context *, bool))
{
    if (call->wait.ms == 0)
        return;
    call->await = await;
    call->wait_until_us = clock_boot_us() + call->wait.ms * 1000;
}

bool output_await_outcome(op_call *call, transaction *open, const op_context *context, bool last,
                          job_writer *write)
{
    job subject;
    error problem;
    if (!jobs_read(open, call->job, &subject, &problem)) {
        op_fail(call, &problem);
        return true;
    }
    if (!last && !job_state_is_outcome(subject.status.state))
        return false;
    buffer_cut(&call->reply, 0);
    write(&call->reply, open, context, &subject);
    return true;
}

static bool await_job(op_call *call, transaction *open, const op_context *context, bool last)
{
    return output_await_outcome(call, open, context, last, output_job);
}

void output_reply_with_job(op_call *call, transaction *open, const op_context *context,
                           const job *subject)
{
    output_job(&call->reply, open, context, subject);
    call->job = subject->number;
    if (!job_state_is_outcome(subject->status.state))
        output_hold(call, await_job);
}

bool output_page_has_room(const page_order *page, uint64_t rows, const buffer *out)
{
    return rows < page->rows && out->length < OP_MOST_PAGE_BYTES;
}

void output_cursor(buffer *out, uint64_t after)
{
    if (after == 0) {
        json_put_null(out, "next");
        return;
    }
    json_open(out, "next", '"');
    buffer_add_integer(out, (int64_t)after);
    json_close(out, '"');
}

static void put_milliseconds(buffer *out, const char *name, int64_t microseconds)
{
    json_put_raw(out, name, span_of(decimal_format(microseconds, 3).text));
}

void output_histogram(buffer *out, const char *name, const histogram *times)
{
    json_open(out, name, '{');
    json_open(out, "bounds_ms", '[');
    for (size_t i = 0; i < HISTOGRAM_BOUNDS; i++)
        put_milliseconds(out, NULL, histogram_bounds_us[i]);
    json_close(out, ']');
    json_open(out, "counts", '[');
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
        json_put_integer(out, NULL, (int64_t)times->counts[i]);
    json_close(out, ']');
    put_milliseconds(out, "sum_ms", (int64_t)times->sum_us);
    json_close(out, '}');
}

void output_damaged(buffer *out, buffer *sentences)
{
    json_open(out, "damaged", '[');
    buffer_add_span(out, buffer_span(sentences));
    json_close(out, ']');
    buffer_free(sentences);
}
