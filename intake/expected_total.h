/* --expect-total: the sum that the person submitting says the files come to. */
#pragma once

#include "core/totals.h"
#include "tabular/cell_amounts.h"

/* Compares it with the sum of the amounts, refunds among them, in each currency. It is "1234.50",
 * or with several currencies "1234.50 EUR + 500 JPY". */
bool expected_total_check(const total_list *sums, const char *expected, decimal_mark stated,
                          error *problem);
