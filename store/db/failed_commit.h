/* Making sure that a commit which failed is not on the disk all the same.
 *
 * If the write of its meta page fails, LMDB writes the old number back, flushes nothing and lets go
 * of the write lock. The next commit takes the same pages, so after a power cut the failed meta
 * page could lead to a mixture of the two. Hence each commit first leaves its number in a small
 * file, and a writer that finds its own number there flushes. That file need not outlast the page
 * cache. */
#pragma once

#include "store/db/tables.h"

bool failed_commit_open(ledger *book, const char *folder, error *problem);

/* Both are for the holder of the write lock, and may make the transaction fail. The first comes
 * before the first change, since LMDB may write pages from then on. The second comes just before
 * the commit. */
void failed_commit_undo(transaction *open);
void failed_commit_note_attempt(transaction *open);
