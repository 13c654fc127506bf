#include "cli/calls.h"
#include "cli/display/output.h"
#include "cli/display/table.h"
#include "cli/reply.h"
#include "master/ops/operations.h"

typedef struct {
    bool as_json;
    size_t count;
    table grid;
} action_listing;

static bool print_actions(void *visitor, const json_t *page)
{
    static const char *const texts[] = { "action", "subject", "actor", "reason" };
    action_listing *shown = visitor;
    const json_t *actions = json_object_get(page, "actions");
    if (shown->as_json)
        return output_json_each(actions);
    for (size_t i = 0; i < json_array_size(actions); i++) {
        const json_t *action = json_array_get(actions, i);
        short_text at = member_time(action, "at");
        if (shown->count++ == 0)
            table_add_headings(&shown->grid, "TIME (UTC)\tACTION\tSUBJECT\tBY\tREASON");
        table_add_text(&shown->grid, at.text[0] != '\0' ? at.text : "(damaged)");
        for (size_t nth = 0; nth < COUNT_OF(texts); nth++)
            table_add_text(&shown->grid, member_text(action, texts[nth]));
    }
    buffer out = { 0 };
    table_flush(&shown->grid, &out);
    return output_take(&out);
}

static bool list_actions(invocation *given, fault *problem)
{
    action_listing shown = { .as_json = given->json, .grid = { .layout = "lllll" } };
    json_t *query = must_have(json_object());
    bool done = call_each_page(given, &op_audit, NULL, query, print_actions, &shown, problem);
    json_decref(query);
    if (done && shown.count == 0 && !given->json)
        output_note("No such action has been taken.");
    return done;
}

const command command_audit = {
    .name = "audit",
    .summary = "list the manual actions that belong to no job",
    .description = "Prints who paused or resumed a gateway, had events sent again, restored the "
                   "ledger or ended a recovery, and when and why. What was done to a job is in its "
                   "own history: see `bursar show`.",
    .examples = "bursar audit\n",
    .run = list_actions,
};
