/* Ending a recovery, and the log of such actions. */

#include "master/ops/recovery.h"

#include "core/json.h"
#include "core/log.h"
#include "master/ops/output.h"
#include "store/audit.h"
#include "store/recovery.h"

void record_action(transaction *open, const char *action, const char *subject, const motive *why)
{
    audit_add(open, &(audit_entry){ .action = span_of(action),
                                    .subject = span_of(subject),
                                    .actor = span_of(why->actor),
                                    .reason = span_of(why->reason) });
    log_about(LEVEL_INFO, ABOUT(.subject = subject, .actor = why->actor, .reason = why->reason),
              "asked to %s", action);
}

void recovery_put(buffer *out, transaction *open)
{
    const rulebook *rules = ledger_rules(open);
    recovery_figures recovery = recovery_measure(open);
    if (!recovery.active) {
        json_put_null(out, "recovery");
        return;
    }
    json_open(out, "recovery", '{');
    json_put_time(out, "since", recovery.since);
    json_put_time(out, "restored_at", recovery.restored_at);
    json_open(out, "unreconciled", '[');
    for (uint32_t i = 0; i < rules->gateway_count; i++)
        if (!recovery_is_reconciled(open, &rules->gateways[i].name))
            json_put_word(out, NULL, rules->gateways[i].name.text);
    json_close(out, ']');
    json_close(out, '}');
}

/* NULL if there is none. */
static const party_name *first_unreconciled(transaction *open)
{
    const rulebook *rules = ledger_rules(open);
    for (uint32_t i = 0; i < rules->gateway_count; i++)
        if (!recovery_is_reconciled(open, &rules->gateways[i].name))
            return &rules->gateways[i].name;
    return NULL;
}

static bool run_end_recovery(op_call *call, transaction *open, const op_context *context,
                             fault *problem)
{
    (void)context;
    motive why;
    const json_t *force = json_object_get(call->document, "force");
    if (!input_motive(call, &why, problem))
        return false;
    if (force != NULL && !json_is_boolean(force) && !json_is_null(force))
        return FAIL(problem, FAULT_INVALID, "force: it must be true or false");
    recovery_figures recovery = recovery_measure(open);
    const party_name *unreconciled = recovery.active ? first_unreconciled(open) : NULL;
    if (unreconciled != NULL && !json_is_true(force))
        return FAIL(problem, FAULT_CONFLICT,
                    "no statement of gateway %s has covered the time from %s to %s",
                    unreconciled->text, wall_time_format(recovery.since).text,
                    wall_time_format(recovery.restored_at).text);
    if (recovery.active) {
        recovery_end(open);
        record_action(
            open, "end-recovery",
            unreconciled != NULL ? "with the gap not reconciled" : "with the gap reconciled", &why);
    }
    json_open(&call->reply, NULL, '{');
    json_put_bool(&call->reply, "ended", recovery.active);
    json_close(&call->reply, '}');
    return true;
}

const operation op_end_recovery = {
    .method = "POST",
    .path = "/v1/recovery/end",
    .access = LEDGER_WRITE,
    .members = NAMES("force", WHY_MEMBERS),
    .most_body_bytes = OP_MOST_ACTION_BYTES,
    .run = run_end_recovery,
};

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

static bool run_audit(op_call *call, transaction *open, const op_context *context, fault *problem)
{
    (void)context;
    page_order page;
    if (!input_page(call, &page, problem))
        return false;
    buffer *out = &call->reply;
    uint64_t last = page.after;
    json_open(out, NULL, '{');
    json_open(out, "actions", '[');
    while (last < audit_last(open) && output_page_has_room(&page, last - page.after, out))
        put_action(out, open, ++last);
    json_close(out, ']');
    output_cursor(out, last < audit_last(open) ? last : 0);
    json_close(out, '}');
    return true;
}

const operation op_audit = {
    .method = "GET",
    .path = "/v1/audit",
    .access = LEDGER_READ,
    .parameters = NAMES("after", "limit"),
    .run = run_audit,
};
