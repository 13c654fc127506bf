/* What the statements that have been reconciled say of one job, for the state machine. */
#pragma once

#include "core/machine.h"
#include "store/db/tables.h"

/* `spot` is the job's, from machine_blind_spot, and `around` has its policy, charge and former
 * settings. */
statement_evidence evidence_gather(transaction *open, const job *subject, const fact *happened,
                                   const blind_spot *spot, const circumstances *around);
