/* Beginning and ending transactions, and the time that each one sees. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "store/db/blocks.h"
#include "store/db/disk_space.h"
#include "store/db/failed_commit.h"
#include "store/db/high_water_mark.h"
#include "store/db/schemas.h"
#include "store/db/tables.h"
#include "store/db/wal.h"
#include "store/jobs/lookup.h"
#include "store/ledger.h"

/* Returns how many bytes it read: none if there is no such file. */
static size_t read_beginning(const char *path, char *bytes, size_t size)
{
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        INVARIANT(errno == ENOENT, "/proc can be read");
        return 0;
    }
    size_t length = fread(bytes, 1, size, file);
    (void)fclose(file);
    return length;
}

/* A time namespace shifts the clock since boot, so entering another must count as a reboot. Else a
 * restarted container could find that a settle_time had passed when it had not. */
static void read_boot_id(char boot_id[BOOT_ID_BYTES])
{
    char boot[36];
    char offsets[256];
    INVARIANT(read_beginning("/proc/sys/kernel/random/boot_id", boot, sizeof boot) == sizeof boot,
              "/proc is mounted");
    size_t length = read_beginning("/proc/self/timens_offsets", offsets, sizeof offsets);
    snprintf(boot_id, BOOT_ID_BYTES, "%.*s/%016" PRIx64, (int)sizeof boot, boot,
             (uint64_t)XXH3_64bits(offsets, length));
}

clock_reading ledger_read_clock(const ledger *book)
{
    if (book->read_clock != NULL)
        return book->read_clock(book->clock_source);
    static _Thread_local clock_reading reading;
    static _Thread_local int64_t next_check_us;
    if (reading.boot_id[0] == '\0')
        read_boot_id(reading.boot_id);
    reading.boot_us = clock_boot_us();
    if (reading.boot_us >= next_check_us) {
        reading.wall_synchronised = clock_wall_is_synchronised();
        next_check_us = reading.boot_us + 1000000;
    }
    reading.wall = clock_wall();
    return reading;
}

static void set_time(transaction *open)
{
    ledger_head *head = &open->head;
    clock_reading reading = ledger_read_clock(open->book);
    int64_t boot_ms = reading.boot_us / 1000;
    /* After a reboot, steady time goes on from the last write: it never counts time that it did not
     * measure. Nor does it go back, should a machine be rolled back to a snapshot. */
    if (strcmp(reading.boot_id, head->boot_id) != 0 ||
        boot_ms + head->steady_offset_ms < head->last_write.ms) {
        memcpy(head->boot_id, reading.boot_id, sizeof head->boot_id);
        head->boot_began = steady_after(head->last_write, MILLISECONDS(1));
        head->steady_offset_ms = head->boot_began.ms - boot_ms;
        open->written = open->writable;
    }
    open->now_boot_us = reading.boot_us;
    instant read = {
        .wall = reading.wall,
        .steady = { boot_ms + head->steady_offset_ms },
        .boot_began = head->boot_began,
        .wall_synchronised = reading.wall_synchronised,
    };
    timekeeping before = head->time;
    open->now = timekeeping_judge(&head->time, read);
    if (head->time.jump.ms != before.jump.ms || before.believed.unix_ms == 0)
        open->written = open->writable;
}

static void enter(const ledger *book, write_phase phase)
{
    if (book->entering != NULL)
        book->entering(book->watcher, phase);
}

static uint64_t measure_use(const ledger *book, size_t *last_commit)
{
    MDB_envinfo info = { 0 };
    mdb_env_info(book->environment, &info);
    *last_commit = info.me_last_txnid;
    return (info.me_last_pgno + 1) * book->page_bytes;
}

/* Before anything else is read, or a later commit would make the log's records void. */
static void replay_log(transaction *open)
{
    open->follows_log = open->book->log != NULL && wal_replay(open);
    open->written = false;
}

static void begin_lmdb(transaction *open)
{
    ledger *book = open->book;
    if (open->holds_lock)
        enter(book, WRITE_WAITING);
    int status =
        mdb_txn_begin(book->environment, NULL, open->holds_lock ? 0 : MDB_RDONLY, &open->handle);
    if (open->holds_lock)
        enter(book, status == 0 ? WRITE_HOLDING : WRITE_NONE);
    if (status != 0) {
        open->handle = NULL;
        transaction_fail(open, status, "begin a transaction on");
    }
}

/* Of the write lock. TO_REPLAY commits nothing. */
typedef enum { LOCK_NONE, LOCK_TO_REPLAY, LOCK_TO_WRITE } lock_use;

