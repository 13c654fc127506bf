/* Making a ledger that is in recovery: what `restore`, `import` and `init --recover-since` share.
 */
#pragma once

#include "cli/command.h"
#include "store/backup/backup.h"

/* If the option was given, reads it as a time that is not in the future. */
bool option_past_time(const invocation *given, const char *name, wall_time *time, error *problem);

/* Completes a copy of the order from the settings and --reason, carries it out, and tells what to
 * do next. */
bool restore_and_report(invocation *given, const settings *config, const restoration *wanted,
                        error *problem);
