/* The bridge: the supervisor's child that claims rows from PostgreSQL for the ledger, renews the
 * ledger's membership and writes outcomes back. It keeps nothing, so it may be killed at any
 * moment. */
#pragma once

#include "master/ops/ops.h"

/* Has the supervisor run an operation. True if it succeeded. */
typedef bool ledger_caller(void *caller, op_call *call, fault *problem);

/* Runs until the service has drained. `bell` is rung after each of the ledger's commits. */
void bridge_run(const settings *config, int bell, ledger_caller *perform, void *caller);
