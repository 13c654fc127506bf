/* What the statements that have been reconciled say of one job, for the state machine. */
#pragma once

#include "core/machine.h"
#include "store/db/tables.h"

/* `gap` is the job's, from machine_recovery_gap, and `context` has its policy, charge and former
 * settings. */
statement_evidence evidence_gather(transaction *open, const job *subject, const job_input *input,
                                   const recovery_gap *gap, const job_context *context);
