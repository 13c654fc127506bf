#include "tabular/cell_amounts.h"

#include <strings.h>

#include "tabular/cell_text.h"

enum { MOST_CHARACTERS = 64 };

/* The currencies that each sign can stand for. A sign only ever confirms the row's currency. */
static const struct {
    const char *signs;
    const char *codes;
} currency_signs[] = {
    { " $ ＄ ", " ARS AUD BBD BMD BND BSD BZD CAD CLP COP CUP CVE DOP FJD GYD HKD JMD KYD LRD MOP "
                "MXN NAD NZD SBD SGD SRD TTD TWD USD UYU XCD " },
    { " £ ￡ ", " EGP FKP GBP GIP SHP SSP SYP " },
    { " ¥ ￥ ", " CNY JPY " },
    { " kr kr. Kr Kr. ", " DKK ISK NOK SEK " },
    { " Rs Rs. ₨ ", " INR LKR MUR NPR PKR SCR " },
    { " US$ $US U$S ", " USD " },
    { " A$ AU$ ", " AUD " },
    { " C$ CA$ ", " CAD " },
    { " HK$ ", " HKD " },
    { " MX$ ", " MXN " },
    { " NT$ ", " TWD " },
    { " NZ$ ", " NZD " },
    { " R$ ", " BRL " },
    { " S$ ", " SGD " },
    { " € ", " EUR " },
    { " 元 CN¥ RMB ", " CNY " },
    { " 円 JP¥ ", " JPY " },
    { " ₩ ￦ 원 ", " KRW " },
    { " ₹ ", " INR " },
    { " ₽ ", " RUB " },
    { " ₺ TL ", " TRY " },
    { " ₪ ", " ILS " },
    { " ₫ ", " VND " },
    { " ₴ ", " UAH " },
    { " ₦ ", " NGN " },
    { " ₱ ", " PHP " },
    { " ฿ ", " THB " },
    { " zł ", " PLN " },
    { " Kč ", " CZK " },
    { " Ft ", " HUF " },
    { " Fr. SFr. ", " CHF " },
    { " lei ", " RON " },
    { " R ", " ZAR " },
    { " RM ", " MYR " },
    { " Rp Rp. ", " IDR " },
};

/* A number taken apart. Spaces and apostrophes, which can only group, become '_' in `form`. */
typedef struct {
    span cell; /* for messages */
    char form[MOST_CHARACTERS + 2];
    size_t length;
} numeral;

static bool refuse(span cell, const char *cause, error *problem)
{
    return FAIL(problem, ERROR_INVALID, "\"%.*s\" %s", CELL_ARGUMENTS(cell), cause);
}

static bool refuse_form(span cell, error *problem)
{
    return refuse(cell, "is not an amount such as 19.99", problem);
}

void amount_error_ambiguous(span text, error *problem)
{
    error_set(problem, ERROR_INVALID,
              "the %s in \"%.*s\" could mark thousands or decimals: say what comes before the "
              "decimals in this file, with --decimal point or --decimal comma",
              span_has(text, ',') ? "comma" : "point", CELL_ARGUMENTS(text));
}

static bool is_mark(char character)
{
    return character == '.' || character == ',';
}

bool is_bare_number(span text)
{
    for (size_t i = 0; i < text.length; i++)
        if (!is_digit(text.bytes[i]) && !is_mark(text.bytes[i]))
            return false;
    return has_digit(text);
}

static bool stands_for(span sign, currency unit)
{
    if (sign.length == 3 && strncasecmp(sign.bytes, unit.code, 3) == 0)
        return true;
    for (size_t i = 0; i < COUNT_OF(currency_signs); i++)
        if (word_is_among(sign, currency_signs[i].signs))
            return word_is_among(span_of(unit.code), currency_signs[i].codes);
    return false;
}

