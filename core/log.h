/* The log: one logfmt line on standard error for each thing worth a person's attention.
 *
 * A line is a single write, so lines from several processes do not mix. Outside text in a message
 * stays inside its quotes. Never pass a secret. */
#pragma once

#include "core/fault.h"

void log_info(const char *pattern, ...) PRINTF_LIKE(1, 2);
void log_warning(const char *pattern, ...) PRINTF_LIKE(1, 2);
void log_error(const char *pattern, ...) PRINTF_LIKE(1, 2);

/* For a command that reports progress in its own way: leaves only warnings and errors. */
void log_drop_info(void);
