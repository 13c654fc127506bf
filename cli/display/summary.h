/* What `run` prints at its end: the totals, and what to do about anything that is not paid. */
#pragma once

#include "cli/command.h"

/* As chunks_outcome, for the whole ledger. The caller owns it. */
json_t *summary_of_ledger(invocation *given, error *problem);

/* The command needs attention if a job is failed, in review or unfinished. */
void summary_print(invocation *given, json_t *outcome, const json_t *status);

/* Adds the "totals" of a reply as a table. */
void summary_add_totals(buffer *out, const json_t *totals);

/* Adds what to do about a damaged job. */
void summary_add_damage(buffer *out, const invocation *given);
