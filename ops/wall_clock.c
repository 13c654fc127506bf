/* Confirming a jump of the wall clock. */

#include "store/jobs/wall_clock.h"
#include "base/json.h"
#include "ops/audit.h"

static bool run_confirm_clock(op_call *call, transaction *open, const op_context *context,
                              error *problem)
{
    (void)context;
    actor_and_reason why;
    wall_time claimed;
    const json_t *now = json_object_get(call->document, "now");
    if (!param_actor_and_reason(call, &why, problem))
        return false;
    if (!json_is_string(now) ||
        !wall_time_parse(span_of(json_string_value(now)), &claimed, problem))
        return FAIL(problem, ERROR_INVALID, "now: it must be the time, as in 2027-03-04T09:30:00Z");
    wall_clock_figures clock = wall_clock_measure(open);
    if (!wall_clock_confirm(open, TIME_SOURCE_PERSON, claimed))
        return FAIL(problem, ERROR_CONFLICT, "the clock reads %s, not %s: set it right first",
                    wall_time_format(clock.reads).text, wall_time_format(claimed).text);
    if (clock.jump.ms != 0)
        record_action(open, "confirm-clock", wall_time_format(clock.reads).text, &why);
    json_open(&call->reply, NULL, '{');
    json_put_bool(&call->reply, "confirmed", clock.jump.ms != 0);
    json_close(&call->reply, '}');
    return true;
}

const operation op_confirm_clock = {
    .method = "POST",
    .path = "/v1/clock/confirm",
    .access = LEDGER_WRITE,
    .members = NAMES("now", WHY_MEMBERS),
    .most_body_bytes = OP_MOST_ACTION_BYTES,
    .run = run_confirm_clock,
};
