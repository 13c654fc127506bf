#include "base/output.h"
#include "cli/invoke.h"
#include "client/reply.h"
#include "ops/operations.h"

static bool confirm_clock(invocation *given, error *problem)
{
    json_t *body = must_have(json_object());
    json_object_set_new(body, "now", json_string(given->arguments[0]));
    json_t *reply = option_into(given, "reason", body, problem)
                        ? client_call(given->ledger, &op_confirm_clock, NULL, body, problem)
                        : NULL;
    json_decref(body);
    if (reply == NULL)
        return false;
    if (given->json)
        output_json(reply);
    else
        output_write(span_of(member_is_true(reply, "confirmed") ? "The clock is confirmed.\n"
                                                                : "The clock was not in doubt.\n"));
    json_decref(reply);
    return true;
}

const command command_confirm_clock = {
    .name = "confirm-clock",
    .arguments = "TIME",
    .least_arguments = 1,
    .most_arguments = 1,
    .summary = "say that the clock is right, after it has jumped",
    .description = "After the clock has jumped, or the machine has been off, no run_at, expires_at "
                   "or retention is taken to have passed by it until a time service or a gateway "
                   "agrees with it. Where neither can, this does.\n\n"
                   "TIME is the present time by another clock. It must be within five minutes of "
                   "this machine's.",
    .examples = "bursar confirm-clock 2027-03-04T09:30:00+01:00\n",
    .options = { reason_options },
    .run = confirm_clock,
};