/* Checks what stands before or after the digits. */
static bool check_sign(span cell, span sign, currency unit, error *problem)
{
    sign = span_trimmed(sign);
    if (sign.length == 0 || stands_for(sign, unit))
        return true;
    if (span_has(sign, '-') || span_has(sign, '(') || span_begins_with(sign, "−"))
        return refuse(cell, "is written as negative: to give money back, submit a refund", problem);
    if (is_mark(sign.bytes[0]))
        return refuse_form(cell, problem);
    return FAIL(problem, ERROR_INVALID, "in \"%.*s\", \"%.*s\" does not stand for its currency, %s",
                CELL_ARGUMENTS(cell), CELL_ARGUMENTS(sign), unit.code);
}

static size_t leading_gap(span text)
{
    if (span_begins_with(text, "'"))
        return 1;
    if (span_begins_with(text, "’"))
        return strlen("’");
    /* A tab or a line break parts two numbers. */
    return (unsigned char)text.bytes[0] >= ' ' ? leading_space(text) : 0;
}

static bool take_digits(span digits, numeral *number, error *problem)
{
    if (is_mark(digits.bytes[0]))
        number->form[number->length++] = '0';
    while (digits.length > 0) {
        char next = digits.bytes[0];
        size_t size = 1;
        if (next == 'E' || next == 'e')
            return refuse(number->cell,
                          "has an exponent, and may have been rounded: give the column a number "
                          "format with decimals and save it again",
                          problem);
        if (!is_digit(next) && !is_mark(next)) {
            size = leading_gap(digits);
            next = '_';
        }
        if (size == 0 || number->length == MOST_CHARACTERS)
            return refuse_form(number->cell, problem);
        number->form[number->length++] = next;
        digits = span_after(digits, size);
    }
    number->form[number->length] = '\0';
    return true;
}

static bool take_numeral(span cell, currency unit, numeral *number, error *problem)
{
    *number = (numeral){ .cell = cell };
    span text = span_begins_with(cell, "+") ? span_after(cell, 1) : cell;
    if (span_begins_with(text, "#"))
        return refuse(cell, "is a spreadsheet's error, and not an amount", problem);
    if (text.length == 0 || !has_digit(text))
        return refuse_form(cell, problem);
    size_t first = 0;
    size_t end = text.length;
    while (!is_digit(text.bytes[first]))
        first++;
    while (!is_digit(text.bytes[end - 1]))
        end--;
    if (first == 1 && is_mark(text.bytes[0])) /* ".50" */
        first = 0;
    return check_sign(cell, (span){ text.bytes, first }, unit, problem) &&
           take_digits((span){ text.bytes + first, end - first }, number, problem) &&
           check_sign(cell, span_after(text, end), unit, problem);
}

/* Digits alone, or groups of three after a first of one to three, all set apart in one way. In
 * India all groups between the first and the last have two. */
static bool is_well_grouped(span whole)
{
    size_t first = leading_digits(whole);
    if (first == whole.length)
        return first > 0;
    char gap = whole.bytes[first];
    span rest = span_after(whole, first);
    size_t usual = gap == ',' && leading_digits(span_after(rest, 1)) == 2 ? 2 : 3;
    if (first == 0 || first > usual || whole.bytes[0] == '0')
        return false;
    while (rest.length > 0) {
        size_t digits = leading_digits(span_after(rest, 1));
        if (rest.bytes[0] != gap || digits != (digits + 1 == rest.length ? 3 : usual))
            return false;
        rest = span_after(rest, digits + 1);
    }
    return true;
}

static decimal_mark other_mark(char mark)
{
    return mark == '.' ? MARK_COMMA : MARK_POINT;
}

