#include "cli/calls.h"
#include "cli/display/output.h"
#include "cli/display/spreadsheet.h"
#include "cli/display/table.h"
#include "cli/reply.h"
#include "master/ops/operations.h"

typedef struct {
    bool as_json;
    bool as_csv;
    bool begun;
    table grid;
} listing;

static void add_row(table *grid, const json_t *listed)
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

static bool print_page(void *visitor, const json_t *page)
{
    listing *shown = visitor;
    const json_t *jobs = json_object_get(page, "jobs");
    if (shown->as_json)
        return output_json_each(jobs);
    buffer out = { 0 };
    if (!shown->begun && shown->as_csv)
        spreadsheet_add_header(&out);
    else if (!shown->begun && json_array_size(jobs) > 0)
        table_add_headings(&shown->grid, "ID\tKIND\tSTATE\tAMOUNT\tGATEWAY\tUPDATED (UTC)\tNOTE");
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        if (shown->as_csv)
            spreadsheet_add_job(&out, json_array_get(jobs, i));
        else
            add_row(&shown->grid, json_array_get(jobs, i));
    }
    table_flush(&shown->grid, &out);
    shown->begun |= out.length > 0;
    return output_take(&out);
}

static bool list_jobs(invocation *given, fault *problem)
{
    listing shown = { .as_json = given->json,
                      .as_csv = option_is_set(given, "csv"),
                      .grid = { .layout = "lllrlll" } };
    if (shown.as_json && shown.as_csv)
        return usage_fault(given, problem, "give --json or --csv, not both");
    json_t *query = must_have(json_object());
    bool done = filters_into(given, query, problem) &&
                call_each_page(given, &op_list, NULL, query, print_page, &shown, problem);
    json_decref(query);
    if (done && !shown.begun && !shown.as_json)
        output_note("No job matches.");
    return done;
}

static const command_option options[] = {
    { "csv", NULL, "print CSV, in which no cell can become a spreadsheet formula" },
    { 0 },
};

const command command_list = {
    .name = "list",
    .summary = "list jobs",
    .description = "Prints every job that matches all the filters, in the order submitted.",
    .examples = "bursar list --state review\n"
                "bursar list --batch january --state failed --csv > declined.csv\n"
                "bursar list --from 2030-01-01T00:00:00Z --json\n",
    .options = { filter_options, options },
    .run = list_jobs,
};
