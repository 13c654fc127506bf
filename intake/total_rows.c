#include "intake/total_rows.h"

#include "tabular/cell_text.h"
#include "tabular/total_labels.h"

static minor_total in_ten_thousandths(money amount)
{
    static const int scales[] = { 10000, 1000, 100, 10, 1 };
    return (minor_total)amount.minor_units * scales[currency_decimals(amount.currency)];
}

static size_t find_currency(const sheet_sums *sums, currency unit)
{
    size_t at = 0;
    while (at < sums->count && !currency_equals(sums->each[at].unit, unit))
        at++;
    return at;
}

static uint64_t rows_adding_to(const currency_sums *sums, minor_total amount)
{
    if (sums->whole.amount == amount)
        return sums->whole.rows;
    return sums->section.amount == amount ? sums->section.rows : 0;
}

/* How many of the rows above add up to the amount; 0 if it is not a sum of theirs. */
static uint64_t rows_summed(const sheet_sums *sums, money amount)
{
    minor_total scaled = in_ten_thousandths(amount);
    size_t at = find_currency(sums, amount.currency);
    uint64_t rows = at < sums->count ? rows_adding_to(&sums->each[at], scaled) : 0;
    return rows > 0 ? rows : rows_adding_to(&sums->all, scaled);
}

static bool is_bare(const job_columns *columns, const cell_row *row)
{
    const size_t *column_of = columns->header->column_of;
    for (size_t column = 0; column < row->count; column++)
        if (row->cells[column].length > 0 && column != column_of[FIELD_ID] &&
            column != column_of[FIELD_AMOUNT] && column != column_of[FIELD_AMOUNT_MINOR] &&
            column != column_of[FIELD_CURRENCY])
            return false;
    return true;
}

static total_wording strongest_wording(const cell_row *row, currency unit)
{
    total_wording strongest = WORDING_NONE;
    for (size_t column = 0; column < row->count; column++) {
        total_wording found = total_wording_of(row->cells[column], unit);
        strongest = found > strongest ? found : strongest;
    }
    return strongest;
}

static const char not_a_sum[] = "but its amount is not the sum of the rows above";

static row_class doubt(const char *cause, error *problem)
{
    error_set(problem, ERROR_INVALID,
              "this may be a totals row, %s: remove it, or if it is a job, submit it as JSON Lines",
              cause);
    return ROW_IS_DOUBTFUL;
}

/* Such an id, like "inv-17", needs no search for words unless its amount is a sum. */
static bool looks_made_by_a_program(span id)
{
    for (size_t i = 0; i < id.length; i++)
        if (id.bytes[i] == ' ' || id.bytes[i] == ':' || id.bytes[i] == '(' ||
            (unsigned char)id.bytes[i] >= 0x80)
            return false;
    return has_digit(id);
}

typedef struct {
    span id;
    uint64_t summed; /* how many rows above add up to its amount */
    total_wording in_id;
    total_wording anywhere;
    bool bare;
} row_signs;

/* Such a row is never charged: reading it as a job gives the error. */
static row_class classify_without_id(const row_signs *signs, error *problem)
{
    if (signs->summed == 0)
        return signs->anywhere == WORDING_LABEL ? doubt(not_a_sum, problem) : ROW_IS_JOB;
    bool plainly = signs->anywhere == WORDING_LABEL ||
                   (signs->summed > 1 && (signs->anywhere == WORDING_PHRASE || signs->bare));
    return plainly ? ROW_IS_TOTAL : ROW_IS_JOB;
}

/* For a total in words that we do not know, or with a count of rows where the id should be. */
static bool stands_out(const sheet_sums *sums, const row_signs *signs)
{
    bool odd_id =
        !looks_made_by_a_program(signs->id) || leading_digits(signs->id) == signs->id.length;
    return (!has_digit(signs->id) && !sums->saw_wordy_id) ||
           (odd_id && signs->bare && !sums->saw_bare_row) ||
           (odd_id && signs->anywhere == WORDING_LABEL);
}

static row_class classify_with_id(const sheet_sums *sums, const row_signs *signs, error *problem)
{
    bool worded = signs->in_id == WORDING_LABEL || (signs->in_id == WORDING_PHRASE && signs->bare);
    if (signs->summed == 0)
        return worded ? doubt(not_a_sum, problem) : ROW_IS_JOB;
    /* Two jobs in a row often have one amount, so the sum of a single row proves less. */
    if (signs->in_id == WORDING_LABEL && (signs->summed > 1 || signs->bare))
        return ROW_IS_TOTAL;
    bool suspect =
        signs->summed > 1 ? signs->in_id != WORDING_NONE || stands_out(sums, signs) : worded;
    return suspect ? doubt("since its amount is the sum of the rows above", problem) : ROW_IS_JOB;
}

row_class sums_classify(const sheet_sums *sums, const job_columns *columns, const cell_row *row,
                        money amount, error *problem)
{
    span id = row_cell(row, columns->header->column_of[FIELD_ID]);
    uint64_t summed = amount.minor_units > 0 ? rows_summed(sums, amount) : 0;
    if (summed == 0 && looks_made_by_a_program(id))
        return ROW_IS_JOB;
    row_signs signs = { id, summed, total_wording_of(id, amount.currency), WORDING_NONE,
                        is_bare(columns, row) };
    if (id.length == 0 || summed > 1)
        signs.anywhere = strongest_wording(row, amount.currency);
    return id.length == 0 ? classify_without_id(&signs, problem)
                          : classify_with_id(sums, &signs, problem);
}

static void add_amount(currency_sums *sums, minor_total amount)
{
    sums->whole = (running_sum){ sums->whole.amount + amount, sums->whole.rows + 1 };
    sums->section = (running_sum){ sums->section.amount + amount, sums->section.rows + 1 };
}

void sums_add_job(sheet_sums *sums, const job_columns *columns, const cell_row *row, money amount)
{
    sums->saw_wordy_id |= !has_digit(row->cells[columns->header->column_of[FIELD_ID]]);
    sums->saw_bare_row = sums->saw_bare_row || is_bare(columns, row);
    if (amount.minor_units == 0)
        return;
    size_t at = find_currency(sums, amount.currency);
    if (at == sums->count) {
        INVARIANT(at < SUMS_MOST_CURRENCIES, "there is room for every currency");
        sums->each[sums->count++].unit = amount.currency;
        if (currency_decimals(amount.currency) >= currency_decimals(sums->all.unit))
            sums->all.unit = amount.currency;
    }
    minor_total scaled = in_ten_thousandths(amount);
    add_amount(&sums->each[at], scaled);
    add_amount(&sums->all, scaled);
}

void sums_end_section(sheet_sums *sums, currency unit)
{
    sums->all.section = (running_sum){ 0 };
    for (size_t at = 0; at < sums->count; at++)
        if (unit.code[0] == '\0' || currency_equals(unit, sums->each[at].unit))
            sums->each[at].section = (running_sum){ 0 };
}
