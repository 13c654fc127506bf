/* The ledger's log of the manual actions that belong to no job. */
#pragma once

#include "ops/parameters.h"

/* Adds to it, and to the process's log. */
void record_action(transaction *open, const char *action, const char *subject,
                   const actor_and_reason *why);
