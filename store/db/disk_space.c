#include "store/db/disk_space.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "store/db/tables.h"

enum {
    GROWTH_BYTES = 32 << 20,
    /* For manual actions, and for the pages that any commit must copy. */
    FLOOR_BYTES = 8 << 20,
    /* Jobs already taken get this much further than new ones. */
    ACCEPTED_JOBS_BYTES = 16 << 20,
    /* A result's records, if it shares no page with another. */
    RESULT_BYTES = 12 << 10,
};

void ledger_free_dead_readers(ledger *book)
{
    int freed = 0;
    mdb_reader_check(book->environment, &freed);
}

/* Another process may have grown the file already. */
int room_cover(ledger *book, uint64_t needed)
{
    struct stat file;
    if (needed > book->allocated_bytes && fstat(book->file, &file) == 0)
        book->allocated_bytes = (uint64_t)file.st_size;
    if (needed <= book->allocated_bytes)
        return 0;
    /* A backup that was killed has left its reader behind, and no page can be used again. */
    ledger_free_dead_readers(book);
    int status = 0;
    const uint64_t sizes[] = { needed + GROWTH_BYTES, needed };
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        status = posix_fallocate(book->file, (off_t)book->allocated_bytes,
                                 (off_t)(sizes[i] - book->allocated_bytes));
        if (status == 0) {
            book->allocated_bytes = sizes[i];
            break;
        }
    }
    return status;
}

static uint64_t reserved_bytes(const transaction *open)
{
    return open->used_bytes + FLOOR_BYTES + open->head.leases * RESULT_BYTES;
}

bool room_for_new_work(transaction *open, uint64_t bytes, error *problem)
{
    int status = room_cover(open->book, reserved_bytes(open) + ACCEPTED_JOBS_BYTES + bytes);
    if (status != 0)
        return FAIL(problem, ERROR_UNAVAILABLE, "the ledger cannot grow: %s", strerror(status));
    open->used_bytes += bytes;
    return true;
}

uint32_t room_for_leases(transaction *open, uint32_t wanted)
{
    uint64_t taken = reserved_bytes(open);
    if (room_cover(open->book, taken + (uint64_t)wanted * RESULT_BYTES) == 0)
        return wanted;
    uint64_t allocated = open->book->allocated_bytes;
    uint64_t fitting = allocated > taken ? (allocated - taken) / RESULT_BYTES : 0;
    return fitting < wanted ? (uint32_t)fitting : wanted;
}