/* Returns NULL, or a transaction that may have failed already, and has no time yet. */
static transaction *start(ledger *book, lock_use use, error *problem)
{
    bool locks = use != LOCK_NONE;
    /* A new ledger's first commit makes its tables, and its second writes its head. */
    const size_t first_with_head = 2;
    transaction *open = &book->open;
    INVARIANT(open->handle == NULL, "a ledger has one transaction at a time");
    INVARIANT(locks || book->deferred.handle == NULL, "a deferred commit comes before a read");
    *open = (transaction){ .book = book,
                           .handle = book->deferred.handle,
                           .holds_lock = locks,
                           .writable = locks,
                           .follows_log = book->deferred.handle != NULL };
    if (!open->follows_log)
        begin_lmdb(open);
    if (open->handle == NULL) {
        *problem = open->failure;
        return NULL;
    }
    size_t last_commit = 0;
    open->used_bytes = measure_use(book, &last_commit);
    /* A tool that opens the file without taking its turn can leave LMDB's lock file behind the
     * data. */
    if (locks && mdb_txn_id(open->handle) != last_commit + 1)
        transaction_fail(open, MDB_BAD_TXN, "trust the lock file of");
    open->may_follow_failure = use == LOCK_TO_WRITE && !open->follows_log;
    if (open->follows_log)
        open->used_bytes = book->deferred.used_bytes;
    else if (locks)
        replay_log(open);
    open->writable = use == LOCK_TO_WRITE;
    table_key key = key_tagged(TAG_HEAD);
    if (table_read(open, TABLE_META, &key, &head_schema, &open->head) != ERROR_NONE &&
        last_commit >= first_with_head)
        transaction_damaged(open, "its head record");
    open->progress_before = high_water_mark_progress(&open->head);
    return open;
}

/* It leaves the head as the log has it: a recovery goes by the time of a copy's last write. */
static bool commit_log(ledger *book, error *problem)
{
    transaction *open = start(book, LOCK_TO_WRITE, problem);
    return open != NULL && ledger_end(open, problem);
}

/* Not mdb_env_info, which shows a commit before readers are given it. */
uint64_t ledger_last_commit(const ledger *book)
{
    MDB_txn *snapshot = NULL;
    if (mdb_txn_begin(book->environment, NULL, MDB_RDONLY, &snapshot) != 0)
        return 0;
    uint64_t number = mdb_txn_id(snapshot);
    mdb_txn_abort(snapshot);
    return number;
}

bool ledger_catch_up(ledger *book, error *problem)
{
    const useconds_t pause_us = 1000;
    const duration patience = SECONDS(10);
    uint64_t base = 0;
    if (book->deferred.handle != NULL)
        return commit_log(book, problem);
    if (book->log != NULL && !wal_read_base(book->log, &base, problem))
        return false;
    for (int64_t began_us = clock_boot_us(); base != 0; usleep(pause_us)) {
        bool is_late = clock_boot_us() - began_us > patience.ms * 1000;
        /* In this order, since a writer lets go of the log only after its commit. */
        bool has_writer = wal_has_writer(book->log);
        uint64_t last_commit = ledger_last_commit(book);
        if (last_commit != 0 && last_commit != base)
            break;
        if (!has_writer)
            return commit_log(book, problem);
        if (is_late)
            return FAIL(problem, ERROR_UNAVAILABLE,
                        "the service has not committed its latest submits in %s: it is frozen, or "
                        "waits for its disk. Try again once it goes on or has been killed",
                        duration_format(patience).text);
    }
    return true;
}

transaction *ledger_begin(ledger *book, ledger_access access, error *problem)
{
    lock_use use = access == LEDGER_WRITE ? LOCK_TO_WRITE : LOCK_NONE;
    /* While the log cannot be committed, a reader replays it for itself. */
    if (access == LEDGER_READ && !ledger_catch_up(book, &(error){ 0 }))
        use = LOCK_TO_REPLAY;
    transaction *open = start(book, use, problem);
    if (open == NULL)
        return NULL;
    set_time(open);
    if (open->writable && book->upgrade != NULL)
        book->upgrade(open);
    if (!transaction_failed(open))
        return open;
    (void)ledger_end(open, problem);
    return NULL;
}

void ledger_defer_commit(transaction *open)
{
    const ledger *book = open->book;
    /* What was replayed may never have been flushed, so nothing is built on it. */
    bool has_replayed = open->follows_log && book->deferred.handle == NULL;
    open->is_logged = open->writable && !open->written && !has_replayed && book->log != NULL &&
                      wal_begin_record(open);
}

/* A transaction that has written nothing does not store its head, though it may commit the log. */
static bool has_progressed(const transaction *open)
{
    return open->written && high_water_mark_progress(&open->head) != open->progress_before;
}

static void note_progress(const transaction *open)
{
    if (has_progressed(open))
        high_water_mark_note(open->book, high_water_mark_progress(&open->head));
}

