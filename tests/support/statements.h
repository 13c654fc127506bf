/* Statements for system tests, and what `reconcile` finds in them. */
#pragma once

#include "tests/support/harness.h"

/* sandbox_plant(mock, "duplicate", "a", ""). `members` are added to the order. */
void sandbox_plant(sandbox mock, const char *difference, const char *key, const char *members);
/* Writes the sandbox's statement to a file. `query` is as in "format=stripe&pack=zip", or "". */
void save_statement(sandbox mock, const char *query, const char *path);

/* Runs `reconcile --json` with these arguments, and checks its exit status. Returns each difference
 * as "duplicate:KEY", sorted, with spaces between. */
const char *differences(const char *pattern, ...) PRINTF_LIKE(1, 2);
/* The same for a plain statement with these rows of key, gateway_id, type, amount and currency. */
const char *differences_in(const char *rows, const char *options);
/* Submits and pays a job, and returns its row of such a statement. */
const char *pay_for_row(const char *id);

json_t *last_reconciliation(void);
