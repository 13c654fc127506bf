#include "cli/commands/batch_results.h"

#include "cli/display/pages.h"
#include "cli/invoke.h"
#include "client/reply.h"
#include "ops/csv_pages.h"
#include "ops/operations.h"

static void add_row(text_table *grid, const json_t *result)
{
    table_add_text(grid, member_text(result, "id"));
    table_add_text(grid, member_text(result, "kind"));
    table_add_text(grid, member_text(result, "state"));
    table_add_text(grid, member_money(result).text);
    table_add_text(grid, member_text(result, "code"));
    table_add_text(grid, member_text(result, "note"));
}

static bool part_into(const invocation *given, json_t *query, error *problem)
{
    return option_into(given, "part", query, problem);
}

bool batch_print_results(invocation *given, error *problem)
{
    const char *name = given->arguments[1];
    page_printer shown = { "ID\tKIND\tSTATE\tAMOUNT\tCODE\tNOTE", add_row, .grid.layout = "lllrll",
                           .as_json = given->json,
                           .csv_columns =
                               option_is_set(given, "csv") ? batch_results_csv_columns : NULL };
    bool done =
        call_each_page(given, &op_batch_results, name, part_into, page_print, &shown, problem);
    return pages_end(&shown, done, "It has no job.");
}
