#include "core/amount_limit.h"

#include <string.h>

static const money *find_listed(const amount_limit *limit, currency unit)
{
    for (uint32_t i = 0; i < limit->listed_count; i++)
        if (currency_equals(limit->listed[i].currency, unit))
            return &limit->listed[i];
    return NULL;
}

static bool add_general(amount_limit *limit, span number, error *problem)
{
    if (limit->general != 0)
        return FAIL(problem, ERROR_INVALID, "only one of its amounts may have no currency");
    if (!decimal_parse(number, LIMIT_GENERAL_DECIMALS, false, &limit->general, problem))
        return FAIL(problem, ERROR_INVALID,
                    "it must be a number such as 100 or 0.5, with at most %d decimals, or a list "
                    "such as { \"5000.00 USD\", \"750000 JPY\" }",
                    LIMIT_GENERAL_DECIMALS);
    return limit->general > 0 ||
           FAIL(problem, ERROR_INVALID, "it must be more than 0; for no limit, leave it out");
}

static bool add_listed(amount_limit *limit, span number, span code, error *problem)
{
    money most;
    currency unit;
    if (!currency_parse(code, &unit, problem) || !money_parse(number, unit, &most, problem))
        return FAIL_PREFIX(problem, "write a list such as { \"5000.00 USD\", \"750000 JPY\" }");
    if (find_listed(limit, unit) != NULL)
        return FAIL(problem, ERROR_INVALID, "it names %s twice", unit.code);
    if (limit->listed_count == LIMIT_MOST_CURRENCIES)
        return FAIL(problem, ERROR_INVALID, "it names over %d currencies", LIMIT_MOST_CURRENCIES);
    limit->listed[limit->listed_count++] = most;
    return true;
}

bool amount_limit_add(amount_limit *limit, span text, error *problem)
{
    const char *space = text.length > 0 ? memchr(text.bytes, ' ', text.length) : NULL;
    if (space == NULL)
        return add_general(limit, text, problem);
    span number = { text.bytes, (size_t)(space - text.bytes) };
    return add_listed(limit, number, (span){ space + 1, text.length - number.length - 1 }, problem);
}

limit_result amount_limit_check(const amount_limit *limit, money amount)
{
    const money *most = find_listed(limit, amount.currency);
    if (most != NULL)
        return amount.minor_units <= most->minor_units ? LIMIT_KEPT : LIMIT_EXCEEDED;
    if (limit->general == 0)
        return limit->listed_count == 0 || amount.minor_units == 0 ? LIMIT_KEPT
                                                                   : LIMIT_LACKS_CURRENCY;
    minor_total scaled = amount.minor_units;
    for (int i = currency_decimals(amount.currency); i < LIMIT_GENERAL_DECIMALS; i++)
        scaled *= 10;
    return scaled <= limit->general ? LIMIT_KEPT : LIMIT_EXCEEDED;
}
