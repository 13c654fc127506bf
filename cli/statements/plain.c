/* The plain format, which people and their spreadsheets write. */
#include "cli/files/mangled.h"
#include "cli/files/sums.h"
#include "cli/files/words.h"
#include "cli/statements/table.h"

enum { TYPE, KEY, GATEWAY_ID, AMOUNT, AMOUNT_MINOR, CURRENCY, TIME, CHARGE, STATUS, STATE, DATE };

typedef struct {
    bool commas_part_cells;
    decimal_mark shown; /* by the amounts so far */
    long_ids keys;
    long_ids ids;
    bool some_short; /* an amount has had fewer decimals than its currency */
    /* Of the rows since the last total, and of all: as written, and with refunds taken off. */
    minor_total sums[2][2];
    currency last_unit;
} plain_habits;

static bool has(const table_reading *reading, size_t column)
{
    return reading->column_of[column] != NO_COLUMN;
}

static bool check_header(const table_reading *reading, const sheet_header *header, void *state,
                         fault *problem)
{
    ((plain_habits *)state)->commas_part_cells = header->separator == ',';
    if (!has(reading, KEY) && !has(reading, GATEWAY_ID))
        return FAIL(problem, FAULT_INVALID, "the header has no column named key or gateway_id");
    if (!has(reading, AMOUNT) && !has(reading, AMOUNT_MINOR))
        return FAIL(problem, FAULT_INVALID, "the header has no column named amount");
    return has(reading, CURRENCY) || reading->options->currency.code[0] != '\0' ||
           FAIL(problem, FAULT_INVALID,
                "the header has no column named currency: add one, or give --currency");
}

/* "-5.00", "−5.00", "5.00-" and "(5.00)". A currency's sign may stand outside. */
static bool take_sign(span cell, char *bare, size_t size)
{
    static const char *const signs[] = { "-", "−", "(", ")" };
    bool negative = false;
    size_t length = 0;
    while (cell.length > 0 && length + 1 < size) {
        size_t skip = 0;
        bool among_digits = has_digit((span){ bare, length }) && has_digit(cell);
        for (size_t i = 0; i < COUNT_OF(signs) && !among_digits; i++)
            skip = span_begins_with(cell, signs[i]) ? strlen(signs[i]) : skip;
        negative |= skip > 0;
        if (skip == 0)
            bare[length++] = cell.bytes[0];
        cell = span_after(cell, skip > 0 ? skip : 1);
    }
    bare[length] = '\0';
    return negative;
}

static bool is_zero(span text)
{
    for (size_t i = 0; i < text.length; i++)
        if (is_digit(text.bytes[i]) && text.bytes[i] != '0')
            return false;
    return is_bare_number(text);
}

static bool read_major(const table_reading *reading, plain_habits *habits, money *amount,
                       fault *problem)
{
    span cell = table_cell(reading, AMOUNT);
    char bare[128];
    bool negative = !is_bare_number(cell) && take_sign(cell, bare, sizeof bare);
    span magnitude = negative ? span_trimmed(span_of(bare)) : cell;
    if (is_zero(magnitude))
        return true;
    written_amount written;
    if (!amount_read(magnitude, amount->currency, reading->options->decimal, &written, problem))
        return false;
    if (written.assumes_point && !habits->commas_part_cells && habits->shown != MARK_POINT) {
        amount_fault_ambiguous(cell, problem);
        return false;
    }
    bool is_short = written.decimals < (size_t)currency_decimals(amount->currency);
    if (is_short && !habits->some_short && !reading->row->ended &&
        reading->column_of[AMOUNT] + 1 == reading->row->count)
        return FAIL(problem, FAULT_INVALID,
                    "the file ends in \"%.*s\": is it cut short? If it is whole, end the line with "
                    "a line break",
                    CELL_ARGUMENTS(cell));
    habits->some_short |= is_short;
    habits->shown = written.shown != MARK_UNSTATED ? written.shown : habits->shown;
    amount->minor_units = negative ? -written.value.minor_units : written.value.minor_units;
    return true;
}

static bool read_amount(const table_reading *reading, plain_habits *habits, currency fallback,
                        money *amount, fault *problem)
{
    span code = table_cell(reading, CURRENCY);
    *amount = (money){ .currency = fallback };
    if ((code.length > 0 || fallback.code[0] == '\0') &&
        !currency_parse(code, &amount->currency, problem))
        return table_blame(false, reading, CURRENCY, problem);
    if (table_cell(reading, AMOUNT).length > 0 || !has(reading, AMOUNT_MINOR))
        return table_blame(read_major(reading, habits, amount, problem), reading, AMOUNT, problem);
    return span_to_integer(table_cell(reading, AMOUNT_MINOR), -MONEY_MOST_MINOR_UNITS,
                           MONEY_MOST_MINOR_UNITS, &amount->minor_units) ||
           FAIL(problem, FAULT_INVALID, "amount_minor: it is not a whole number of minor units");
}

