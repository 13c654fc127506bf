/* The plain format, which people and their spreadsheets write. */
#include "gateway/statements/plain_columns.h"
#include "tabular/cell_text.h"
#include "tabular/last_cells.h"
#include "tabular/mangled.h"
#include "tabular/total_labels.h"

static const char left_out_type[] = "left out", not_executed_type[] = "not executed";

typedef struct {
    const sheet_header *header;
    last_cells last_column;
    decimal_mark shown; /* by the amounts so far */
    long_ids keys;
    long_ids ids;
    bool some_short; /* an amount has had fewer decimals than its currency */
    /* Of the rows since the last total, and of all: as written, and with refunds taken off. */
    minor_total sums[2][2];
    currency last_unit;
} plain_habits;

static bool check_header(const table_reading *reading, const sheet_header *header, void *state,
                         error *problem)
{
    ((plain_habits *)state)->header = header;
    return plain_columns_check(reading, header, problem);
}

static bool is_last_of_unended_row(const table_reading *reading, size_t column)
{
    const cell_row *row = reading->row;
    return !row->ended && !row->closed && reading->column_of[column] == row->count - 1;
}

static bool refuse_cut(span cell, error *problem)
{
    return FAIL(problem, ERROR_INVALID,
                "the file ends in \"%.*s\": is it cut short? If it is whole, end the line with a "
                "line break",
                CELL_ARGUMENTS(cell));
}

/* Half a key could be another job's. An amount with decimals shows a cut by those. */
static bool check_not_cut(const table_reading *reading, plain_habits *habits, currency unit,
                          error *problem)
{
    span cell = reading->row->cells[reading->row->count - 1];
    for (size_t column = 0; column < PLAIN_COLUMNS; column++)
        if (is_last_of_unended_row(reading, column) &&
            (column != AMOUNT || currency_decimals(unit) == 0) &&
            last_cells_suggest_cut(&habits->last_column, cell))
            return table_blame(refuse_cut(cell, problem), reading, column, problem);
    last_cells_note(&habits->last_column, cell);
    return true;
}

static bool read_major(const table_reading *reading, plain_habits *habits, money *amount,
                       error *problem)
{
    span cell = table_cell(reading, AMOUNT);
    written_amount written;
    if (!signed_amount_read(cell, amount->currency, reading->options->decimal, &written, problem))
        return false;
    if (written.value.minor_units == 0)
        return true;
    if (written.assumes_point && habits->header->separator != ',' && habits->shown != MARK_POINT) {
        amount_error_ambiguous(cell, problem);
        return false;
    }
    bool is_short = written.decimals < (size_t)currency_decimals(amount->currency);
    if (is_short && !habits->some_short && is_last_of_unended_row(reading, AMOUNT))
        return refuse_cut(cell, problem);
    habits->some_short |= is_short;
    habits->shown = written.shown != MARK_UNSTATED ? written.shown : habits->shown;
    amount->minor_units = written.value.minor_units;
    return true;
}

static bool read_amount(const table_reading *reading, plain_habits *habits, currency fallback,
                        money *amount, error *problem)
{
    span code = table_cell(reading, CURRENCY);
    *amount = (money){ .currency = fallback };
    if ((code.length > 0 || fallback.code[0] == '\0') &&
        !currency_parse(code, &amount->currency, problem))
        return table_blame(false, reading, CURRENCY, problem);
    span minor = table_cell(reading, AMOUNT_MINOR);
    bool has_major = table_cell(reading, AMOUNT).length > 0 || !table_has(reading, AMOUNT_MINOR);
    if (has_major && !read_major(reading, habits, amount, problem))
        return table_blame(false, reading, AMOUNT, problem);
    if (has_major && minor.length == 0)
        return true;
    int64_t major = amount->minor_units;
    if (!span_to_integer(minor, -MONEY_MOST_MINOR_UNITS, MONEY_MOST_MINOR_UNITS,
                         &amount->minor_units))
        return FAIL(problem, ERROR_INVALID,
                    "amount_minor: it is not a whole number of minor units");
    return !has_major || major == amount->minor_units ||
           FAIL(problem, ERROR_INVALID,
                "amount and amount_minor disagree: skip one of the columns");
}

