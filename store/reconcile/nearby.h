/* Statements list payments in about the order in which they were submitted. So the paid jobs that
 * follow the last one matched are read ahead, in the order of the disk, and most rows are then
 * matched with no look-up. It lasts for one step. */
#pragma once

#include "core/statement.h"
#include "store/ledger.h"

typedef struct nearby_jobs nearby_jobs;

/* Release it with free(). */
nearby_jobs *nearby_new(void);

/* What is needed of a job that a row matches. */
typedef struct {
    job_number number;
    period known; /* from its first lease to its last change */
} nearby_match;

/* Whether a job that was read ahead has the row's kind, key, id and amount, and has succeeded. */
bool nearby_find(const nearby_jobs *ahead, const statement_row *row, nearby_match *found);

/* Notes that a row matched this job, and reads on if the rows are keeping to the jobs' order. */
void nearby_follow(nearby_jobs *ahead, transaction *open, const endpoint_name *gateway,
                   job_number matched);
