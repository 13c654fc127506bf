/* Giving every job the recovery gap of a recovery that has begun. */
#pragma once

#include "core/job.h"
#include "store/ledger.h"

/* Gives it to at most so many more, and returns how many of them that leaves in doubt. `actor` and
 * `reason` go into their histories. */
uint64_t forget_jobs(transaction *open, uint32_t most, span actor, span reason);
bool forget_has_jobs_left(const transaction *open);
