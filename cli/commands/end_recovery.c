#include "cli/calls.h"
#include "cli/display/output.h"
#include "cli/reply.h"
#include "master/ops/operations.h"

static bool confirm_gap(invocation *given, const json_t *recovery, fault *problem)
{
    const json_t *gateways = json_object_get(recovery, "unreconciled");
    for (size_t i = 0; i < json_array_size(gateways); i++)
        output_note("warning: no statement of gateway %s has covered the time from %s to %s UTC.",
                    json_string_value(json_array_get(gateways, i)),
                    member_time(recovery, "since").text, member_time(recovery, "restored_at").text);
    output_note("Once the recovery is ended, a job that was paid then, and is not in the ledger, "
                "is paid again if it is submitted. `bursar reconcile` finds such payments.");
    return command_confirm(given, "End the recovery all the same?", problem);
}

static void report(const invocation *given, const json_t *reply)
{
    if (given->json)
        output_json(reply);
    else if (member_is_true(reply, "ended"))
        output_write(SPAN_LITERAL(
            "The recovery is ended. Jobs in doubt stay so, and paused gateways stay paused.\n"));
    else
        output_write(SPAN_LITERAL("The ledger is not in recovery.\n"));
}

static bool end_recovery(invocation *given, fault *problem)
{
    json_t *status = call_operation(given, &op_status, NULL, NULL, problem);
    const json_t *recovery = json_object_get(status, "recovery");
    bool has_gap = json_array_size(json_object_get(recovery, "unreconciled")) > 0;
    json_t *body = must_have(json_pack("{sb}", "force", has_gap));
    json_t *reply = NULL;
    if (status != NULL && option_into(given, "reason", body, problem) &&
        (!has_gap || confirm_gap(given, recovery, problem)))
        reply = call_operation(given, &op_end_recovery, NULL, body, problem);
    bool done = reply != NULL;
    if (done)
        report(given, reply);
    json_decref(reply);
    json_decref(body);
    json_decref(status);
    return done;
}

static const command_option options[] = {
    { "yes", NULL, "do not ask, even if no statement has covered the gap" },
    REASON_OPTION,
    { 0 },
};

const command command_end_recovery = {
    .name = "end-recovery",
    .summary = "stop treating new jobs as possibly paid before a restore",
    .description = "Ends the recovery that `restore`, `import` or `init --recover-since` began. "
                   "From then on a job that the ledger does not know is sent at once. It clears no "
                   "doubt, and resumes no gateway.\n\n"
                   "It warns and asks unless, for each gateway, reconciled statements cover the "
                   "time that the ledger forgot.",
    .examples = "bursar end-recovery --reason 'statements of 3 and 4 March agree'\n",
    .options = { options },
    .run = end_recovery,
};
