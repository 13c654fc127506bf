#include "cli/display/pages.h"
#include "cli/invoke.h"
#include "cli/unclaimed_rows.h"
#include "client/reply.h"

static const char *const columns[] = {
    "id",         "kind",       "state",       "amount",   "currency", "refunded_minor",
    "gateway",    "gateway_id", "key",         "attempt",  "code",     "waiting_for",
    "charge",     "batch",      "order_key",   "priority", "run_at",   "expires_at",
    "created_at", "updated_at", "notified_at", "data",     NULL,
};

static void add_row(text_table *grid, const json_t *listed)
{
    const char *code = member_text(listed, "code");
    const char *wait = member_text(listed, "waiting_for");
    table_add_text(grid, member_text(listed, "id"));
    table_add_text(grid, member_text(listed, "kind"));
    table_add_text(grid, member_text(listed, "state"));
    table_add_text(grid, member_money(listed).text);
    table_add_text(grid, member_text(listed, "gateway"));
    table_add_text(grid, member_time(listed, "updated_at").text);
    if (code[0] != '\0' || wait[0] == '\0')
        table_add_text(grid, code);
    else
        table_printf(grid, "waiting for %s", wait);
}

static bool list_jobs(invocation *given, error *problem)
{
    page_printer shown = { "ID\tKIND\tSTATE\tAMOUNT\tGATEWAY\tUPDATED (UTC)\tNOTE", add_row,
                           .grid.layout = "lllrlll", .as_json = given->json,
                           .csv_columns = option_is_set(given, "csv") ? columns : NULL };
    bool done = rows_each_page(given, NULL, page_print, &shown, problem);
    return pages_end(&shown, done, "No job matches.");
}

static const command_option options[] = {
    { "csv", NULL, "print CSV, in which no cell can become a spreadsheet formula" },
    { 0 },
};

const command command_list = {
    .name = "list",
    .summary = "list jobs",
    .description = "Prints every job that matches all the filters, oldest first. Rows in "
                   "PostgreSQL that no machine has claimed come last.",
    .examples = "bursar list --state review\n"
                "bursar list --batch january --state failed --csv > declined.csv\n"
                "bursar list --from 2030-01-01 --to 2030-01-31 --state failed,cancelled --json\n"
                "bursar list --data-member customer=cus_42\n",
    .options = { filter_options, options },
    .run = list_jobs,
};
