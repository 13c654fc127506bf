#include "store/backup/backup.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "store/backup/copies.h"
#include "store/db/file_identity.h"
#include "store/db/schemas.h"
#include "store/db/wal.h"
#include "store/recovery/settings_log.h"
#include "store/upgrade.h"

/* The plain way of copying holds the write lock for a moment, and for good if the target stalls. */
bool copy_file(ledger *book, const char *path, bool compacting, error *problem)
{
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0)
        return FAIL_ERRNO(problem, "cannot open %s", path);
    int status = mdb_env_copyfd2(book->environment, file, compacting ? MDB_CP_COMPACT : 0);
    if (close(file) != 0 && status == 0)
        return FAIL_ERRNO(problem, "cannot write %s", path);
    if (status_means_damage(status))
        return FAIL(problem, ERROR_DAMAGED, "the ledger is damaged: its pages do not add up");
    return status == 0 || FAIL(problem, ERROR_UNAVAILABLE, "cannot copy the ledger to %s: %s", path,
                               mdb_strerror(status));
}

bool read_last_write(ledger *book, clock_reading *taken, error *problem)
{
    transaction *open = ledger_begin(book, LEDGER_READ, problem);
    if (open == NULL)
        return false;
    ledger_head stored; /* the transaction's own has moved on to the present boot */
    table_key key = key_tagged(TAG_HEAD);
    if (table_read(open, TABLE_META, &key, &head_schema, &stored) == ERROR_NONE) {
        /* Whatever the original went on to send, it sent after the last write that this has. */
        taken->boot_us = (stored.last_write.ms - stored.steady_offset_ms) * 1000;
        taken->wall = stored.last_write_wall;
        taken->wall_synchronised = stored.last_write_synchronised;
        memcpy(taken->boot_id, stored.boot_id, sizeof taken->boot_id);
    }
    return ledger_end(open, problem);
}

static bool mark_as_copy(ledger *copy, clock_reading taken, error *problem)
{
    transaction *open = ledger_begin(copy, LEDGER_WRITE, problem);
    if (open == NULL)
        return false;
    upgrade_format(open);
    /* The ledger may not have run under them yet, and may go on to. */
    settings_log_note(open);
    ledger_identity identity = copy->identity;
    identity.copied = taken;
    ledger_set_identity(open, &identity);
    if (!ledger_end(open, problem))
        return false;
    /* A commit may set room aside, which a backup does not need. */
    MDB_envinfo info = { 0 };
    mdb_env_info(copy->environment, &info);
    return ftruncate(copy->file, (off_t)((info.me_last_pgno + 1) * copy->page_bytes)) == 0 ||
           FAIL_ERRNO(problem, "cannot write the backup");
}

static ledger *copy_snapshot(ledger *book, const char *path, error *problem)
{
    ledger *copy =
        copy_file(book, path, true, problem) ? staging_open(path, LEDGER_WRITE, problem) : NULL;
    if (copy != NULL) {
        ledger_set_rules(copy, &book->rules);
        ledger_set_clock(copy, book->read_clock, book->clock_source);
    }
    return copy;
}

/* For a log that is not committed. Sets `loss` if the copy could not be given all of it. */
static ledger *copy_snapshot_and_log(ledger *book, const char *path, error *loss, error *problem)
{
    transaction *source = ledger_begin(book, LEDGER_READ_COMMITTED, problem);
    if (source == NULL)
        return NULL;
    uint64_t base = mdb_txn_id(source->handle);
    ledger *copy = copy_snapshot(book, path, problem);
    if (copy != NULL)
        (void)wal_replay_into(source, copy, loss);
    (void)ledger_end(source, loss);
    /* Else the copy may be of a later commit, or the log have been written over. */
    if (copy == NULL || ledger_last_commit(book) == base)
        return copy;
    ledger_close(copy);
    error_set(problem, ERROR_UNAVAILABLE,
              "the ledger was written to while its write-ahead log was copied: try again");
    return NULL;
}

/* A restore must doubt all that came after the copy's last write. */
static bool note_loss(ledger *copy, const error *loss, clock_reading *taken, verification *found,
                      error *problem)
{
    if (!read_last_write(copy, taken, problem))
        return false;
    /* Format 1 does not say when that was, and 0 would not mark the file as a backup. */
    taken->wall.unix_ms = MAX(taken->wall.unix_ms, 1);
    damage_add(&found->damage, "what was stored after %s may be missing: %s",
               wall_time_format(taken->wall).text, loss->text);
    found->records_lost = true;
    return true;
}

/* `loss` is set already for a ledger that is known to lack something. That one is not written to.
 */
static bool write_backup(ledger *book, const char *path, error *loss, verification *found,
                         error *problem)
{
    /* Before the snapshot, so that no send that it lacks is older. */
    clock_reading taken = ledger_read_clock(book);
    ledger *copy = loss->kind == ERROR_NONE && ledger_catch_up(book, &(error){ 0 })
                       ? copy_snapshot(book, path, problem)
                       : copy_snapshot_and_log(book, path, loss, problem);
    bool done = copy != NULL &&
                (loss->kind == ERROR_NONE || note_loss(copy, loss, &taken, found, problem)) &&
                mark_as_copy(copy, taken, problem) && verify_ledger(copy, found, problem);
    ledger_close(copy);
    return done;
}

bool backup_write(ledger *book, const char *path, verification *found, error *problem)
{
    return write_backup(book, path, &(error){ 0 }, found, problem);
}

bool backup_salvage(const char *folder, const policies *rules, const char *path,
                    verification *found, error *problem)
{
    ledger *book = ledger_open_unchecked(folder, rules, problem);
    if (book == NULL)
        return false;
    error loss = { 0 };
    bool is_whole = file_identity_check(book, folder, problem);
    if (!is_whole)
        error_set(&loss, ERROR_DAMAGED,
                  "the ledger and its write-ahead log cannot be read as far as its witness");
    /* A copy, or a ledger that is being moved, is not damaged. */
    bool done = (is_whole || problem->kind != ERROR_CONFLICT) &&
                write_backup(book, path, &loss, found, problem);
    ledger_close(book);
    return done;
}

bool backup_recognise(const char *path)
{
    error unreadable;
    ledger *copy = staging_open(path, LEDGER_READ, &unreadable);
    bool is_backup = copy != NULL && copy->identity.copied.wall.unix_ms != 0;
    ledger_close(copy);
    return is_backup;
}
