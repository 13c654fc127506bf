/* Retention: pruning what is old, decided and delivered, a little in each transaction.
 *
 * A job loses its data and its history. It keeps all else, and a fingerprint of the data, so it is
 * still counted, listed, reconciled, refunded and known when it is submitted again. Events go
 * oldest first, up to the first that is young, undelivered, or of a job that is not final. */
#pragma once

#include "core/job.h"
#include "store/ledger.h"

/* How far a pass over the ledger has come. Starts as { 0 }; losing it only repeats work. */
typedef struct {
    duration keep;
    bool in_pass;
    job_number last_seen;
    duration next_wait; /* the least wait, seen in this pass, until more can be pruned */
    int64_t due_us;     /* of the next step, as a reading of clock_boot_us; or NEVER_US */
} pruning;

/* Takes a step if one is due. A `keep` of 0 keeps everything. */
void retention_step(transaction *open, duration keep, pruning *progress);
