#include "gateway/statements/plain_columns.h"

#include <stdlib.h>
#include <string.h>

#include "tabular/mapping.h"

const sheet_names plain_column_names = {
    { "type", "key", "gateway_id", "amount", "amount_minor", "currency", "time", "charge", "status",
      "state", "date" },
    PLAIN_COLUMNS,
};

static void add_names(buffer *out)
{
    for (size_t i = 0; i < PLAIN_COLUMNS; i++)
        buffer_printf(out, "%s%s", i > 0 ? ", " : "", plain_column_names.of[i]);
}

static bool check_meanings(const file_layout *layout, error *problem)
{
    for (size_t i = 0; i < layout->rule_count; i++) {
        const layout_rule *rule = &layout->rules[i];
        bool is_known = rule->kind != LAYOUT_COLUMN;
        for (size_t column = 0; column < PLAIN_COLUMNS; column++)
            is_known |= strcmp(rule->meaning, plain_column_names.of[column]) == 0;
        if (is_known)
            continue;
        buffer names = { 0 };
        add_names(&names);
        error_set(problem, ERROR_INVALID,
                  "\"%.100s\" is mapped to \"%.64s\", and a statement's columns are %s",
                  rule->subject, rule->meaning, buffer_text(&names));
        buffer_free(&names);
        return false;
    }
    return true;
}

static void advise(buffer *out, const cell_row *header, const cell_row *unknown)
{
    buffer_add_text(out, "The statement's headings are ");
    mapping_add_headings(out, header);
    buffer_add_text(out, ".\nAdd one flag from each line: to say what the column is, or to pass "
                         "over it.\n");
    for (size_t i = 0; i < unknown->count; i++) {
        mapping_add_flag(out, "column", unknown->cells[i], "NAME");
        mapping_add_flag(out, "skip-column", unknown->cells[i], "");
        buffer_add_text(out, "\n");
    }
    buffer_add_text(out, "NAME is one of ");
    add_names(out);
    buffer_add_text(out, ".\nDo not pass over a column that says whether a row was executed, or "
                         "whose it is: a layout section can take rows by it, and keeps these "
                         "flags too.");
}

static bool account_for_all(const table_reading *reading, const sheet_header *header,
                            error *problem)
{
    span *cells = must_have(calloc(header->row.count, sizeof *cells));
    cell_row unknown = { .cells = cells };
    for (size_t column = 0; column < header->row.count; column++) {
        span heading = header->row.cells[column];
        bool is_read = false;
        for (size_t i = 0; i < PLAIN_COLUMNS; i++)
            is_read |= header->column_of[i] == column;
        if (!is_read && heading.length > 0 &&
            !mapping_passes_over(&reading->options->layout, heading))
            cells[unknown.count++] = heading;
    }
    if (unknown.count > 0) {
        buffer names = { 0 };
        mapping_add_headings(&names, &unknown);
        error_set(problem, ERROR_INVALID, "%s not understood, and may bear on what was paid: %s",
                  unknown.count == 1 ? "a column is" : "columns are", buffer_text(&names));
        buffer_free(&names);
        buffer_cut(&reading->into->advice, 0);
        advise(&reading->into->advice, &header->row, &unknown);
    }
    free(cells);
    return unknown.count == 0;
}

bool plain_columns_check(const table_reading *reading, const sheet_header *header, error *problem)
{
    const file_layout *layout = &reading->options->layout;
    if (!check_meanings(layout, problem) || !mapping_check_header(layout, &header->row, problem) ||
        !account_for_all(reading, header, problem))
        return false;
    if (!table_has(reading, TYPE) && (!layout->negative_refunds || layout_has(layout, LAYOUT_KIND)))
        return FAIL(problem, ERROR_INVALID,
                    "the header has no column named type: map one, or if only the sign tells "
                    "refunds from charges, use a layout with negative_refunds and no kinds");
    if (!table_has(reading, KEY) && !table_has(reading, GATEWAY_ID))
        return FAIL(problem, ERROR_INVALID, "the header has no column named key or gateway_id");
    if (!table_has(reading, AMOUNT) && !table_has(reading, AMOUNT_MINOR))
        return FAIL(problem, ERROR_INVALID, "the header has no column named amount");
    if (layout_has(layout, LAYOUT_STATE) && !table_has(reading, STATUS) &&
        !table_has(reading, STATE))
        return FAIL(problem, ERROR_INVALID,
                    "the layout has states, and no column is mapped to status");
    return table_has(reading, CURRENCY) || reading->options->currency.code[0] != '\0' ||
           FAIL(problem, ERROR_INVALID,
                "the header has no column named currency: add one, or give --currency");
}
