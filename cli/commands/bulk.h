/* `retry` and `cancel` on all the jobs that filters choose. */
#pragma once

#include "cli/command.h"

typedef struct bulk_action bulk_action;
extern const bulk_action bulk_retry, bulk_cancel;

/* --reason and --yes. The command must take these and filter_options. */
extern const command_option bulk_options[];

/* Counts the jobs, asks, and then touches only those that it counted, each only if it is still at
 * the same attempt. If some are refused the command needs attention; if all are, it fails. */
bool bulk_act(invocation *given, const bulk_action *action, fault *problem);
