#include "cli/display/pages.h"
#include "cli/invoke.h"
#include "client/reply.h"
#include "ops/csv_pages.h"
#include "ops/operations.h"

static void add_action(text_table *grid, const json_t *action)
{
    static const char *const texts[] = { "action", "subject", "actor", "reason" };
    short_text at = member_time(action, "at");
    table_add_text(grid, at.text[0] != '\0' ? at.text : "(damaged)");
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        table_add_text(grid, member_text(action, texts[i]));
}

static const command_option filters[] = {
    { "action", "WORD", "such as submit, cancel, pause or reload" },
    { "actor", "NAME", "what this user did" },
    { "subject", "TEXT", "actions whose subject has this text, such as a job's id" },
    { "from", "TIME", "taken on or after this date (UTC), or at or after this time (RFC 3339)" },
    { "to", "TIME", "taken on or before this date (UTC), or before this time" },
    { 0 },
};

static bool audit_filters_into(const invocation *given, json_t *query, error *problem)
{
    for (const command_option *filter = filters; filter->name != NULL; filter++)
        if (!option_into(given, filter->name, query, problem))
            return false;
    return true;
}

static bool list_actions(invocation *given, error *problem)
{
    page_printer shown = { "TIME (UTC)\tACTION\tSUBJECT\tBY\tREASON", add_action,
                           .grid.layout = "lllll", .as_json = given->json,
                           .csv_columns = option_is_set(given, "csv") ? audit_csv_columns : NULL };
    bool done =
        call_each_page(given, &op_audit, NULL, audit_filters_into, page_print, &shown, problem);
    return pages_end(&shown, done, "No such action has been taken.");
}

static const command_option options[] = {
    { "csv", NULL, "print CSV, in which no cell can become a spreadsheet formula" },
    { 0 },
};

const command command_audit = {
    .name = "audit",
    .summary = "list who did what, and each reload",
    .description = "Prints every action that matches all the filters, oldest first, with who took "
                   "it, when and why. A reload has the names of the settings that changed.",
    .examples = "bursar audit --actor alice\n"
                "bursar audit --action reload\n"
                "bursar audit --from 2030-01-01 --to 2030-01-31 --csv > audit.csv\n",
    .options = { filters, options },
    .run = list_actions,
};