static bool is_total_row(const table_reading *reading, const plain_habits *habits)
{
    const cell_row *row = reading->row;
    span type = table_cell(reading, TYPE);
    if (type.length > 0)
        return is_total_label(type, habits->last_unit);
    /* Where no row has a type, a remark such as "Total" must not make a total of a payment. */
    for (size_t i = 0; i < row->count; i++)
        if (is_total_label(row->cells[i], habits->last_unit) &&
            (table_has(reading, TYPE) || i == reading->column_of[KEY] ||
             i == reading->column_of[GATEWAY_ID]))
            return true;
    return table_cell(reading, KEY).length == 0 && table_cell(reading, GATEWAY_ID).length == 0;
}

/* An export's total may or may not count the rows that are set aside. */
static bool agrees_with_totals(const statement *contents, money stated, bool with_aside)
{
    minor_total gross = 0;
    minor_total net = 0;
    for (size_t i = 0; i < contents->totals.count; i++) {
        const total_line *total = &contents->totals.lines[i];
        bool is_aside = strcmp(total->group.label, left_out_type) == 0 ||
                        strcmp(total->group.label, not_executed_type) == 0;
        if (!currency_equals(total->group.currency, stated.currency) || (is_aside && !with_aside))
            continue;
        gross += total->minor_units;
        net += strcmp(total->group.label, job_kind_name(KIND_REFUND)) == 0 ? -total->minor_units
                                                                           : total->minor_units;
    }
    return stated.minor_units == gross || stated.minor_units == net;
}

static bool take_total(table_reading *reading, plain_habits *habits, error *problem)
{
    money stated;
    if (!read_amount(reading, habits, habits->last_unit, &stated, problem))
        return false;
    bool agrees = agrees_with_totals(reading->into, stated, true) ||
                  agrees_with_totals(reading->into, stated, false);
    for (size_t i = 0; i < 4; i++)
        agrees |= habits->sums[i / 2][i % 2] == stated.minor_units;
    habits->sums[0][0] = habits->sums[0][1] = 0;
    return agrees || FAIL(problem, ERROR_INVALID,
                          "this total of %s is not what the rows above add up to: is the file "
                          "cut short, or are rows missing?",
                          money_format(stated).text);
}

/* JOB_KINDS if it is no job of ours. */
static job_kind kind_of(span type)
{
    static const struct {
        const char *word;
        job_kind kind;
    } words[] = { { "charge", KIND_CHARGE }, { "refund", KIND_REFUND },  { "payment", KIND_CHARGE },
                  { "sale", KIND_CHARGE },   { "capture", KIND_CHARGE }, { "void", KIND_REFUND } };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (heading_is(type, words[i].word))
            return words[i].kind;
    return JOB_KINDS;
}

static bool read_names(const table_reading *reading, plain_habits *habits, statement_row *row,
                       error *problem)
{
    long_ids_note(&habits->keys, table_cell(reading, KEY), reading->line);
    long_ids_note(&habits->ids, table_cell(reading, GATEWAY_ID), reading->line);
    for (size_t column = KEY; column <= GATEWAY_ID; column++)
        if (table_cell(reading, column).length > 0 &&
            !cell_check_id(table_cell(reading, column), problem))
            return table_blame(false, reading, column, problem);
    if (!TABLE_TEXT(reading, KEY, row->key.text, problem) ||
        !TABLE_TEXT(reading, GATEWAY_ID, row->id.text, problem) ||
        !TABLE_TEXT(reading, CHARGE, row->charge_id.text, problem))
        return false;
    /* It may be either. */
    TEXT_COPY(row->charge_key.text, span_of(row->charge_id.text));
    return true;
}