static bool is_total_row(const table_reading *reading, const plain_habits *habits)
{
    const cell_row *row = reading->row;
    span type = table_cell(reading, TYPE);
    if (type.length > 0)
        return is_total_label(type, habits->last_unit);
    for (size_t i = 0; i < row->count; i++)
        if (is_total_label(row->cells[i], habits->last_unit))
            return true;
    return table_cell(reading, KEY).length == 0 && table_cell(reading, GATEWAY_ID).length == 0;
}

static bool agrees_with_totals(const statement *contents, money stated)
{
    minor_total gross = 0;
    minor_total net = 0;
    for (size_t i = 0; i < contents->total_count; i++) {
        const result_total *total = &contents->totals[i];
        if (!currency_equals(total->currency, stated.currency))
            continue;
        gross += total->sum;
        net += strcmp(total->type.text, job_kind_name(KIND_REFUND)) == 0 ? -total->sum : total->sum;
    }
    return stated.minor_units == gross || stated.minor_units == net;
}

static bool take_total(table_reading *reading, plain_habits *habits, fault *problem)
{
    money stated;
    if (!read_amount(reading, habits, habits->last_unit, &stated, problem))
        return false;
    bool agrees = agrees_with_totals(reading->into, stated);
    for (size_t i = 0; i < 4; i++)
        agrees |= habits->sums[i / 2][i % 2] == stated.minor_units;
    habits->sums[0][0] = habits->sums[0][1] = 0;
    return agrees || FAIL(problem, FAULT_INVALID,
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
                       fault *problem)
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

/* A dashboard's export lists what was declined too, and such a row would pass for a payment. */
static bool check_executed(const table_reading *reading, size_t column, fault *problem)
{
    static const char *const words[] = { "succeeded", "success",  "successful", "settled",
                                         "paid",      "captured", "completed",  "refunded" };
    span cell = table_cell(reading, column);
    bool executed = !has(reading, column);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        executed |= heading_is(cell, words[i]);
    return executed ||
           FAIL(problem, FAULT_INVALID,
                "%s: \"%.*s\" does not say that it was executed, and a statement lists only what "
                "was: remove such rows, or rename the column if it means something else",
                reading->names[column], CELL_ARGUMENTS(cell));
}

/* Beside a date, `time` may be only the time of day. */
static bool read_time(const table_reading *reading, statement_row *row, fault *problem)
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

static bool take_row(table_reading *reading, void *state, fault *problem)
{
    plain_habits *habits = state;
    statement_row row;
    row.kind = kind_of(table_cell(reading, TYPE));
    row.standing = STANDING_SETTLED;
    row.type.text[0] = '\0';
    row.takes_back = false;
    if (row.kind == JOB_KINDS && is_total_row(reading, habits))
        return take_total(reading, habits, problem);
    if (!read_amount(reading, habits, reading->options->currency, &row.amount, problem) ||
        !read_time(reading, &row, problem))
        return false;
    int64_t written = row.amount.minor_units;
    habits->last_unit = row.amount.currency;
    for (size_t i = 0; i < 2; i++) {
        habits->sums[i][0] += written;
        habits->sums[i][1] += row.kind == KIND_REFUND && written > 0 ? -written : written;
    }
    if (row.kind == JOB_KINDS) {
        row.kind = KIND_CHARGE;
        return table_other_type(reading, TYPE, &row, problem) &&
               read_names(reading, habits, &row, problem) && table_add_row(reading, &row, problem);
    }
    if (row.kind == KIND_CHARGE && written < 0)
        return FAIL(problem, FAULT_INVALID,
                    "amount: a charge cannot be negative; if it is a refund, say so under type");
    return check_executed(reading, STATUS, problem) && check_executed(reading, STATE, problem) &&
           read_names(reading, habits, &row, problem) && table_add_row(reading, &row, problem);
}

/* A spreadsheet may leave out the empty cells at the end of a total. */
static bool take_misfit(table_reading *reading, void *state, fault *problem)
{
    return kind_of(table_cell(reading, TYPE)) == JOB_KINDS && is_total_row(reading, state) &&
           table_cell(reading, AMOUNT).length > 0 && take_total(reading, state, problem);
}

bool plain_statement_read(table_reading *reading, fault *problem)
{
    static const sheet_layout layout = {
        .names = { { "type", "key", "gateway_id", "amount", "amount_minor", "currency", "time",
                     "charge", "status", "state", "date" },
                   DATE + 1 },
        .needed = 1,
        .check_header = check_header,
        .take_row = take_row,
        .take_misfit = take_misfit,
    };
    plain_habits habits = { .last_unit = reading->options->currency };
    return table_read_sheet(reading, &layout, &habits, problem) &&
           table_blame(long_ids_check(&habits.keys, problem), reading, KEY, problem) &&
           table_blame(long_ids_check(&habits.ids, problem), reading, GATEWAY_ID, problem);
}
