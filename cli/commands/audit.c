#include "cli/display/pages.h"
#include "cli/invoke.h"
#include "client/reply.h"
#include "ops/operations.h"

static void add_action(text_table *grid, const json_t *action)
{
    static const char *const texts[] = { "action", "subject", "actor", "reason" };
    short_text at = member_time(action, "at");
    table_add_text(grid, at.text[0] != '\0' ? at.text : "(damaged)");
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        table_add_text(grid, member_text(action, texts[i]));
}

static bool list_actions(invocation *given, error *problem)
{
    page_printer shown = { "actions", "TIME (UTC)\tACTION\tSUBJECT\tBY\tREASON", add_action,
                           .grid.layout = "lllll", .as_json = given->json };
    bool done = call_each_page(given, &op_audit, NULL, NULL, page_print, &shown, problem);
    return pages_end(&shown, done, "No such action has been taken.");
}

const command command_audit = {
    .name = "audit",
    .summary = "list the manual actions that belong to no job",
    .description = "Prints who paused or resumed a gateway, had events sent again, adopted "
                   "payments, applied a statement, restored the ledger or ended a recovery, and "
                   "when and why. What was done to a job is in its own history: see `bursar show`.",
    .examples = "bursar audit\n",
    .run = list_actions,
};