/* In the order in which one column's word outweighs another's. */
typedef enum { ROW_EXECUTED, ROW_UNDECIDED, ROW_NOT_EXECUTED } row_outcome;

/* A dashboard's export lists what was declined too, and such a row would pass for a payment. */
static bool read_outcome(const table_reading *reading, size_t column, row_outcome *outcome,
                         error *problem)
{
    static const char *const words[] = {
        [ROW_EXECUTED] = " succeeded success successful settled paid captured completed refunded ",
        [ROW_UNDECIDED] = " unknown pending processing ",
        [ROW_NOT_EXECUTED] = " failed declined refused cancelled canceled ",
    };
    span word = table_cell(reading, column);
    if (!table_has(reading, column))
        return true;
    if (!layout_translate(&reading->options->layout, LAYOUT_STATE, &word, problem))
        return table_blame(false, reading, column, problem);
    buffer lower = { 0 };
    buffer_add_lower(&lower, word);
    row_outcome said = ROW_EXECUTED;
    while (said < COUNT_OF(words) && !word_is_among(buffer_span(&lower), words[said]))
        said++;
    buffer_free(&lower);
    if (said == COUNT_OF(words))
        return FAIL(problem, ERROR_INVALID,
                    "%s: \"%.*s\" is not succeeded, failed, cancelled or pending: say which it "
                    "means in a layout section, as in states = { \"%.*s=failed\", ... }",
                    reading->names[column], CELL_ARGUMENTS(word),
                    CELL_ARGUMENTS(table_cell(reading, column)));
    *outcome = said > *outcome ? said : *outcome;
    return true;
}

/* Beside a date, `time` may be only the time of day. */
static bool read_time(const table_reading *reading, statement_row *row, error *problem)
{
    span date = table_cell(reading, DATE);
    span time = table_cell(reading, TIME);
    size_t hour_digits = leading_digits(time);
    if (date.length == 0 || hour_digits > 2 ||
        !span_begins_with(span_after(time, hour_digits), ":"))
        return table_time(reading, time.length > 0 ? TIME : DATE, &reading->times, row, problem);
    buffer both = { 0 };
    buffer_printf(&both, "%.*s %.*s", SPAN_ARGUMENTS(date), SPAN_ARGUMENTS(time));
    bool read = row_read_time(buffer_span(&both), &reading->times, row, problem);
    buffer_free(&both);
    return table_blame(read, reading, DATE, problem);
}

static bool take_payment(table_reading *reading, plain_habits *habits, statement_row *row,
                         error *problem)
{
    row_outcome outcome = ROW_EXECUTED;
    if (!read_outcome(reading, STATUS, &outcome, problem) ||
        !read_outcome(reading, STATE, &outcome, problem))
        return false;
    if (outcome == ROW_NOT_EXECUTED) {
        row->standing = STANDING_DECLINED;
        row->line = reading->line;
        TEXT_COPY(row->type.text, span_of(not_executed_type));
        return read_time(reading, row, problem) && read_names(reading, habits, row, problem) &&
               statement_add_row(reading->into, row, problem);
    }
    if (row->kind == KIND_CHARGE && row->amount.minor_units < 0)
        return FAIL(problem, ERROR_INVALID,
                    "amount: a charge cannot be negative; if it is a refund, say so under type");
    if (row->kind == KIND_REFUND && row->amount.minor_units > 0 &&
        reading->options->layout.negative_refunds)
        return FAIL(problem, ERROR_INVALID,
                    "amount: the layout has negative refunds, and this one is not");
    row->standing = outcome == ROW_UNDECIDED ? STANDING_UNCONFIRMED : STANDING_SETTLED;
    return read_time(reading, row, problem) && read_names(reading, habits, row, problem) &&
           table_add_row(reading, row, problem);
}

