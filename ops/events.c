/* The event feed, and having its events sent again. */

#include "store/outbox/events.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/json.h"
#include "core/render.h"
#include "ops/audit.h"
#include "ops/replies.h"
#include "store/jobs/jobs.h"

static void put_page(buffer *out, transaction *open, const page_request *page)
{
    uint64_t newest = events_last(open).value;
    event_number last = { page->after };
    buffer damaged = { 0 };
    json_open(out, NULL, '{');
    json_open(out, "events", '[');
    for (uint64_t rows = 0; last.value < newest && reply_page_has_room(page, rows, out); rows++) {
        event entry;
        error problem;
        last = events_next(open, last);
        if (last.value == 0) {
            last.value = newest;
            break;
        }
        if (events_read(open, last, &entry, &problem))
            render_event(out, &entry);
        else
            json_put_text(&damaged, NULL, problem.text);
    }
    json_close(out, ']');
    reply_damaged(out, &damaged);
    json_put_integer(out, "next", (int64_t)last.value);
    json_put_integer(out, "last", (int64_t)newest);
    json_put_integer(out, "pruned", (int64_t)events_pruned(open).value);
    json_close(out, '}');
}

/* A reader that has missed events must not go on as if it had not. */
static bool is_still_kept(transaction *open, event_number after, error *problem)
{
    uint64_t pruned = events_pruned(open).value;
    return after.value >= pruned ||
           FAIL(problem, ERROR_GONE,
                "retention has pruned the events up to %" PRIu64
                "; the feed goes on after that one, and the jobs still show their outcomes",
                pruned);
}

static bool await_events(op_call *call, transaction *open, const op_context *context, bool last)
{
    (void)context;
    const page_request *page = &call->page;
    if (!last && events_last(open).value <= page->after)
        return false;
    buffer_cut(&call->reply, 0);
    put_page(&call->reply, open, page);
    return true;
}

static bool run_events(op_call *call, transaction *open, const op_context *context, error *problem)
{
    (void)context;
    const page_request *page = &call->page;
    if (page->after != 0 && !is_still_kept(open, (event_number){ page->after }, problem))
        return false;
    put_page(&call->reply, open, page);
    if (events_last(open).value <= page->after)
        reply_hold(call, await_events);
    return true;
}

const operation op_events = {
    .method = "GET",
    .path = "/v1/events",
    .access = LEDGER_READ,
    .parameters = NAMES("after", "limit", "wait"),
    .run = run_events,
};

/* Adds the events of one page, from `at` back. Returns the cursor for the next page, or 0. */
static uint64_t put_chain(buffer *out, transaction *open, event_number at, const page_request *page,
                          buffer *damaged)
{
    event entry;
    error problem;
    for (uint64_t rows = 0; at.value != 0; at = entry.previous) {
        if (!events_read(open, at, &entry, &problem)) {
            if (problem.kind == ERROR_DAMAGED)
                json_put_text(damaged, NULL, problem.text);
            return 0;
        }
        if (page->after != 0 && at.value >= page->after)
            continue;
        render_event(out, &entry);
        if (entry.previous.value != 0 && !reply_page_has_room(page, ++rows, out))
            return at.value;
    }
    return 0;
}

static bool run_job_events(op_call *call, transaction *open, const op_context *context,
                           error *problem)
{
    (void)context;
    job subject;
    if (!jobs_find(open, &call->subject, &subject, problem))
        return false;
    buffer *out = &call->reply;
    buffer damaged = { 0 };
    json_open(out, NULL, '{');
    json_open(out, "events", '[');
    uint64_t next = put_chain(out, open, subject.status.ledger.event, &call->page, &damaged);
    reply_end_page(out, &damaged, next);
    return true;
}

const operation op_job_events = {
    .method = "GET",
    .path = "/v1/jobs/*/events",
    .access = LEDGER_READ,
    .parameters = NAMES("after", "limit"),
    .run = run_job_events,
};

static bool read_range(json_t *document, int64_t newest, int64_t *from, int64_t *to, error *problem)
{
    *from = 0;
    *to = newest;
    if (!param_count(document, "from", INT64_MAX, from, problem) ||
        !param_count(document, "to", INT64_MAX, to, problem))
        return false;
    if (*from == 0)
        return FAIL(problem, ERROR_INVALID, "from: it is missing");
    if (*from > newest || *to > newest)
        return FAIL(problem, ERROR_NOT_FOUND,
                    "there is no event %" PRId64 ": the feed has %" PRId64,
                    *from > newest ? *from : *to, newest);
    return *from <= *to || FAIL(problem, ERROR_INVALID, "to: it is before from");
}

static bool run_resend(op_call *call, transaction *open, const op_context *context, error *problem)
{
    actor_and_reason why;
    int64_t from = 0;
    int64_t to = 0;
    const receiver_settings *receiver = param_receiver(call, context->config, problem);
    if (receiver == NULL || !param_actor_and_reason(call, &why, problem) ||
        !read_range(call->document, (int64_t)events_last(open).value, &from, &to, problem))
        return false;
    const endpoint_name *name = &receiver->endpoint.name;
    int64_t resent = 0;
    event_number last = { (uint64_t)from - 1 };
    event_number next = events_next(open, last);
    if (!is_still_kept(open, last, problem))
        return false;
    for (; next.value != 0 && next.value <= (uint64_t)to && resent < OP_MOST_RESENDS &&
           outbox_send_again(open, name, next, problem);
         next = events_next(open, last), resent++)
        last = next;
    bool more = next.value != 0 && next.value <= (uint64_t)to;
    if (resent == 0 && more)
        return false;
    char subject[128];
    snprintf(subject, sizeof subject, "events %" PRId64 " to %" PRIu64 " to receiver %s", from,
             more ? last.value : (uint64_t)to, name->text);
    record_action(open, "resend", subject, &why);

    json_open(&call->reply, NULL, '{');
    json_put_integer(&call->reply, "resent", resent);
    if (more)
        json_put_integer(&call->reply, "next", (int64_t)next.value);
    else
        json_put_null(&call->reply, "next");
    json_close(&call->reply, '}');
    return true;
}

const operation op_resend = {
    .method = "POST",
    .path = "/v1/receivers/*/resend",
    .access = LEDGER_WRITE,
    .members = NAMES("from", "to", WHY_MEMBERS),
    .most_body_bytes = OP_MOST_ACTION_BYTES,
    .run = run_resend,
};
