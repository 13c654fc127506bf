/* `bursar bridge`, which a supervisor starts: the bridge, calling it as any command does. */
#pragma once

/* Returns the exit status. */
#include "cli/command.h"

int bridge_main(void);

/* bridge_reserve_ids, for a command's ledger. */
bool bridge_reserve_for(invocation *given, fault *problem);