/* It need not be readable. XXX is ISO 4217's code for no currency. */
static bool leave_out(const table_reading *reading, statement_row *row, bool has_amount,
                      error *problem)
{
    if (!read_time(reading, row, &(error){ 0 }))
        row->at = (wall_time){ 0 };
    if (!has_amount)
        row->amount.currency = (currency){ "XXX" };
    reading->into->is_selection |= !has_amount || row->amount.minor_units != 0;
    return statement_add_aside(reading->into, left_out_type, row, problem);
}

static void add_to_sums(plain_habits *habits, money amount, job_kind kind)
{
    int64_t written = amount.minor_units;
    for (size_t i = 0; i < 2; i++) {
        habits->sums[i][0] += written;
        habits->sums[i][1] += kind == KIND_REFUND && written > 0 ? -written : written;
    }
    if (amount.currency.code[0] != '\0')
        habits->last_unit = amount.currency;
}

/* Whether the row's type is one that makes it a charge or a refund, and so no total. */
static bool is_typed_as_payment(const table_reading *reading)
{
    span type = table_cell(reading, TYPE);
    return layout_translate(&reading->options->layout, LAYOUT_KIND, &type, &(error){ 0 }) &&
           kind_of(type) != JOB_KINDS;
}

static bool take_row(table_reading *reading, void *state, error *problem)
{
    plain_habits *habits = state;
    const file_layout *layout = &reading->options->layout;
    if (!is_typed_as_payment(reading) && is_total_row(reading, habits))
        return take_total(reading, habits, problem);
    statement_row row;
    row.type.text[0] = '\0';
    row.effect = EFFECT_UNKNOWN;
    bool has_amount =
        read_amount(reading, habits, reading->options->currency, &row.amount, problem);
    if (!has_amount)
        row.amount = (money){ 0 };
    span type = table_cell(reading, TYPE);
    if (!table_has(reading, TYPE))
        type = span_of(job_kind_name(row.amount.minor_units < 0 ? KIND_REFUND : KIND_CHARGE));
    error unlisted;
    bool has_type = layout_translate(layout, LAYOUT_KIND, &type, &unlisted);
    row.kind = kind_of(type);
    add_to_sums(habits, row.amount, row.kind);
    if (has_amount && !check_not_cut(reading, habits, row.amount.currency, problem))
        return false;
    if (mapping_leaves_out(layout, &habits->header->row, reading->row, row.amount,
                           &reading->into->left_out))
        return leave_out(reading, &row, has_amount, problem);
    if (!has_amount)
        return false;
    if (!has_type) {
        *problem = unlisted;
        return table_blame(false, reading, TYPE, problem);
    }
    if (row.kind != JOB_KINDS)
        return take_payment(reading, habits, &row, problem);
    row.kind = KIND_CHARGE;
    return read_time(reading, &row, problem) &&
           table_blame(row_take_other_type(type, &row, problem), reading, TYPE, problem) &&
           read_names(reading, habits, &row, problem) && table_add_row(reading, &row, problem);
}

/* A spreadsheet may leave out the empty cells at the end of a total. */
static bool take_misfit(table_reading *reading, void *state, error *problem)
{
    return !is_typed_as_payment(reading) && is_total_row(reading, state) &&
           table_cell(reading, AMOUNT).length > 0 && take_total(reading, state, problem);
}

static bool read_statement(table_reading *reading, error *problem)
{
    const sheet_layout layout = {
        .names = plain_column_names,
        .state_bytes = sizeof(plain_habits),
        .check_header = check_header,
        .take_row = take_row,
        .take_misfit = take_misfit,
    };
    plain_habits habits = { .last_unit = reading->options->currency };
    return table_read_sheet(reading, &layout, &habits, problem) &&
           table_blame(long_ids_check(&habits.keys, problem), reading, KEY, problem) &&
           table_blame(long_ids_check(&habits.ids, problem), reading, GATEWAY_ID, problem);
}

const statement_format plain_statement_format = {
    .name = "csv",
    .read = read_statement,
};
