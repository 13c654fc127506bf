/* Work that reads every page of a file that may be damaged, and so is done in a child process. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* Runs `work` on the `size` bytes at `task`, which come back as far as it got. The ledger must not
 * be open. If it crashes that is ERROR_DAMAGED; SIGINT, SIGTERM and SIGHUP end it as a failure, so
 * that the caller can clear up. */
bool run_isolated(bool (*work)(void *task, error *problem), void *task, size_t size,
                  error *problem);
