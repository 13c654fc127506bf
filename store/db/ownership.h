/* Who may commit submissions, results and manual actions: the one process that owns the ledger.
 *
 * That is the supervisor while one runs, and otherwise a command, for as long as it needs. Workers
 * inherit their supervisor's descriptor, so the ledger has no new owner until they too are gone. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Marks this process as the folder's supervisor until it ends or closes the descriptor returned.
 * -1 and ERROR_CONFLICT, which gives the other's pid, if there is one already. */
int supervisor_claim(const char *folder, error *problem);

/* Whether a supervisor is starting, running or stopping. `pid` is 0 if it is in another namespace.
 * Not to be called by the supervisor, whose mark it would drop. */
bool supervisor_present(const char *folder, pid_t *pid);

/* Returns a descriptor, which owns the ledger until it is closed. Without `wait`, -1 and
 * ERROR_CONFLICT if there is an owner. */
int ownership_take(const char *folder, bool wait, error *problem);
