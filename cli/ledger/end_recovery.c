#include "base/output.h"
#include "cli/invoke.h"
#include "client/reply.h"
#include "ops/operations.h"

/* Only a statement, or the operator's own knowledge, can tell that no paid job is still to come. A
 * question that can be answered with yes would tell nothing. */
static bool refuse_gap(const json_t *recovery, error *problem)
{
    return FAIL(
        problem, ERROR_CONFLICT,
        "no statement of gateway %s has covered the time from %s to %s UTC, so a job that "
        "was paid then may still be stored as new. Reconcile one; or, if every job that the "
        "lost ledger had is in this one, say so with --all-submitted",
        json_string_value(json_array_get(json_object_get(recovery, "unreconciled"), 0)),
        member_time(recovery, "since").text, member_time(recovery, "restored_at").text);
}

static bool end_recovery(invocation *given, error *problem)
{
    json_t *status = client_call(given->ledger, &op_status, NULL, NULL, problem);
    const json_t *recovery = json_object_get(status, "recovery");
    bool has_gap = json_array_size(json_object_get(recovery, "unreconciled")) > 0;
    json_t *body = must_have(json_pack("{sb}", "force", has_gap));
    json_t *reply = NULL;
    if (status != NULL && option_into(given, "reason", body, problem) &&
        (!has_gap || option_is_set(given, "all-submitted") || refuse_gap(recovery, problem)))
        reply = client_call(given->ledger, &op_end_recovery, NULL, body, problem);
    bool done = reply != NULL;
    if (done && given->json)
        output_json(reply);
    else if (done && member_is_true(reply, "ended"))
        output_printf(
            "The recovery is ended. Jobs in doubt stay so, and paused gateways stay paused.\n");
    else if (done)
        output_printf("The ledger is not in recovery.\n");
    json_decref(reply);
    json_decref(body);
    json_decref(status);
    return done;
}

static const command_option options[] = {
    { "all-submitted", NULL, "with no statement: every job of the lost ledger is in this one" },
    { "yes", NULL, "has no effect, since nothing is asked" },
    REASON_OPTION,
    { 0 },
};

const command command_end_recovery = {
    .name = "end-recovery",
    .summary = "stop treating new jobs as possibly paid before a restore",
    .description = "Ends the recovery that `restore`, `import`, `recover`, `init --recover-since` "
                   "or a failed spot check began. From then on a job that the ledger does not know "
                   "is sent at once, unless a statement has its idempotency key. It clears no "
                   "doubt, and resumes no gateway.\n\n"
                   "It is refused unless, for each gateway, reconciled statements cover the time "
                   "that the ledger forgot.",
    .examples = "bursar end-recovery --reason 'statements of 3 and 4 March agree'\n",
    .options = { options },
    .run = end_recovery,
};