/* Once between two commits is enough for a deleted log to be missed. */
static bool mark_log_as_needed(const transaction *open)
{
    ledger *book = open->book;
    if (book->deferred.is_marked || !has_progressed(open))
        return true;
    book->deferred.is_marked = high_water_mark_flush(book, high_water_mark_progress(&open->head));
    return book->deferred.is_marked;
}

/* Whether all that LMDB's transaction holds is now durable in the log. If not, for whatever reason,
 * a commit does as well, and makes void what may have reached the log. Notices are not written
 * under the write lock, so they too take a commit. */
static bool end_in_log(transaction *open)
{
    ledger *book = open->book;
    if (!open->is_logged || transaction_failed(open) || notices_are_held(&book->notices))
        return false;
    if (!open->written)
        return open->follows_log;
    enter(book, WRITE_FLUSHING);
    bool is_durable =
        wal_append(open, high_water_mark_progress(&open->head)) && mark_log_as_needed(open);
    enter(book, WRITE_HOLDING);
    if (is_durable)
        note_progress(open);
    return is_durable;
}

static void commit(transaction *open)
{
    enter(open->book, WRITE_FLUSHING);
    int status = mdb_txn_commit(open->handle);
    size_t last_commit = 0;
    if (status != 0) {
        transaction_fail(open, status, "commit to");
        return;
    }
    note_progress(open);
    (void)room_cover(open->book, measure_use(open->book, &last_commit));
}

static void end_lmdb(transaction *open)
{
    ledger *book = open->book;
    bool has_changes = open->holds_lock && (open->written || open->follows_log);
    uint64_t number = mdb_txn_id(open->handle);
    book->deferred.is_marked = false;
    if (has_changes && open->writable && !transaction_failed(open))
        failed_commit_note_attempt(open);
    bool commits = has_changes && open->writable && !transaction_failed(open);
    if (commits)
        commit(open);
    else
        mdb_txn_abort(open->handle);
    if (has_changes && book->log != NULL)
        wal_note_end(book->log, commits && !transaction_failed(open) ? number : 0);
    if (has_changes && !commits)
        lookup_forget(book->lookup);
    if (open->holds_lock)
        enter(book, WRITE_NONE);
}

bool ledger_end(transaction *open, error *problem)
{
    ledger *book = open->book;
    if (open->writable) {
        blocks_flush(open);
        lookup_flush(open);
    }
    if (open->writable && open->written) {
        table_key key = key_tagged(TAG_HEAD);
        open->head.last_write = open->now.steady;
        open->head.last_write_wall = earliest_wall(open->now);
        open->head.last_write_synchronised = open->now.wall_synchronised;
        table_write(open, TABLE_META, &key, &head_schema, &open->head);
    }
    for (table which = 0; which < TABLES; which++)
        if (open->cursors[which] != NULL)
            mdb_cursor_close(open->cursors[which]);
    book->deferred.handle = end_in_log(open) ? open->handle : NULL;
    book->deferred.used_bytes = open->used_bytes;
    if (book->deferred.handle == NULL)
        end_lmdb(open);
    open->handle = NULL;

    notices_release(&book->notices, !transaction_failed(open));
    blocks_forget(book->blocks);
    msgpack_zone_clear(book->kept);
    if (!transaction_failed(open))
        return true;
    lookup_forget(book->lookup);
    book->rules_are_logged = false;
    *problem = open->failure;
    return false;
}

instant ledger_now(const transaction *open)
{
    return open->now;
}

const policies *ledger_rules(const transaction *open)
{
    return &open->book->rules;
}

int64_t ledger_steady_as_boot_us(const transaction *open, steady_time time)
{
    return (time.ms - open->head.steady_offset_ms) * 1000;
}

int64_t ledger_wall_as_boot_us(const transaction *open, wall_time time)
{
    return open->now_boot_us + (time.unix_ms - earliest_wall(open->now).unix_ms) * 1000;
}

ledger_figures ledger_measure(transaction *open)
{
    error ignored;
    bool full = !room_for_new_work(open, 0, &ignored);
    return (ledger_figures){
        .used_bytes = open->used_bytes,
        .allocated_bytes = open->book->allocated_bytes,
        .jobs = open->head.last_job.value,
        .events = open->head.last_event.value - open->head.events_skipped,
        .leases = open->head.leases,
        .damaged_jobs = open->head.damaged_jobs,
        .full = full,
    };
}

void ledger_set_identity(transaction *open, const ledger_identity *identity)
{
    table_key key = key_tagged(TAG_IDENTITY);
    table_write(open, TABLE_META, &key, &identity_schema, identity);
    open->book->identity = *identity;
}
