#include "tabular/total_rows.h"

#include <ctype.h>
#include <strings.h>

#include "tabular/cell_text.h"

static const char total_words[] =
    " total totals subtotal subtotals grandtotal sum sums summary ttl ∑ σ totale totali subtotale"
    " somma totaux somme totales totais suma soma summe gesamt gesamtsumme gesamtbetrag insgesamt"
    " zwischensumme endsumme ergebnis gesamtergebnis teilergebnis totaal subtotaal eindtotaal"
    " totalt summa delsumma totalsumma ialt yhteensä kokku razem ogółem łącznie celkem součet spolu"
    " összesen végösszeg ukupno skupaj toplam σύνολο итого итог всего сумма разом всього общо"
    " jumlah tổng المجموع الإجمالي कुल ";

/* Scripts that do not set words apart. */
static const char *const total_signs[] = { "合计", "合計", "总计", "總計",  "総計", "小计",
                                           "小計", "总额", "總額", "汇总",  "集計", "합계",
                                           "총계", "소계", "รวม",  "סה\"כ", "סה״כ" };

/* What may stand beside such a word in a label. */
static const char companion_words[] =
    " grand sub sous gran net gross overall amount due to pay of all rows items records payments"
    " invoices charges général general generale geral genel ara ttc montant importe betrag i alt"
    " общий cộng ";

typedef enum {
    WORDING_NONE,
    WORDING_JOINED, /* "total-17" */
    WORDING_PHRASE, /* "Total for March", "Total Gym 17" */
    WORDING_LABEL,  /* "Grand total (3 rows):" */
} wording;

static bool is_letter(char byte)
{
    return (unsigned char)byte >= 0x80 || isalpha((unsigned char)byte);
}

/* Takes the next run of letters off `rest`. */
static span take_word(span *rest)
{
    while (rest->length > 0 && (!is_letter(rest->bytes[0]) || leading_space(*rest) > 0))
        *rest = span_after(*rest, leading_space(*rest) > 0 ? leading_space(*rest) : 1);
    span word = { rest->bytes, 0 };
    for (; rest->length > 0 && is_letter(rest->bytes[0]) && leading_space(*rest) == 0;
         word.length++)
        *rest = span_after(*rest, 1);
    return word;
}

static wording wording_by_sign(span text)
{
    for (size_t i = 0; i < COUNT_OF(total_signs); i++) {
        span sign = span_of(total_signs[i]);
        if (!span_contains(text, sign.bytes))
            continue;
        bool alone =
            span_begins_with(text, sign.bytes) &&
            (text.length == sign.length || word_is_among(span_after(text, sign.length), " : ： "));
        return alone ? WORDING_LABEL : WORDING_PHRASE;
    }
    return WORDING_NONE;
}

static wording wording_of_lower(span text, currency unit)
{
    bool says_total = false;
    bool says_more = false;
    span rest = text;
    for (span word; (word = take_word(&rest)).length > 0;) {
        if (word_is_among(word, total_words))
            says_total = true;
        else if (!says_more && !word_is_among(word, companion_words))
            says_more = word.length != 3 || strncasecmp(word.bytes, unit.code, 3) != 0;
    }
    if (!says_total)
        return span_is(text, "i alt") ? WORDING_LABEL : wording_by_sign(text);
    /* A number in brackets counts rows. Any other could be part of an id. */
    if (!says_more && (!has_digit(text) || span_has(text, '(')))
        return WORDING_LABEL;
    return span_has(text, ' ') || span_has(text, ':') ? WORDING_PHRASE : WORDING_JOINED;
}

static wording wording_of(span text, currency unit)
{
    if (text.length == 0 || text.length > JOB_ID_MOST_BYTES)
        return WORDING_NONE;
    buffer lower = { 0 };
    buffer_add_lower(&lower, text);
    wording found = wording_of_lower(buffer_span(&lower), unit);
    buffer_free(&lower);
    return found;
}

bool is_total_label(span text, currency unit)
{
    return wording_of(text, unit) == WORDING_LABEL;
}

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

static wording strongest_wording(const cell_row *row, currency unit)
{
    wording strongest = WORDING_NONE;
    for (size_t column = 0; column < row->count; column++) {
        wording found = wording_of(row->cells[column], unit);
        strongest = found > strongest ? found : strongest;
    }
    return strongest;
}

static row_nature doubt(const char *cause, error *problem)
{
    error_set(problem, ERROR_INVALID,
              "this may be a totals row, %s: remove it, or if it is a job, submit it as JSON Lines",
              cause);
    return ROW_IS_DOUBTFUL;
}

static row_nature doubt_sum(error *problem)
{
    return doubt("but its amount is not the sum of the rows above", problem);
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
    wording in_id;
    wording anywhere;
    bool bare;
} row_signs;

/* Such a row is never charged: reading it as a job gives the error. */
static row_nature judge_without_id(const row_signs *signs, error *problem)
{
    if (signs->summed == 0)
        return signs->anywhere == WORDING_LABEL ? doubt_sum(problem) : ROW_IS_JOB;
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

static row_nature judge_with_id(const sheet_sums *sums, const row_signs *signs, error *problem)
{
    bool worded = signs->in_id == WORDING_LABEL || (signs->in_id == WORDING_PHRASE && signs->bare);
    if (signs->summed == 0)
        return worded ? doubt_sum(problem) : ROW_IS_JOB;
    /* Two jobs in a row often have one amount, so the sum of a single row proves less. */
    if (signs->in_id == WORDING_LABEL && (signs->summed > 1 || signs->bare))
        return ROW_IS_TOTAL;
    bool suspect =
        signs->summed > 1 ? signs->in_id != WORDING_NONE || stands_out(sums, signs) : worded;
    return suspect ? doubt("since its amount is the sum of the rows above", problem) : ROW_IS_JOB;
}

row_nature sums_judge(const sheet_sums *sums, const job_columns *columns, const cell_row *row,
                      money amount, error *problem)
{
    span id = row_cell(row, columns->header->column_of[FIELD_ID]);
    uint64_t summed = amount.minor_units > 0 ? rows_summed(sums, amount) : 0;
    if (summed == 0 && looks_made_by_a_program(id))
        return ROW_IS_JOB;
    row_signs signs = { id, summed, wording_of(id, amount.currency), WORDING_NONE,
                        is_bare(columns, row) };
    if (id.length == 0 || summed > 1)
        signs.anywhere = strongest_wording(row, amount.currency);
    return id.length == 0 ? judge_without_id(&signs, problem)
                          : judge_with_id(sums, &signs, problem);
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
