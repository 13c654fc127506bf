/* Amounts, in the API's form and in a spreadsheet's. The input is a currency, '|' and an amount. */
#include <ctype.h>

#include "tabular/cell_amounts.h"
#include "tests/fuzz/target.h"

static void give_seeds(seed_taker *take)
{
    give_texts(take, true,
               WORDS("EUR|19.99", "jpy|500.00", "KWD|1.250", "CLF|0.0001", "USD|9999999999999.99",
                     "USD|$1,234.50", "EUR|1.234,50 €", "CHF|CHF 1’234.50", "INR|₹1,23,456.00",
                     "SEK|1\u00a0234,5 kr", "GBP|+.50", "EUR|1,000"));
    give_texts(take, false,
               WORDS("EUR|0", "EUR|-5", "USD|(5.00)", "EUR|0.001", "EUR|1.23E+5", "EUR|#VALUE!",
                     "EUR|$5", "USD|10000000000000.00", "XXY|1", "EUR|"));
}

/* The digits from the first that is not 0 to the last that is not, whatever stands between. */
static void add_significant_digits(buffer *out, span text)
{
    for (size_t i = 0; i < text.length; i++)
        if (isdigit((unsigned char)text.bytes[i]) && (out->length > 0 || text.bytes[i] != '0'))
            buffer_add(out, &text.bytes[i], 1);
    while (out->length > 0 && out->bytes[out->length - 1] == '0')
        buffer_cut(out, out->length - 1);
}

static void check_reading(span text, money amount)
{
    check_money(amount);
    buffer written = { 0 };
    buffer read = { 0 };
    add_significant_digits(&written, text);
    add_significant_digits(&read, span_of(money_format(amount).text));
    INVARIANT(span_equals(buffer_span(&written), buffer_span(&read)),
              "no digit is rounded away or made up");
    buffer_free(&written);
    buffer_free(&read);
}

/* Zero if it is refused. */
static money read_cell(span text, currency unit, decimal_mark stated)
{
    error problem;
    written_amount amount;
    if (!amount_read(text, unit, stated, &amount, &problem)) {
        check_error(&problem);
        return (money){ 0 };
    }
    check_reading(text, amount.value);
    return amount.value;
}

static bool agree(money one, money other)
{
    return one.minor_units == 0 || other.minor_units == 0 || money_equals(one, other);
}

static bool try(span text)
{
    error problem;
    currency unit;
    if (!currency_parse(take_until(&text, '|'), &unit, &problem)) {
        check_error(&problem);
        return false;
    }
    money plain = { 0 };
    if (money_parse(text, unit, &plain, &problem))
        check_reading(text, plain);
    else
        check_error(&problem);
    money unstated = read_cell(text, unit, MARK_UNSTATED);
    money with_point = read_cell(text, unit, MARK_POINT);
    money with_comma = read_cell(text, unit, MARK_COMMA);
    INVARIANT(agree(plain, with_point) && agree(plain, unstated),
              "a sheet and the API never read one text as two amounts");
    INVARIANT(unstated.minor_units == 0 || money_equals(unstated, with_point) ||
                  money_equals(unstated, with_comma),
              "an amount that is read with no mark stated is that of one of the marks");
    INVARIANT(unstated.minor_units == 0 || agree(with_point, with_comma) ||
                  currency_decimals(unit) >= 3,
              "an amount that could be read in two ways is refused");
    return plain.minor_units + with_point.minor_units + with_comma.minor_units > 0;
}

const fuzz_target fuzz_amount = { .name = "amount", .give_seeds = give_seeds, .try = try };
