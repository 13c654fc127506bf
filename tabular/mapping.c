#include "tabular/mapping.h"

#include <stdio.h>

#include "base/output.h"
#include "tabular/cell_text.h"

/* Past this many, rows are told apart by currency alone. */
enum { MOST_REASONS = 20 };

const layout_rule *mapping_rule(const file_layout *layout, layout_rule_kind kind, span heading)
{
    for (size_t i = 0; i < layout->rule_count; i++)
        if (layout->rules[i].kind == kind && heading_is(heading, layout->rules[i].folded))
            return &layout->rules[i];
    return NULL;
}

bool mapping_passes_over(const file_layout *layout, span heading)
{
    return mapping_rule(layout, LAYOUT_COLUMN, heading) == NULL &&
           (mapping_rule(layout, LAYOUT_SKIP, heading) != NULL ||
            mapping_rule(layout, LAYOUT_TAKE, heading) != NULL);
}

static const char *heading_for(const file_layout *layout, const char *name)
{
    for (size_t i = 0; i < layout->rule_count; i++)
        if (layout->rules[i].kind == LAYOUT_COLUMN && strcmp(layout->rules[i].meaning, name) == 0)
            return layout->rules[i].folded;
    bool is_given_away = mapping_rule(layout, LAYOUT_COLUMN, span_of(name)) != NULL ||
                         mapping_rule(layout, LAYOUT_SKIP, span_of(name)) != NULL;
    return is_given_away ? SHEET_NO_HEADING : name;
}

sheet_names mapping_names(const file_layout *layout, sheet_names own)
{
    for (size_t i = 0; i < own.count; i++)
        own.of[i] = heading_for(layout, own.of[i]);
    return own;
}

void mapping_add_headings(buffer *out, const cell_row *header)
{
    const char *comma = "";
    for (size_t i = 0; i < header->count; i++) {
        if (header->cells[i].length == 0)
            continue;
        buffer_printf(out, "%s\"%.*s\"", comma, CELL_ARGUMENTS(header->cells[i]));
        comma = ", ";
    }
}

void mapping_add_flag(buffer *out, const char *flag, span heading, const char *meaning)
{
    buffer word = { 0 };
    buffer_printf(&word, "%.*s%s%s", SPAN_ARGUMENTS(heading), meaning[0] != '\0' ? "=" : "",
                  meaning);
    buffer_printf(out, "  --%s ", flag);
    output_add_shell_word(out, buffer_span(&word));
    buffer_free(&word);
}

bool mapping_check_header(const file_layout *layout, const cell_row *header, error *problem)
{
    for (size_t i = 0; i < layout->rule_count; i++) {
        const layout_rule *rule = &layout->rules[i];
        if (rule->kind != LAYOUT_COLUMN && rule->kind != LAYOUT_TAKE)
            continue;
        size_t first = sheet_find_column(header, 0, rule->folded);
        if (first != NO_COLUMN && sheet_find_column(header, first + 1, rule->folded) == NO_COLUMN)
            continue;
        buffer found = { 0 };
        mapping_add_headings(&found, header);
        error_set(problem, ERROR_INVALID, "%s column is headed \"%s\": the headings are %s",
                  first == NO_COLUMN ? "no" : "more than one", rule->subject, buffer_text(&found));
        buffer_free(&found);
        return false;
    }
    return true;
}

static bool is_listed(const file_layout *layout, const char *folded, span cell)
{
    for (size_t i = 0; i < layout->rule_count; i++) {
        const layout_rule *rule = &layout->rules[i];
        if (rule->kind == LAYOUT_TAKE && strcmp(rule->folded, folded) == 0 &&
            layout_word_is(cell, rule->meaning))
            return true;
    }
    return false;
}

/* `reason` reads on from "12 rows". */
static void count_row(total_list *left_out, const char *reason, money amount)
{
    total_group group = { .label = reason, .currency = amount.currency };
    if (left_out->count >= MOST_REASONS && totals_find(left_out, group) == NULL)
        group.label = "with other values";
    totals_add(left_out, group, 1, amount.minor_units);
}

bool mapping_leaves_out(const file_layout *layout, const cell_row *header, const cell_row *row,
                        money amount, total_list *left_out)
{
    for (size_t i = 0; i < layout->rule_count; i++) {
        const layout_rule *rule = &layout->rules[i];
        if (rule->kind != LAYOUT_TAKE)
            continue;
        span cell = row_cell(row, sheet_find_column(header, 0, rule->folded));
        if (is_listed(layout, rule->folded, cell))
            continue;
        char reason[320];
        snprintf(reason, sizeof reason, "with \"%.*s\" under %.*s", CELL_ARGUMENTS(cell),
                 CELL_ARGUMENTS(span_of(rule->subject)));
        count_row(left_out, reason, amount);
        return true;
    }
    if (!layout->skip_zero || amount.minor_units != 0 || amount.currency.code[0] == '\0')
        return false;
    count_row(left_out, "with an amount of zero", amount);
    return true;
}

void mapping_note_left_out(const total_list *left_out)
{
    for (size_t i = 0; i < left_out->count; i++) {
        const total_line *line = &left_out->lines[i];
        amount_text total = total_format(line);
        if (line->group.currency.code[0] == '\0')
            output_note("Left out: %s row%s %s, and no amount that can be read.",
                        group_count(line->count).text, plural(line->count), line->group.label);
        else
            output_note("Left out: %s row%s %s, for %s %s.", group_count(line->count).text,
                        plural(line->count), line->group.label, group_digits(total.text).text,
                        line->group.currency.code);
    }
}
