/* Counts and sums of jobs by state, kind and currency, whatever their gateway. */
#pragma once

#include "store/jobs/jobs.h"
#include "store/jobs/totals.h"

/* Starts as { 0 }. */
typedef struct {
    buffer rows; /* of job_total */
    int64_t by_state[JOB_STATES];
} tally;

void tally_add_total(tally *sums, const job_total *total);
void tally_add_job(tally *sums, const job *subject);

/* Adds the ledger's counters: all, or those of one batch if `batch` is not empty. */
void tally_add_ledger(tally *sums, transaction *open, const label *batch);

/* Adds "totals", in the order of the states. */
void tally_put(buffer *out, tally *sums);

void tally_free(tally *sums);
