#include "intake/expected_total.h"

#include <string.h>

#include "tabular/cell_text.h"

/* The part between plus signs that names the currency; failing that, all of the text. */
static span part_for(const char *expected, currency unit)
{
    const char *start = strcasestr(expected, unit.code);
    if (start == NULL)
        return span_trimmed(span_of(expected));
    while (start > expected && start[-1] != '+')
        start--;
    return span_trimmed((span){ start, strcspn(start, "+") });
}

bool expected_total_check(const total_list *sums, const char *expected, decimal_mark stated,
                          error *problem)
{
    size_t parts = 1;
    for (const char *at = expected; *at != '\0'; at++)
        parts += *at == '+';
    total_list by_currency = { 0 };
    for (size_t i = 0; i < sums->count; i++)
        if (sums->lines[i].minor_units > 0)
            totals_add(&by_currency, (total_group){ .currency = sums->lines[i].group.currency },
                       sums->lines[i].count, sums->lines[i].minor_units);
    size_t currencies = by_currency.count;
    bool agrees = true;
    error unreadable = { ERROR_NONE };
    buffer actual = { 0 };
    for (size_t i = 0; i < currencies; i++) {
        const total_line *line = &by_currency.lines[i];
        currency unit = line->group.currency;
        buffer_printf(&actual, "%s%s %s", i > 0 ? " + " : "", total_format(line).text, unit.code);
        /* A total copied from our own message has a point, whatever the file has. */
        span part = part_for(expected, unit);
        written_amount amount;
        agrees &= amount_read(part, unit, span_has(part, ',') ? stated : MARK_UNSTATED, &amount,
                              &unreadable) &&
                  amount.value.minor_units == line->minor_units;
    }
    agrees = currencies > 0 ? agrees && parts == currencies : strcmp(expected, "0") == 0;
    if (!agrees && currencies == 1 && parts == 1 && unreadable.kind != ERROR_NONE)
        error_set(problem, ERROR_INVALID, "--expect-total: %s", unreadable.text);
    else if (!agrees)
        error_set(problem, ERROR_INVALID, "the amounts add up to %s, but --expect-total is %.200s",
                  currencies > 0 ? buffer_text(&actual) : "0", expected);
    buffer_free(&actual);
    totals_free(&by_currency);
    return agrees;
}
