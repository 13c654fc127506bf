/* `bursar bridge`, which a supervisor starts: the database client, calling it as any command does.
 */
#pragma once

/* Returns the exit status. */
#include "cli/command.h"

int db_client_main(void);

/* db_client_reserve_ids, for a command's ledger. */
bool db_client_reserve_for(invocation *given, error *problem);
