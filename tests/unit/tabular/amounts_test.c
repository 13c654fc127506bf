#include "tabular/cell_amounts.h"
#include "tests/support/test_folder.h"

typedef struct {
    const char *text;
    currency unit;
    decimal_mark stated;
    int64_t minor_units;
} reading;

typedef struct {
    const char *text;
    currency unit;
    decimal_mark stated;
    const char *cause;
} refusal;

static void check_readings(const reading *rows, size_t count)
{
    for (const reading *row = rows; row < rows + count; row++) {
        written_amount amount;
        error problem;
        if (!amount_read(span_of(row->text), row->unit, row->stated, &amount, &problem))
            fail_msg("%s: %s", row->text, problem.text);
        if (!money_equals(amount.value, (money){ row->minor_units, row->unit }))
            fail_msg("%s was read as %s", row->text, money_format(amount.value).text);
    }
}

static void check_refusals(const refusal *rows, size_t count)
{
    for (const refusal *row = rows; row < rows + count; row++) {
        written_amount amount;
        error problem;
        if (amount_read(span_of(row->text), row->unit, row->stated, &amount, &problem))
            fail_msg("%s was read as %s", row->text, money_format(amount.value).text);
        assert_int_equal(problem.kind, ERROR_INVALID);
        assert_contains(problem.text, row->cause);
    }
}

static void a_form_with_one_meaning_is_read_exactly(void **fixture)
{
    (void)fixture;
    static const reading rows[] = {
        { "19.99", { "EUR" }, 0, 1999 },
        { "19,99", { "EUR" }, 0, 1999 },
        { "19,9", { "EUR" }, 0, 1990 },
        { "+7", { "EUR" }, 0, 700 },
        { ".50", { "USD" }, 0, 50 },
        { "19.9900", { "USD" }, 0, 1999 },
        { "1,234.50", { "USD" }, 0, 123450 },
        { "1.234,50", { "EUR" }, 0, 123450 },
        { "1 234,50", { "EUR" }, 0, 123450 },
        { "1\u202f234\u202f567,50\u00a0€", { "EUR" }, 0, 123456750 },
        { "CHF 1'234.50", { "CHF" }, 0, 123450 },
        { "1’234", { "CHF" }, 0, 123400 },
        { "1,234,567", { "JPY" }, 0, 1234567 },
        { "1.234.567", { "EUR" }, 0, 123456700 },
        { "₹12,34,567.00", { "INR" }, 0, 123456700 },
        { "Rs.50", { "INR" }, 0, 5000 },
        { "$5", { "CAD" }, 0, 500 },
        { "5.00 usd", { "USD" }, 0, 500 },
        { "500,00", { "JPY" }, 0, 500 },
        { "0,250", { "KWD" }, 0, 250 },
        { "1.234,567", { "KWD" }, 0, 1234567 },
        { "9,999,999,999,999.99", { "USD" }, 0, MONEY_MOST_MINOR_UNITS },
    };
    check_readings(rows, COUNT_OF(rows));
}

static void a_mark_with_two_meanings_waits_for_the_option(void **fixture)
{
    (void)fixture;
    static const refusal unsettled[] = {
        { "1,234", { "USD" }, 0, "--decimal" },
        { "1,234", { "JPY" }, 0, "--decimal" },
        { "1,250", { "KWD" }, 0, "--decimal" },
        { "1234,000", { "EUR" }, 0, "--decimal" },
        { "1.000", { "EUR" }, 0, "--decimal" },
        { "$1,500", { "USD" }, 0, "--decimal" },
        { "19.995", { "USD" }, 0, "too many decimals" },
        { "19,99", { "EUR" }, MARK_POINT, "--decimal point" },
        { "1,234.50", { "EUR" }, MARK_COMMA, "--decimal comma" },
        { "1,234", { "EUR" }, MARK_COMMA, "too many decimals" },
        { "1234,000", { "EUR" }, MARK_POINT, "not an amount" },
    };
    static const reading settled[] = {
        { "1,234", { "USD" }, MARK_POINT, 123400 }, { "1,250", { "KWD" }, MARK_COMMA, 1250 },
        { "1.250", { "KWD" }, MARK_POINT, 1250 },   { "1.250", { "KWD" }, MARK_COMMA, 1250000 },
        { "1.000", { "EUR" }, MARK_POINT, 100 },    { "1.000", { "EUR" }, MARK_COMMA, 100000 },
    };
    check_refusals(unsettled, COUNT_OF(unsettled));
    check_readings(settled, COUNT_OF(settled));
}

static void anything_else_is_refused_with_its_cause(void **fixture)
{
    (void)fixture;
    static const refusal rows[] = {
        { "0.00", { "EUR" }, 0, "zero" },
        { "-5.00", { "EUR" }, 0, "negative" },
        { "−5.00", { "EUR" }, 0, "negative" },
        { "5.00-", { "EUR" }, 0, "negative" },
        { "$-5.00", { "USD" }, 0, "negative" },
        { "($5.00)", { "USD" }, 0, "negative" },
        { "5.00 CR", { "USD" }, 0, "does not stand for" },
        { "€5.00", { "USD" }, 0, "does not stand for" },
        { "5 GBP", { "EUR" }, 0, "does not stand for" },
        { "5k", { "EUR" }, 0, "does not stand for" },
        { "5%", { "EUR" }, 0, "does not stand for" },
        { "$.50", { "USD" }, 0, "does not stand for" },
        { "1.5E+3", { "EUR" }, 0, "exponent" },
        { "19.9951", { "USD" }, 0, "too many decimals" },
        { "500.5", { "JPY" }, 0, "too many decimals" },
        { "10000000000000.00", { "USD" }, 0, "too large" },
        { "99999999999999999999999", { "JPY" }, 0, "too large" },
        { "19 99", { "EUR" }, 0, "not an amount" },
        { "1\n234", { "EUR" }, 0, "not an amount" },
        { "12,34,56", { "EUR" }, 0, "not an amount" },
        { "1,23.45", { "EUR" }, 0, "not an amount" },
        { "1 234.567,00", { "EUR" }, 0, "not an amount" },
        { "01.02.2030", { "EUR" }, 0, "not an amount" },
        { "1/2", { "EUR" }, 0, "not an amount" },
        { "5.", { "EUR" }, 0, "not an amount" },
        { "5..0", { "EUR" }, 0, "not an amount" },
        { "#DIV/0!", { "EUR" }, 0, "spreadsheet's error" },
        { "free", { "EUR" }, 0, "not an amount" },
    };
    check_refusals(rows, COUNT_OF(rows));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_form_with_one_meaning_is_read_exactly),
        cmocka_unit_test(a_mark_with_two_meanings_waits_for_the_option),
        cmocka_unit_test(anything_else_is_refused_with_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