/* The decimal mark that the number's form calls for. False if it could be either. */
static bool find_mark(const numeral *number, decimal_mark *mark)
{
    size_t last = number->length;
    while (last > 0 && !is_mark(number->form[last - 1]))
        last--;
    *mark = MARK_UNSTATED;
    if (last-- == 0)
        return true;
    span before = { number->form, last };
    char found = number->form[last];
    *mark = span_has(before, found) ? other_mark(found) : (decimal_mark)found;
    bool three_follow = number->length - last == 4;
    bool could_lead_thousands =
        leading_digits(before) == last && before.bytes[0] != '0' && (last <= 3 || found == ',');
    return !three_follow || !could_lead_thousands;
}

static bool choose_mark(const numeral *number, currency unit, decimal_mark stated,
                        written_amount *amount, decimal_mark *mark, error *problem)
{
    if (find_mark(number, mark)) {
        amount->shown = *mark;
        return stated == MARK_UNSTATED || *mark == MARK_UNSTATED || *mark == stated ||
               refuse(number->cell,
                      stated == MARK_POINT ? "is not written as --decimal point says"
                                           : "is not written as --decimal comma says",
                      problem);
    }
    if (stated != MARK_UNSTATED) {
        *mark = stated;
        return true;
    }
    amount->assumes_point = *mark == MARK_POINT && currency_decimals(unit) >= 3;
    if (amount->assumes_point)
        return true;
    amount_error_ambiguous(number->cell, problem);
    if (*mark == MARK_POINT && number->form[number->length - 1] != '0')
        error_prefix(problem, "too many decimals for %s, unless they are thousands", unit.code);
    return false;
}

bool amount_read(span text, currency unit, decimal_mark stated, written_amount *amount,
                 error *problem)
{
    *amount = (written_amount){ 0 };
    numeral number;
    decimal_mark mark = MARK_UNSTATED;
    if (!take_numeral(text, unit, &number, problem) ||
        !choose_mark(&number, unit, stated, amount, &mark, problem))
        return false;
    span whole = { number.form, (size_t)(strchrnul(number.form, (int)mark) - number.form) };
    span fraction = span_after((span){ number.form, number.length }, whole.length + 1);
    if (!is_well_grouped(whole) || leading_digits(fraction) != fraction.length)
        return refuse_form(text, problem);
    amount->decimals = fraction.length;

    char plain[sizeof number.form];
    size_t length = 0;
    for (size_t i = 0; i < number.length; i++)
        if (is_digit(number.form[i]))
            plain[length++] = number.form[i];
        else if (i == whole.length)
            plain[length++] = '.';
    int64_t minor_units = 0;
    return decimal_parse((span){ plain, length }, currency_decimals(unit), true, &minor_units,
                         problem) &&
           money_from_minor(minor_units, unit, &amount->value, problem);
}

/* A currency's sign may stand outside the minus. False if there is no minus. */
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
    return negative && cell.length == 0;
}

/* Zero has no reading of its own, so "0,00 €" is tried as "1,00 €". */
static bool read_zero(span text, currency unit, decimal_mark stated, written_amount *amount)
{
    char one[2 * MOST_CHARACTERS];
    char *zero = TEXT_COPY(one, text) ? strchr(one, '0') : NULL;
    if (zero == NULL || strpbrk(one, "123456789") != NULL)
        return false;
    *zero = '1';
    bool is_amount = amount_read(span_of(one), unit, stated, amount, &(error){ 0 });
    *amount =
        (written_amount){ .value.currency = unit, .decimals = is_amount ? amount->decimals : 0 };
    return is_amount || is_bare_number(text);
}

bool signed_amount_read(span text, currency unit, decimal_mark stated, written_amount *amount,
                        error *problem)
{
    char bare[2 * MOST_CHARACTERS];
    bool negative = !is_bare_number(text) && take_sign(text, bare, sizeof bare);
    span magnitude = negative ? span_trimmed(span_of(bare)) : text;
    if (read_zero(magnitude, unit, stated, amount))
        return true;
    if (!amount_read(magnitude, unit, stated, amount, problem))
        return false;
    amount->value.minor_units *= negative ? -1 : 1;
    return true;
}
