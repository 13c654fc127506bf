/* Amounts and currencies. */
#include "core/money.h"

#include "tests/support/harness.h"

static currency unit_of(const char *code)
{
    currency unit;
    error problem;
    if (!currency_parse(span_of(code), &unit, &problem))
        give_up("%s", problem.text);
    return unit;
}

static void an_amount_is_read_exactly(void)
{
    static const struct {
        const char *text;
        const char *code;
        int64_t minor_units;
        const char *shown;
    } rows[] = {
        { "19.99", "USD", 1999, "19.99" },
        { "19.9", "usd", 1990, "19.90" },
        { "19", "EUR", 1900, "19.00" },
        { "0.01", "EUR", 1, "0.01" },
        { "0.29", "EUR", 29, "0.29" },
        { "007", "EUR", 700, "7.00" },
        { "1.5000", "EUR", 150, "1.50" },
        { "1234.500", "EUR", 123450, "1234.50" },
        { "500", "JPY", 500, "500" },
        { "500.00", "JPY", 500, "500" },
        { "1.005", "KWD", 1005, "1.005" },
        { "0.0001", "CLF", 1, "0.0001" },
        { "9999999999999.99", "USD", 999999999999999, "9999999999999.99" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        money amount;
        error problem;
        if (!money_parse(span_of(rows[i].text), unit_of(rows[i].code), &amount, &problem))
            give_up("%s", problem.text);
        assert_int_equal(amount.minor_units, rows[i].minor_units);
        assert_string_equal(money_format(amount).text, rows[i].shown);
    }
}

static void an_amount_that_would_need_a_guess_is_refused_with_its_cause(void)
{
    static const char *const rows[][3] = {
        { "19.999", "USD", "too many decimals" },
        { "1.000", "EUR", "too many decimals" },
        { "1.000", "JPY", "too many decimals" },
        { "0.5", "JPY", "too many decimals" },
        { "0", "USD", "zero" },
        { "0.00", "USD", "zero" },
        { "-5", "USD", "negative" },
        { "+5", "USD", "not an amount" },
        { "", "USD", "not an amount" },
        { ".5", "USD", "not an amount" },
        { "5.", "USD", "not an amount" },
        { "1,50", "EUR", "not an amount" },
        { "1e3", "USD", "not an amount" },
        { " 5", "USD", "not an amount" },
        { "1.2.3", "USD", "not an amount" },
        { "10000000000000", "USD", "too large" },
        { "18446744073709551617", "JPY", "too large" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        money amount;
        error problem;
        if (money_parse(span_of(rows[i][0]), unit_of(rows[i][1]), &amount, &problem))
            give_up("%s %s was taken", rows[i][0], rows[i][1]);
        assert_contains(problem.text, rows[i][2]);
    }
}

static void minor_units_are_positive_and_have_at_most_15_digits(void)
{
    money amount;
    error problem;
    assert_true(money_from_minor(999999999999999, unit_of("USD"), &amount, &problem));
    assert_false(money_from_minor(1000000000000000, unit_of("USD"), &amount, &problem));
    assert_false(money_from_minor(0, unit_of("USD"), &amount, &problem));
    assert_false(money_from_minor(INT64_MIN, unit_of("USD"), &amount, &problem));
}

static void currencies_have_the_decimals_of_iso_4217(void)
{
    static const char *const not_two[] = {
        [0] = "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF ",
        [1] = "",
        [3] = "BHD IQD JOD KWD LYD OMR TND ",
        [4] = "CLF UYW ",
    };
    buffer found[COUNT_OF(not_two)] = { { 0 } };
    for (int i = 0; i < 26 * 26 * 26; i++) {
        char code[] = { (char)('A' + i / 676), (char)('A' + i / 26 % 26), (char)('A' + i % 26), 0 };
        currency unit;
        error problem;
        if (currency_parse(span_of(code), &unit, &problem))
            buffer_printf(&found[currency_decimals(unit)], "%s ", code);
    }
    for (size_t decimals = 0; decimals < COUNT_OF(not_two); decimals++) {
        const char *codes = keep_text(&found[decimals]);
        if (decimals == 2)
            assert_true(contains(codes, "AED") && contains(codes, "CNY") && contains(codes, "ZWG"));
        else
            assert_string_equal(codes, not_two[decimals]);
    }
}

static void what_is_no_currency_is_refused(void)
{
    static const char *const codes[] = { "", "US", "USDT", "XXX", "XAU", "RMB", "$", "840" };
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        currency unit;
        error problem;
        assert_false(currency_parse(span_of(codes[i]), &unit, &problem));
    }
}

static void a_total_past_64_bits_is_written_exactly(void)
{
    assert_string_equal(decimal_format((minor_total)1 << 100, 2).text,
                        "12676506002282294014967032053.76");
    assert_string_equal(decimal_format(-5, 3).text, "-0.005");
    assert_string_equal(decimal_format(0, 2).text, "0.00");
    assert_string_equal(decimal_format(0, 0).text, "0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(an_amount_is_read_exactly),
        SYSTEM_TEST(an_amount_that_would_need_a_guess_is_refused_with_its_cause),
        SYSTEM_TEST(minor_units_are_positive_and_have_at_most_15_digits),
        SYSTEM_TEST(currencies_have_the_decimals_of_iso_4217),
        SYSTEM_TEST(what_is_no_currency_is_refused),
        SYSTEM_TEST(a_total_past_64_bits_is_written_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
