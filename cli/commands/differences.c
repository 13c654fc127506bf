#include <string.h>

#include "base/output.h"
#include "cli/display/pages.h"
#include "cli/invoke.h"
#include "client/reply.h"
#include "core/differences.h"
#include "ops/operations.h"
#include "reconcile/result.h"

typedef struct {
    page_printer printer;
    bool any_open[DIFFERENCE_KINDS];
} difference_lister;

static void add_difference(text_table *grid, const json_t *found)
{
    bool is_closed = member_text(found, "closed_by")[0] != '\0';
    table_printf(grid, "%lld", (long long)member_integer(found, "number"));
    table_add_text(grid, member_text(found, "status"));
    table_add_text(grid, member_text(found, "difference"));
    table_add_text(grid, member_text(found, "gateway"));
    table_add_text(grid, member_text(found, "kind"));
    table_add_text(grid, member_text(found, "id"));
    table_add_text(grid, member_text(found, "gateway_id"));
    table_add_text(grid, member_money(found).text);
    table_add_text(grid, member_text(found, is_closed ? "close_reason" : "note"));
}

static bool print_page(void *visitor, const listed_page *page)
{
    difference_lister *shown = visitor;
    for (size_t i = 0; i < page->rows.count; i++) {
        json_t *found = page_parse_row(page, i);
        for (difference_kind kind = 0; kind < DIFFERENCE_KINDS; kind++)
            shown->any_open[kind] |=
                strcmp(member_text(found, "status"), difference_status_name(DIFFERENCE_OPEN)) ==
                    0 &&
                strcmp(member_text(found, "difference"), difference_name(kind)) == 0;
        json_decref(found);
    }
    return page_print(&shown->printer, page);
}

static const char *const filter_names[] = { "status", "difference", "gateway", "reconciliation",
                                            "job" };

static bool filters_of_differences(const invocation *given, json_t *query, error *problem)
{
    for (size_t i = 0; i < COUNT_OF(filter_names); i++)
        if (!option_into(given, filter_names[i], query, problem))
            return false;
    if (!option_is_set(given, "status"))
        json_object_set_new(query, "status", json_string(difference_status_name(DIFFERENCE_OPEN)));
    else if (strcmp(option_text(given, "status"), "all") == 0)
        json_object_del(query, "status");
    return true;
}

static bool list_differences(invocation *given, error *problem)
{
    bool as_csv = option_is_set(given, "csv");
    difference_lister shown = {
        .printer = { "NUMBER\tSTATUS\tDIFFERENCE\tGATEWAY\tKIND\tJOB\tGATEWAY ID\tAMOUNT\tNOTE",
                     add_difference, .grid.layout = "rllllllrl", .as_json = given->json,
                     .csv_columns = as_csv ? report_csv_columns : NULL },
    };
    bool done = call_each_page(given, &op_differences, NULL, filters_of_differences, print_page,
                               &shown, problem);
    for (difference_kind kind = 0; kind < DIFFERENCE_KINDS; kind++) {
        given->needs_attention |= shown.any_open[kind];
        if (shown.any_open[kind] && !given->json && !as_csv)
            output_note("%s: %s", difference_name(kind), difference_advice(kind));
    }
    return pages_end(&shown.printer, done,
                     option_is_set(given, "status") ? "There is no such difference."
                                                    : "No such difference is open.");
}

static bool act_on_one(invocation *given, const operation *wanted, const char *number, json_t *body,
                       error *problem)
{
    json_t *reply = client_call(given->ledger, wanted, number, body, problem);
    if (reply == NULL)
        return false;
    const char *status = member_text(reply, "status");
    int64_t closed = member_integer(reply, "closed");
    given->needs_attention |= strcmp(status, difference_status_name(DIFFERENCE_OPEN)) == 0;
    if (given->json)
        output_json(reply);
    else if (wanted == &op_reconciliation_close)
        output_printf("Closed %s difference%s.\n", group_count(closed).text, plural(closed));
    else
        output_printf("Difference %lld is %s.\n", (long long)member_integer(reply, "number"),
                      status);
    json_decref(reply);
    return true;
}

/* A filter that was ignored would close more than was meant. */
static bool check_targets(const invocation *given, bool is_whole_run, error *problem)
{
    if (!is_whole_run && given->argument_count == 1)
        return usage_error(given, problem, "give the numbers of the differences");
    for (size_t i = 0; i < COUNT_OF(filter_names); i++) {
        const char *name = filter_names[i];
        bool is_used = is_whole_run &&
                       (strcmp(name, "difference") == 0 || strcmp(name, "reconciliation") == 0);
        if (!is_used && option_is_set(given, name))
            return usage_error(given, problem, "--%s does not go with this", name);
    }
    return true;
}

static bool run_differences(invocation *given, error *problem)
{
    if (given->argument_count == 0)
        return list_differences(given, problem);
    bool closes = strcmp(given->arguments[0], "close") == 0;
    if (!closes && strcmp(given->arguments[0], "apply") != 0)
        return usage_error(given, problem, "say apply or close, or nothing to list them");
    const char *run = option_text(given, "reconciliation");
    bool is_whole_run = closes && run != NULL && given->argument_count == 1;
    json_t *body = must_have(json_object());
    bool done = check_targets(given, is_whole_run, problem) &&
                option_into(given, "difference", body, problem) &&
                option_into(given, "reason", body, problem);
    if (done && is_whole_run)
        done = act_on_one(given, &op_reconciliation_close, run, body, problem);
    for (int i = 1; done && i < given->argument_count; i++)
        done = act_on_one(given, closes ? &op_difference_close : &op_difference_apply,
                          given->arguments[i], body, problem);
    json_decref(body);
    return done;
}

static const command_option options[] = {
    { "status", "STATUS", "open, settled, closed or all; default open" },
    { "difference", "KIND", "only those of this kind, such as duplicate" },
    { "gateway", "NAME", "only this gateway's" },
    { "reconciliation", "NUMBER", "only those on the statement of this reconciliation" },
    { "job", "ID", "only this job's" },
    { "csv", NULL, "print CSV, which `adopt` can read" },
    REASON_OPTION,
    { 0 },
};

const command command_differences = {
    .name = "differences",
    .arguments = "[apply|close NUMBER...]",
    .most_arguments = ANY_NUMBER,
    .summary = "list what statements left open, and apply or close it",
    .description =
        "Lists the differences that `reconcile` has found, with what to do about them. The exit "
        "status is 3 if one of them is open.\n\n"
        "A difference is open until the ledger and the gateway agree, its row is applied to its "
        "job, or a person closes it. `close` needs a reason and changes no job. With "
        "--reconciliation and no numbers it closes all that are open on that statement.",
    .examples = "bursar differences\n"
                "bursar differences apply 12\n"
                "bursar differences close 7 --reason 'second payment returned in the dashboard'\n"
                "bursar differences close --reconciliation 3 --reason 'the wrong file'\n",
    .options = { options },
    .run = run_differences,
};
