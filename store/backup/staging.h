/* Ledger files that no other process uses: backups, and ledgers that are still being made. They
 * have no lock file. */
#pragma once

#include "store/db/tables.h"

ledger *draft_open(const char *path, ledger_access access, fault *problem);

/* Makes a ledger at `path`, where there is no file, and returns it open. */
typedef ledger *draft_maker(void *maker, const char *path, fault *problem);
/* One that is empty. */
ledger *draft_create(void *unused, const char *path, fault *problem);

/* As ledger_create, with what `make` makes. */
bool draft_install(const char *folder, draft_maker *make, void *maker, bool *created,
                   fault *problem);

void draft_set_identity(transaction *open, const ledger_identity *identity);

/* As ledger_open, but also of one that place_admits refuses. */
ledger *ledger_open_unchecked(const char *folder, const rulebook *rules, fault *problem);
