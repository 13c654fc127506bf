/* The witness: a small file beside the ledger, which says how far the ledger has been.
 *
 * One flipped bit in a meta page makes LMDB open the commit before the last, in which every
 * checksum is right; so does an old copy put in the ledger's place. Jobs that were sent since would
 * be sent again. The witness is written after a commit and never flushed, so it may be behind the
 * ledger, or missing, but is never ahead. */
#pragma once

#include "store/tables.h"

/* A number that rises with every submission, lease, exchange and manual action. */
uint64_t witness_progress(const ledger_head *head);

/* Opens the witness of a ledger whose identity has been read. FAULT_DAMAGED if the ledger is behind
 * it. */
bool witness_open(ledger *book, const char *folder, fault *problem);

/* After a commit that reached `progress`. */
void witness_note(ledger *book, uint64_t progress);

/* For a folder that is about to get a new ledger, which may be a restored one. */
void witness_remove(const char *folder);
