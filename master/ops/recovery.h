/* What other operations need of recovery.c. */
#pragma once

#include "master/ops/input.h"

/* Keeps a manual action that belongs to no job in the ledger's log of them, and logs it. */
void record_action(transaction *open, const char *action, const char *subject, const motive *why);

/* Adds the status's "recovery". */
void recovery_put(buffer *out, transaction *open);
