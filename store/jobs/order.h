/* The line of each order key: its open jobs, in the order in which they joined it. */
#pragma once

#include "core/job.h"
#include "store/ledger.h"

/* 0 if the line is empty. */
job_number order_first(transaction *open, const label *order_key);
bool order_holds(transaction *open, const job *subject);

/* Has the job in its line exactly while it is open, and sets its ticket. Returns whether it has
 * just left. */
bool order_keep(transaction *open, job *subject);
/* Puts a job, such as one from an export, in the place that its ticket gives it. */
void order_restore(transaction *open, const job *subject);
