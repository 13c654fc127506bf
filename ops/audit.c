#include "ops/audit.h"

#include "base/json.h"
#include "base/log.h"
#include "ops/replies.h"
#include "store/jobs/audit.h"

void record_action(transaction *open, const char *action, const char *subject,
                   const actor_and_reason *why)
{
    audit_add(open, &(audit_entry){ .action = span_of(action),
                                    .subject = span_of(subject),
                                    .actor = span_of(why->actor),
                                    .reason = span_of(why->reason) });
    log_about(LEVEL_INFO, ABOUT(.subject = subject, .actor = why->actor, .reason = why->reason),
              "asked to %s", action);
}

static void put_action(buffer *out, transaction *open, uint64_t number)
{
    audit_entry entry;
    if (!audit_read(open, number, &entry))
        entry = (audit_entry){ .at = { 0 } };
    json_open(out, NULL, '{');
    json_put_integer(out, "number", (int64_t)number);
    json_put_time(out, "at", entry.at);
    json_put_span(out, "action", entry.action);
    json_put_span(out, "subject", entry.subject);
    json_put_span(out, "actor", entry.actor);
    json_put_span(out, "reason", entry.reason);
    json_close(out, '}');
}

static bool run_audit(op_call *call, transaction *open, const op_context *context, error *problem)
{
    (void)context, (void)problem;
    const page_request *page = &call->page;
    buffer *out = &call->reply;
    uint64_t last = page->after;
    json_open(out, NULL, '{');
    json_open(out, "actions", '[');
    while (last < audit_last(open) && reply_page_has_room(page, last - page->after, out))
        put_action(out, open, ++last);
    reply_end_page(out, NULL, last < audit_last(open) ? last : 0);
    return true;
}

const operation op_audit = {
    .method = "GET",
    .path = "/v1/audit",
    .access = LEDGER_READ,
    .parameters = NAMES("after", "limit"),
    .run = run_audit,
};
