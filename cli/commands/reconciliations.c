#include "cli/calls.h"
#include "cli/display/output.h"
#include "cli/display/table.h"
#include "cli/reply.h"
#include "cli/statements/report.h"
#include "master/ops/operations.h"

typedef struct {
    bool as_json;
    size_t count;
    table grid;
} run_listing;

static void add_run(table *grid, const json_t *run)
{
    static const char *const figures[] = { "rows", "difference_count", "waiting" };
    table_add_text(grid, group_count(member_integer(run, "number")).text);
    table_add_text(grid, member_time(run, "at").text);
    table_add_text(grid, member_text(run, "gateway"));
    table_add_text(grid, member_time(run, "from").text);
    table_add_text(grid, member_time(run, "to").text);
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        table_add_text(grid, group_count(member_integer(run, figures[i])).text);
}

static bool print_runs(void *visitor, const json_t *page)
{
    run_listing *shown = visitor;
    const json_t *runs = json_object_get(page, "reconciliations");
    if (shown->as_json)
        return output_json_each(runs);
    for (size_t i = 0; i < json_array_size(runs); i++) {
        if (shown->count++ == 0)
            table_add_headings(&shown->grid,
                               "NUMBER\tRUN (UTC)\tGATEWAY\tFROM\tTO\tROWS\tDIFFERENCES\tWAITING");
        add_run(&shown->grid, json_array_get(runs, i));
    }
    buffer out = { 0 };
    table_flush(&shown->grid, &out);
    return output_take(&out);
}

static bool list_runs(invocation *given, fault *problem)
{
    run_listing shown = { .as_json = given->json, .grid = { .layout = "rllllrrr" } };
    json_t *query = must_have(json_object());
    bool done =
        option_into(given, "gateway", query, problem) &&
        call_each_page(given, &op_reconciliations, NULL, query, print_runs, &shown, problem);
    json_decref(query);
    if (done && shown.count == 0 && !given->json)
        output_note("No statement has been reconciled.");
    return done;
}

static bool show_runs(invocation *given, fault *problem)
{
    if (given->argument_count == 0)
        return list_runs(given, problem);
    json_t *run = call_operation(given, &op_reconciliation, given->arguments[0], NULL, problem);
    if (run == NULL)
        return false;
    buffer out = { 0 };
    if (given->json)
        output_add_json(&out, run);
    else
        report_add_text(&out, run, json_object_get(run, "differences"));
    json_decref(run);
    output_take(&out);
    return true;
}

static const command_option options[] = { { "gateway", "NAME", "list only this gateway's" },
                                          { 0 } };

const command command_reconciliations = {
    .name = "reconciliations",
    .arguments = "[NUMBER]",
    .most_arguments = 1,
    .summary = "list the kept results of reconcile, or show one",
    .description = "Lists every reconciliation, oldest first. With a number it prints that one's "
                   "report again.",
    .examples = "bursar reconciliations --gateway cards\n"
                "bursar reconciliations 12 --json\n",
    .options = { options },
    .run = show_runs,
};
