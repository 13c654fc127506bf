#include "store/db/file_identity.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "store/backup/staging.h"
#include "store/db/high_water_mark.h"
#include "store/db/wal.h"

static bool read_progress(ledger *book, uint64_t mark, uint64_t *reached, error *problem)
{
    transaction *open = ledger_begin(book, LEDGER_READ_COMMITTED, problem);
    if (open == NULL)
        return false;
    *reached = high_water_mark_progress(&open->head);
    if (*reached < mark)
        *reached = wal_progress(open);
    return ledger_end(open, problem);
}

bool ledger_check_progress(ledger *book, const char *folder, error *problem)
{
    /* The mark first, since others may be committing. If the log is written over while it is read,
     * it has been committed, and a second look finds that. */
    uint64_t mark = high_water_mark_read(book);
    uint64_t reached = 0;
    for (int look = 0; look < 2; look++) {
        if (!read_progress(book, mark, &reached, problem))
            return false;
        if (reached >= mark)
            return true;
    }
    return FAIL(problem, ERROR_DAMAGED,
                "the ledger in %s has lost its latest commits: it is damaged, or an older copy, "
                "or ledger.mdb-wal was removed. It would pay again what was paid since. Put back a "
                "file that was removed, or else take it in with `bursar recover`",
                folder);
}

uint64_t file_identity_of(const ledger *book)
{
    struct statx file = { 0 };
    if (statx(book->file, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &file) != 0)
        return 1;
    /* Overlay and FUSE file systems may number their files anew at each mount. */
    const uint64_t born[] = { (uint64_t)file.stx_btime.tv_sec, file.stx_btime.tv_nsec };
    bool has_birth = (file.stx_mask & STATX_BTIME) != 0 && born[0] != 0;
    return (has_birth ? XXH3_64bits(born, sizeof born)
                      : XXH3_64bits(&file.stx_ino, sizeof file.stx_ino)) |
           1;
}

bool file_identity_check(ledger *book, const char *folder, error *problem)
{
    const ledger_identity *identity = &book->identity;
    if (identity->copied.wall.unix_ms != 0)
        return FAIL(problem, ERROR_CONFLICT,
                    "ledger.mdb in %s is a backup, and not a ledger: take it in with `bursar "
                    "recover`",
                    folder);
    if (identity->moved_at.unix_ms != 0 && identity->place == file_identity_of(book))
        return FAIL(problem, ERROR_CONFLICT,
                    "the ledger in %s was closed for a move at %s, and this is the file that was "
                    "left behind, unless it was only renamed. Use the ledger at its new place, or "
                    "take this old one in with `bursar recover`. Only if no copy of it has ever "
                    "run, open it with `bursar move --here`",
                    folder, wall_time_format(identity->moved_at).text);
    if (identity->moved_at.unix_ms != 0)
        return FAIL(problem, ERROR_CONFLICT,
                    "the ledger in %s was closed for a move at %s. If it has run nowhere since, "
                    "finish the move with `bursar move --here`. If it has, this is an old copy: "
                    "take it in with `bursar recover`",
                    folder, wall_time_format(identity->moved_at).text);
    if (identity->place != 0 && identity->place != file_identity_of(book))
        return FAIL(
            problem, ERROR_CONFLICT,
            "the ledger in %s is a copy, and would pay again whatever its original has paid "
            "since. Make sure that nothing runs on the original, and take it in with "
            "`bursar recover`",
            folder);
    return ledger_check_progress(book, folder, problem);
}

void file_identity_claim(transaction *open)
{
    ledger_identity identity = open->book->identity;
    identity.copied = (clock_reading){ .boot_us = 0 };
    identity.moved_at = (wall_time){ 0 };
    identity.place = file_identity_of(open->book);
    ledger_set_identity(open, &identity);
}
