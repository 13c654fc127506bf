/* Changing jobs: the state machine's ruling on a fact, written with all that follows from it. */
#pragma once

#include "core/input.h"
#include "store/ledger.h"

/* Applies a fact to a job that has just been read, and stores the job, its history entry, its event
 * and its indexes. Jobs that depend on it move too: the next in its order, its refunds, its charge.
 * `subject` is the job as it stands afterwards; any other job that the caller holds may be stale.
 *
 * False, with nothing changed, if a manual action is refused (FAULT_CONFLICT) or a record that the
 * decision needs is damaged (FAULT_DAMAGED). */
bool ledger_apply(transaction *open, job *subject, const fact *happened, fault *problem);

/* The same for a fact that nobody waits on, such as a worker's report: a job that cannot be read or
 * decided is set aside, and never sent. */
bool ledger_apply_to(transaction *open, job_number number, const fact *happened, job *subject);
