/* Tells a totals row from a job. A row is passed over only when its wording and its amount both say
 * that it is a total. When only one does, it is refused: it is neither charged nor dropped. */
#pragma once

#include "intake/columns.h"

enum { SUMS_MOST_CURRENCIES = 256 };

typedef struct {
    minor_total amount; /* in ten-thousandths, as a sheet adds one currency to another */
    uint64_t rows;
} running_sum;

typedef struct {
    currency unit;
    running_sum whole;
    running_sum section; /* since the last totals row */
} currency_sums;

/* What the jobs above a row add up to. Starts as { 0 }. */
typedef struct {
    currency_sums all; /* its currency is the one with the most decimals */
    currency_sums each[SUMS_MOST_CURRENCIES];
    size_t count;
    bool saw_wordy_id; /* one with no digit */
    bool saw_bare_row; /* one with nothing but an id and an amount */
} sheet_sums;

typedef enum { ROW_IS_JOB, ROW_IS_TOTAL, ROW_IS_DOUBTFUL } row_class;

/* `amount` is the row's, or zero if it has none that can be read. For a doubtful row the error says
 * why. */
row_class sums_classify(const sheet_sums *sums, const job_columns *columns, const cell_row *row,
                        money amount, error *problem);

void sums_add_job(sheet_sums *sums, const job_columns *columns, const cell_row *row, money amount);
/* After a totals row. If it named a currency, the sums of the others go on. */
void sums_end_section(sheet_sums *sums, currency unit);
