/* How many jobs an input has, and for how much, by kind and currency. */
#pragma once

#include "core/request.h"
#include "tabular/cell_amounts.h"

typedef struct {
    job_kind kind;
    int64_t count;
    minor_total total;
    money largest; /* its currency is the line's */
    job_id largest_id;
} census_line;

/* Starts as { 0 }. */
typedef struct {
    census_line *lines; /* by kind, and then by currency */
    size_t line_count;
    int64_t jobs;
    int64_t repeats; /* rows that were the same job as an earlier one, and are not counted above */
} census;

void census_add(census *sums, const job_request *request);
/* Takes back a request that was added twice. */
void census_drop_repeat(census *sums, const job_request *request);
void census_free(census *sums);

/* Holds --expect-total against the sum of the amounts, refunds among them, in each currency. It is
 * "1234.50", or with several currencies "1234.50 EUR + 500 JPY". */
bool census_check_expected(const census *sums, const char *expected, decimal_mark stated,
                           error *problem);
