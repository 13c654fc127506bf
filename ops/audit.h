/* The ledger's log of what people did. */
#pragma once

#include "ops/parameters.h"

/* Adds to it, and to the process's log. */
void record_action(transaction *open, const char *action, const char *subject,
                   const actor_and_reason *why);

/* These add to it alone. The first is for an input that a person gave a job. */
void record_job_action(transaction *open, input_kind kind, const job_id *id, span actor,
                       span reason);
void record_submit(transaction *open, const op_call *call, uint64_t created, const job_id *first);
