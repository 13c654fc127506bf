/* The high-water mark: a small file beside the ledger, which says how far the ledger has been.
 *
 * One flipped bit in a meta page makes LMDB open the commit before the last, in which every
 * checksum is right; so does an old copy put in the ledger's place. Jobs that were sent since would
 * be sent again. The high-water mark is written after a commit or a flush of the write-ahead log,
 * so it may be behind the two, or missing, but is never ahead. It is flushed only when the log gets
 * ahead of the ledger's file, so that a log that is deleted after a power cut is missed. */
#pragma once

#include "store/db/tables.h"

/* A number that rises with every submission, lease, exchange and manual action. */
uint64_t high_water_mark_progress(const ledger_head *head);

bool high_water_mark_open(ledger *book, const char *folder, error *problem);
/* For a ledger whose identity has been read. 0 if it has no mark. */
uint64_t high_water_mark_read(const ledger *book);

/* After a commit that reached `progress`. */
void high_water_mark_note(ledger *book, uint64_t progress);
/* The same, durably. For the holder of the write lock. */
bool high_water_mark_flush(ledger *book, uint64_t progress);

/* Whether a ledger in that folder has ever had a job. */
bool high_water_mark_saw_work(const char *folder);
/* For a folder whose ledger is in recovery: forgets how far the last ledger had been. */
void high_water_mark_clear(const char *folder);
