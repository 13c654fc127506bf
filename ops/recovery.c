/* Ending a recovery. */

#include "store/recovery/recovery.h"
#include "base/json.h"
#include "ops/audit.h"
#include "store/recovery/spot_checks.h"

/* NULL if there is none. */
static const endpoint_name *first_unreconciled(transaction *open)
{
    const policies *rules = ledger_rules(open);
    for (uint32_t i = 0; i < rules->gateway_count; i++)
        if (!recovery_is_reconciled(open, &rules->gateways[i].name))
            return &rules->gateways[i].name;
    return NULL;
}

static bool run_end_recovery(op_call *call, transaction *open, const op_context *context,
                             error *problem)
{
    (void)context;
    actor_and_reason why;
    const json_t *force = json_object_get(call->document, "force");
    if (!param_actor_and_reason(call, &why, problem))
        return false;
    if (force != NULL && !json_is_boolean(force) && !json_is_null(force))
        return FAIL(problem, ERROR_INVALID, "force: it must be true or false");
    recovery_figures recovery = recovery_measure(open);
    const endpoint_name *unreconciled = recovery.active ? first_unreconciled(open) : NULL;
    if (unreconciled != NULL && !json_is_true(force))
        return FAIL(problem, ERROR_CONFLICT,
                    "no statement of gateway %s has covered the time from %s to %s",
                    unreconciled->text, wall_time_format(recovery.since).text,
                    wall_time_format(recovery.restored_at).text);
    if (forget_has_jobs_left(open))
        return FAIL(
            problem, ERROR_CONFLICT,
            "the recovery has yet to reach every job; let `run` or `serve` finish that first");
    if (recovery.active) {
        recovery_end(open);
        spot_checks_begin(open);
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
