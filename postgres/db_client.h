/* The database client: the supervisor's child that claims rows from PostgreSQL for the ledger,
 * renews the ledger's membership, has ids reserved and writes outcomes back. It keeps nothing, so
 * it may be killed at any moment. */
#pragma once

#include "ops/ops.h"

/* Has the supervisor run an operation. True if it succeeded. */
typedef bool ledger_caller(void *caller, op_call *call, error *problem);

/* Runs until the service has drained. `bell` is rung after each of the ledger's commits. */
void db_client_run(const settings *config, int wake_fd, ledger_caller *perform, void *caller);

/* For a command: returns once the table has ruled on every id that awaits it. With no supervisor
 * it does the database client's work itself, and `perform` must keep the ledger from one call to
 * the next.
 */
bool db_client_reserve_ids(const settings *config, ledger_caller *perform, void *caller,
                           error *problem);
