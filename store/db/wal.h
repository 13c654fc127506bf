/* The write-ahead log: changes that are durable, and not yet committed to the ledger's file.
 *
 * A record holds the puts and deletes of one transaction, so replaying it needs no settings and no
 * clock. Records follow each other from the file's start, and all build on one commit, their base.
 * Their checksums cover that commit's number and head, so the next commit makes them void, and none
 * fits a ledger that has reached the same number by another way. Nothing is ever cleared.
 *
 * Only the holder of the write lock appends, or replays into the ledger. transaction.c says when.
 */
#pragma once

#include "store/db/tables.h"

wal *wal_open(const char *folder, error *problem);
void wal_close(wal *log);
/* For a folder whose ledger is being replaced. The file holds jobs' data, void or not. */
bool wal_remove(const char *folder, error *problem);

/* The commit that the first record names, sound or not; 0 if there is no record. */
bool wal_read_base(const wal *log, uint64_t *base, error *problem);
/* Whether another process has appended or replayed records, and still has their LMDB transaction
 * open. */
bool wal_has_writer(const wal *log);

/* Both are for a transaction that has written nothing. The first applies the records that build on
 * what it sees, and returns whether there were any. The second returns the last one's
 * high_water_mark_progress, or 0. */
bool wal_replay(transaction *open);
uint64_t wal_progress(transaction *open);
/* Commits those records, one by one, to a copy of what `source` sees. It stops at the first that
 * fails. A failure to read sticks to `source`. */
bool wal_replay_into(transaction *source, ledger *copy, error *problem);

/* Starts a record, in a transaction that has written nothing. False if it cannot have one. */
bool wal_begin_record(transaction *open);
/* False once the log has no room for the record. */
bool wal_add_change(wal *log, table_change kind, table which, const table_key *key, span value);
/* Writes and flushes it. After a failure it may or may not be there, and none may follow it. */
bool wal_append(transaction *open, uint64_t progress);

/* To be called when an LMDB write transaction has ended, and not if it was merely empty.
 * `committed` is its number, or 0 if it was not committed. */
void wal_note_end(wal *log, uint64_t committed);
