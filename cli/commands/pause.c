/* pause and resume. */
#include "cli/calls.h"
#include "cli/display/output.h"
#include "cli/reply.h"
#include "master/ops/operations.h"

static bool switch_gateway(invocation *given, const operation *wanted, const char *name,
                           json_t *body, fault *problem)
{
    json_t *gateway = call_operation(given, wanted, name, body, problem);
    if (gateway == NULL)
        return false;
    int64_t backlog = member_integer(gateway, "backlog");
    buffer out = { 0 };
    if (given->json)
        output_add_json(&out, gateway);
    else
        buffer_printf(&out, "Gateway %s is %s, with %s unfinished job%s.\n",
                      member_text(gateway, "name"),
                      member_is_true(gateway, "paused") ? "paused" : "resumed",
                      group_count(backlog).text, plural(backlog));
    output_take(&out);
    json_decref(gateway);
    return true;
}

/* The names come from the status, since a service may not have reloaded the file that we read. */
static bool switch_all(invocation *given, const operation *wanted, json_t *body, fault *problem)
{
    json_t *status = call_operation(given, &op_status, NULL, NULL, problem);
    const json_t *gateways = json_object_get(status, "gateways");
    bool done = status != NULL;
    for (size_t i = 0; done && i < json_array_size(gateways); i++) {
        const json_t *gateway = json_array_get(gateways, i);
        if (member_is_true(gateway, "configured"))
            done = switch_gateway(given, wanted, member_text(gateway, "name"), body, problem);
    }
    json_decref(status);
    return done;
}

static bool switch_gateways(invocation *given, const operation *wanted, fault *problem)
{
    json_t *body = must_have(json_object());
    bool done = option_into(given, "reason", body, problem) &&
                (given->argument_count > 0
                     ? switch_gateway(given, wanted, given->arguments[0], body, problem)
                     : switch_all(given, wanted, body, problem));
    json_decref(body);
    return done;
}

static bool pause_gateways(invocation *given, fault *problem)
{
    return switch_gateways(given, &op_pause, problem);
}

static bool resume_gateways(invocation *given, fault *problem)
{
    return switch_gateways(given, &op_resume, problem);
}

const command command_pause = {
    .name = "pause",
    .arguments = "[GATEWAY]",
    .most_arguments = 1,
    .summary = "stop sending to a gateway, or to all",
    .description = "Stops sends to one gateway, or with no name to every configured gateway, until "
                   "`resume`. The pause survives a restart. Calls in flight finish, queries go on, "
                   "and jobs can still be submitted.",
    .examples = "bursar pause\n"
                "bursar pause main --reason 'wrong prices in the January file'\n",
    .options = { reason_options },
    .run = pause_gateways,
};

const command command_resume = {
    .name = "resume",
    .arguments = "[GATEWAY]",
    .most_arguments = 1,
    .summary = "start sending again",
    .description = "Ends the pause of one gateway, or with no name of every configured gateway.",
    .examples = "bursar resume\n"
                "bursar resume main\n",
    .options = { reason_options },
    .run = resume_gateways,
};
