/* What a person can do about jobs, with commands to copy. */
#pragma once

#include "cli/command.h"

#define REHEARSAL_NOTICE "this ledger has rehearsed: what a sandbox answered moved no real money"

/* Adds an indented line: the program, `verb`, the quoted id and `options`. Either of the last two
 * may be NULL. */
void advice_add_command(buffer *out, const invocation *given, const char *verb, const char *id,
                        const char *options);

/* The line that retries this job once, however often it is run. */
void advice_add_retry(buffer *out, const invocation *given, const json_t *failed);

/* For a job in review or failed, adds a paragraph on what to check and how to settle it. */
void advice_add_for_job(buffer *out, const invocation *given, const json_t *subject);
