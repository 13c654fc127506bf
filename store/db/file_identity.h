/* Telling a ledger from a copy of it.
 *
 * A ledger remembers when its file was created, which no way of copying a file keeps, and which
 * lasts through renames, reboots and mounts. */
#pragma once

#include "store/db/tables.h"

/* Of the open file. Never 0. */
uint64_t file_identity_of(const ledger *book);

/* Whether the ledger may be used as it is: it is no backup, no copy, not being moved, and not
 * behind its high-water mark. The error says what takes it in. */
bool file_identity_check(ledger *book, const char *folder, error *problem);

/* Makes the open file the ledger's own. */
void file_identity_claim(transaction *open);

/* ERROR_DAMAGED if the ledger is behind its high-water mark. */
bool ledger_check_progress(ledger *book, const char *folder, error *problem);
