/* Disk space. The file is allocated ahead of its use, so a commit does not depend on what the disk
 * has free. As the allocation runs out, first new jobs are refused, then new leases, and what is
 * left is for the results of calls already made. */
#pragma once

#include "store/ledger.h"

enum { ROOM_FIRST_BYTES = 64 << 20 };

/* Claims room for about `bytes` of new jobs or deliveries, growing the file if need be. */
bool room_for_new_work(transaction *open, uint64_t bytes, error *problem);

/* How many more leases, up to `wanted`, there is room to record the results of. */
uint32_t room_for_leases(transaction *open, uint32_t wanted);

/* Grows the file to at least so many bytes. Returns 0 or an errno. */
int room_cover(ledger *book, uint64_t needed);
