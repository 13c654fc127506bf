#include "intake/census.h"

#include <stdlib.h>
#include <string.h>

#include "tabular/cell_text.h"

static int compare_line(const census_line *line, const job_request *request)
{
    if (line->kind != request->kind)
        return line->kind < request->kind ? -1 : 1;
    return strcmp(line->largest.currency.code, request->amount.currency.code);
}

static census_line *line_for(census *sums, const job_request *request)
{
    size_t at = 0;
    while (at < sums->line_count && compare_line(&sums->lines[at], request) < 0)
        at++;
    if (at == sums->line_count || compare_line(&sums->lines[at], request) != 0) {
        sums->lines =
            must_have(reallocarray(sums->lines, sums->line_count + 1, sizeof(census_line)));
        memmove(sums->lines + at + 1, sums->lines + at,
                (sums->line_count++ - at) * sizeof(census_line));
        sums->lines[at] =
            (census_line){ .kind = request->kind, .largest.currency = request->amount.currency };
    }
    return &sums->lines[at];
}

void census_add(census *sums, const job_request *request)
{
    census_line *line = line_for(sums, request);
    sums->jobs++;
    line->count++;
    line->total += request->amount.minor_units;
    if (request->amount.minor_units > line->largest.minor_units) {
        line->largest = request->amount;
        line->largest_id = request->id;
    }
}

void census_drop_repeat(census *sums, const job_request *request)
{
    census_line *line = line_for(sums, request);
    sums->jobs--;
    sums->repeats++;
    line->count--;
    line->total -= request->amount.minor_units;
}

void census_free(census *sums)
{
    free(sums->lines);
    *sums = (census){ 0 };
}

/* False for calls, and for any line but the first of its currency. */
static bool currency_total(const census *sums, size_t at, minor_total *total)
{
    *total = 0;
    for (size_t i = 0; i < sums->line_count; i++) {
        if (!currency_equals(sums->lines[i].largest.currency, sums->lines[at].largest.currency))
            continue;
        if (i < at)
            return false;
        *total += sums->lines[i].total;
    }
    return *total > 0;
}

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

bool census_check_expected(const census *sums, const char *expected, decimal_mark stated,
                           error *problem)
{
    size_t parts = 1;
    for (const char *at = expected; *at != '\0'; at++)
        parts += *at == '+';
    size_t currencies = 0;
    bool agrees = true;
    error unreadable = { ERROR_NONE };
    buffer actual = { 0 };
    for (size_t i = 0; i < sums->line_count; i++) {
        currency unit = sums->lines[i].largest.currency;
        minor_total total = 0;
        if (!currency_total(sums, i, &total))
            continue;
        buffer_printf(&actual, "%s%s %s", currencies++ > 0 ? " + " : "",
                      decimal_format(total, currency_decimals(unit)).text, unit.code);
        /* A total copied from our own message has a point, whatever the file has. */
        span part = part_for(expected, unit);
        written_amount amount;
        agrees &= amount_read(part, unit, span_has(part, ',') ? stated : MARK_UNSTATED, &amount,
                              &unreadable) &&
                  amount.value.minor_units == total;
    }
    agrees = currencies > 0 ? agrees && parts == currencies : strcmp(expected, "0") == 0;
    if (!agrees && currencies == 1 && parts == 1 && unreadable.kind != ERROR_NONE)
        error_set(problem, ERROR_INVALID, "--expect-total: %s", unreadable.text);
    else if (!agrees)
        error_set(problem, ERROR_INVALID, "the amounts add up to %s, but --expect-total is %.200s",
                  currencies > 0 ? buffer_text(&actual) : "0", expected);
    buffer_free(&actual);
    return agrees;
}
