#include <ctype.h>

#include "base/output.h"
#include "cli/display/advice.h"
#include "cli/invoke.h"
#include "client/reply.h"
#include "core/report/movements.h"
#include "ops/operations.h"
#include "tabular/text_table.h"

static const char *const groups[] = { "day", "gateway", "batch", "currency" };
enum { GROUPS = COUNT_OF(groups), COLUMNS = GROUPS + FIGURES };

static const char *column_name(size_t column)
{
    return column < GROUPS ? groups[column] : figure_name((figure)(column - GROUPS));
}

static bool has_figure(const json_t *cell)
{
    const char *amount = member_text(cell, "amount");
    return member_integer(cell, "count") != 0 || strpbrk(amount, "123456789") != NULL;
}

static bool is_used(const json_t *rows, size_t column)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *cell = json_object_get(json_array_get(rows, i), column_name(column));
        if (json_is_string(cell) || has_figure(cell))
            return true;
    }
    return false;
}

static void add_heading(text_table *grid, size_t column)
{
    char heading[32] = "";
    const char *name = column_name(column);
    for (size_t i = 0; name[i] != '\0'; i++)
        heading[i] = (char)(name[i] == '_' ? ' ' : toupper((unsigned char)name[i]));
    table_add_text(grid, heading);
}

/* `first`, if not NULL, stands in the first column. */
static void add_rows(text_table *grid, const size_t *shown, const json_t *rows, const char *first)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        for (size_t nth = 0; grid->layout[nth] != '\0'; nth++) {
            const json_t *row = json_array_get(rows, i);
            const char *name = column_name(shown[nth]);
            const json_t *cell = json_object_get(row, name);
            if (shown[nth] < GROUPS)
                table_add_text(grid, nth == 0 && first != NULL ? first : member_text(row, name));
            else
                table_add_text(
                    grid, has_figure(cell) ? group_digits(member_text(cell, "amount")).text : "-");
        }
    }
}

/* A column with nothing in it is left out. */
static void add_table(buffer *out, const json_t *report)
{
    const json_t *rows = json_object_get(report, "rows");
    buffer_printf(out, "From %s to %s, by the days of %s.\n\n", member_text(report, "from"),
                  member_text(report, "to"), member_text(report, "zone"));
    if (json_array_size(rows) == 0) {
        buffer_add_text(out, "No money moved, and nothing that was due on these days is open.\n");
        return;
    }
    char layout[COLUMNS + 1] = "";
    size_t shown[COLUMNS] = { 0 };
    size_t count = 0;
    for (size_t column = 0; column < COLUMNS; column++) {
        if (!is_used(rows, column))
            continue;
        layout[count] = column < GROUPS ? 'l' : 'r';
        shown[count++] = column;
    }
    text_table grid = { .layout = layout };
    for (size_t nth = 0; nth < count; nth++)
        add_heading(&grid, shown[nth]);
    add_rows(&grid, shown, rows, NULL);
    if (shown[0] < GROUPS - 1)
        add_rows(&grid, shown, json_object_get(report, "totals"), "Total");
    table_flush(&grid, out);
}

static bool print_report(invocation *given, error *problem)
{
    bool as_csv = option_is_set(given, "csv");
    if (!option_is_set(given, "from") || !option_is_set(given, "to"))
        return usage_error(given, problem, "report needs --from and --to");
    json_t *query = must_have(json_object());
    bool is_read = true;
    for (const char *const *name = op_report.parameters; is_read && *name != NULL; name++)
        is_read = option_into(given, *name, query, problem);
    json_t *report = is_read ? client_call(given->ledger, as_csv ? &op_report_csv : &op_report,
                                           NULL, query, problem)
                             : NULL;
    json_decref(query);
    if (report == NULL)
        return false;
    buffer out = { 0 };
    if (given->json)
        output_json(report);
    else if (as_csv)
        buffer_add_text(&out, member_text(report, "csv"));
    else
        add_table(&out, report);
    output_take(&out);
    if (!given->json && member_is_true(report, "rehearsal"))
        output_note("Note: " REHEARSAL_NOTICE ".");
    json_decref(report);
    return true;
}

static const command_option options[] = {
    { "from", "DATE", "the first day, such as 2030-01-01, or the first month, such as 2030-01" },
    { "to", "DATE", "the last day, or the last month" },
    { "zone", "ZONE", "whose days they are, such as Europe/Madrid or +08:00; default: UTC" },
    { "by", "LIST", "what to part the rows by: any of day, gateway and batch, or only currency" },
    { "csv", NULL, "print CSV, in which no cell can become a spreadsheet formula" },
    { 0 },
};

const command command_report = {
    .name = "report",
    .summary = "add up a period's money by day, gateway, batch and currency",
    .description = "Prints what was charged, recovered by a retry, declined, refunded, returned, "
                   "paid out and is still open, by when the money moved. Fees and net come from "
                   "the statements that have been reconciled.",
    .examples = "bursar report --from 2030-01 --to 2030-01 --zone Europe/Madrid --by gateway\n"
                "bursar report --from 2030-01-01 --to 2030-01-15 --csv > report.csv\n",
    .options = { options },
    .run = print_report,
};
