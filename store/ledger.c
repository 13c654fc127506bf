/* Creating and opening the ledger's file. */
#include "store/ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/backup/staging.h"
#include "store/db/blocks.h"
#include "store/db/disk_space.h"
#include "store/db/failed_commit.h"
#include "store/db/file_identity.h"
#include "store/db/folder.h"
#include "store/db/high_water_mark.h"
#include "store/db/pid_namespace.h"
#include "store/db/schemas.h"
#include "store/db/tables.h"
#include "store/db/wal.h"
#include "store/jobs/lookup.h"
#include "store/upgrade.h"

_Static_assert(MDB_VERSION_MAJOR == 0, "LMDB 1 has another file format");

/* Address space only. It is the same in every process, so none ever has to adopt another's. */
static const size_t map_bytes = (size_t)1 << 40;

enum { MOST_READERS = 256, LOCK_FILE_BYTES = 32 << 10 };

static const char *const table_names[TABLES] = {
    "meta",  "requests", "statuses", "history", "events",
    "queue", "links",    "cells",    "journal", "lookup",
};

const char *table_name(table which)
{
    return table_names[which];
}

static bool lmdb_did(int status, const char *path, error *problem)
{
    bool damage = status == MDB_NOTFOUND || status_means_damage(status);
    return status == 0 ||
           FAIL(problem, damage ? ERROR_DAMAGED : ERROR_UNAVAILABLE,
                "cannot open the ledger %s: %s", path,
                status == MDB_NOTFOUND ? "it is not one of ours" : mdb_strerror(status));
}

/* The sync flags stay at their defaults, and the map is read-only: nothing else is durable. */
static bool open_environment(ledger *book, const char *path, unsigned flags, error *problem)
{
    return lmdb_did(mdb_env_create(&book->environment), path, problem) &&
           lmdb_did(mdb_env_set_maxdbs(book->environment, TABLES), path, problem) &&
           lmdb_did(mdb_env_set_maxreaders(book->environment, MOST_READERS), path, problem) &&
           lmdb_did(mdb_env_set_mapsize(book->environment, map_bytes), path, problem) &&
           lmdb_did(mdb_env_open(book->environment, path, MDB_NOSUBDIR | MDB_NOTLS | flags, 0600),
                    path, problem) &&
           lmdb_did(mdb_env_get_fd(book->environment, &book->file), path, problem) &&
           (fcntl(book->file, F_SETFD, FD_CLOEXEC) == 0 || FAIL_ERRNO(problem, "%s", path));
}

static bool open_tables(ledger *book, bool create, const char *path, error *problem)
{
    MDB_txn *handle = NULL;
    int status = mdb_txn_begin(book->environment, NULL, create ? 0 : MDB_RDONLY, &handle);
    for (table which = 0; which < TABLES && status == 0; which++)
        status =
            mdb_dbi_open(handle, table_names[which], create ? MDB_CREATE : 0, &book->tables[which]);
    if (status == 0)
        status = mdb_txn_commit(handle);
    else if (handle != NULL)
        mdb_txn_abort(handle);
    return lmdb_did(status, path, problem);
}

/* LMDB opens a truncated file without complaint, and the first read past its end is fatal. */
static bool check_length(ledger *book, const char *path, error *problem)
{
    MDB_envinfo info;
    MDB_stat tree;
    struct stat file;
    if (!lmdb_did(mdb_env_info(book->environment, &info), path, problem) ||
        !lmdb_did(mdb_env_stat(book->environment, &tree), path, problem))
        return false;
    if (fstat(book->file, &file) != 0)
        return FAIL_ERRNO(problem, "%s", path);
    book->page_bytes = tree.ms_psize;
    book->allocated_bytes = (uint64_t)file.st_size;
    return book->allocated_bytes / book->page_bytes > info.me_last_pgno ||
           FAIL(problem, ERROR_DAMAGED, "the ledger %s has been cut short", path);
}

/* Returns the ledger if the step that was to make it ready has worked, and else closes it. */
static ledger *keep_if(bool is_ready, ledger *book)
{
    if (is_ready)
        return book;
    ledger_close(book);
    return NULL;
}

static ledger *new_handle(void)
{
    ledger *book = must_have(calloc(1, sizeof *book));
    book->kept = must_have(msgpack_zone_new(64 << 10));
    book->high_water_mark = -1;
    book->commit_number = -1;
    book->namespace_lock = -1;
    book->blocks = blocks_new();
    book->lookup = lookup_new();
    return book;
}

static ledger *open_file(const char *path, unsigned flags, bool create, error *problem)
{
    ledger *book = new_handle();
    return keep_if(open_environment(book, path, flags, problem) &&
                       check_length(book, path, problem) &&
                       open_tables(book, create, path, problem),
                   book);
}

void ledger_close(ledger *book)
{
    if (book == NULL)
        return;
    INVARIANT(book->open.handle == NULL, "a ledger is closed between transactions");
    if (book->deferred.handle != NULL)
        mdb_txn_abort(book->deferred.handle);
    wal_close(book->log);
    if (book->environment != NULL)
        mdb_env_close(book->environment);
    if (book->high_water_mark >= 0)
        close(book->high_water_mark);
    if (book->commit_number >= 0)
        close(book->commit_number);
    if (book->namespace_lock >= 0)
        close(book->namespace_lock);
    lookup_free(book->lookup);
    free(book->blocks);
    msgpack_zone_free(book->kept);
    buffer_free(&book->scratch);
    free(book);
}

static ledger *second_handle(const ledger *book)
{
    ledger *second = new_handle();
    second->environment = book->environment;
    memcpy(second->tables, book->tables, sizeof second->tables);
    second->page_bytes = book->page_bytes;
    second->identity = book->identity;
    second->rules = book->rules;
    ledger_set_clock(second, book->read_clock, book->clock_source);
    return second;
}

static void close_second_handle(ledger *second)
{
    second->environment = NULL;
    ledger_close(second);
}

bool ledger_begin_pair(ledger *book, transaction *pair[static 2], error *problem)
{
    if (!ledger_catch_up(book, problem))
        return false;
    ledger *second = second_handle(book);
    /* LMDB cannot be asked for a given snapshot, but a commit seldom comes between the two. */
    while ((pair[0] = ledger_begin(book, LEDGER_READ_COMMITTED, problem)) != NULL) {
        pair[1] = ledger_begin(second, LEDGER_READ_COMMITTED, problem);
        if (pair[1] != NULL && mdb_txn_id(pair[0]->handle) == mdb_txn_id(pair[1]->handle))
            return true;
        /* Neither has failed, and so neither can fail to end. */
        (void)ledger_end(pair[0], problem);
        if (pair[1] == NULL)
            break;
        (void)ledger_end(pair[1], problem);
    }
    close_second_handle(second);
    return false;
}

bool ledger_end_pair(transaction *pair[static 2], error *problem)
{
    bool first_ended = ledger_end(pair[0], problem);
    bool second_ended = ledger_end(pair[1], problem);
    close_second_handle(pair[1]->book);
    return first_ended && second_ended;
}

/* LMDB's own locking fails if the first process to open the file dies while a second waits, and the
 * second then loses a commit. So processes open it one at a time. */
static int wait_for_turn_to_open(const char *folder, error *problem)
{
    return folder_lock(folder, "open.lock", LOCK_EX, problem);
}

/* Not in a transaction of the ledger's, which would take a later format's head for damage. */
static bool read_identity(ledger *book, const char *path, error *problem)
{
    MDB_txn *snapshot = NULL;
    if (!lmdb_did(mdb_txn_begin(book->environment, NULL, MDB_RDONLY, &snapshot), path, problem))
        return false;
    table_key key = key_tagged(TAG_IDENTITY);
    MDB_val found;
    bool is_sound =
        mdb_get(snapshot, book->tables[TABLE_META], &(MDB_val){ key.length, key.bytes }, &found) ==
            0 &&
        record_decode_known_fields(&identity_schema, key_span(&key),
                                   (span){ found.mv_data, found.mv_size }, &book->identity);
    mdb_txn_abort(snapshot);
    if (!is_sound)
        return FAIL(problem, ERROR_DAMAGED, "the ledger %s has no sound identity record", path);
    if (!upgrade_can_read(book->identity.format))
        return FAIL(problem, ERROR_UNAVAILABLE,
                    "the ledger %s has format %u, and this bursar reads formats 1 to %d", path,
                    book->identity.format, LEDGER_FORMAT);
    transaction *open = ledger_begin(book, LEDGER_READ, problem);
    return open != NULL && ledger_end(open, problem);
}

bool ledger_exists(const char *folder, error *problem)
{
    file_path path = folder_file(folder, "ledger.mdb");
    struct stat file;
    if (stat(path.text, &file) != 0)
        return errno == ENOENT ? FAIL(problem, ERROR_NOT_FOUND, "there is no ledger in %s", folder)
                               : FAIL_ERRNO(problem, "cannot open the ledger %s", path.text);
    /* LMDB would take an empty file for a new ledger, in which nobody has been charged yet. */
    return file.st_size > 0 ||
           FAIL(problem, ERROR_DAMAGED, "the ledger %s is an empty file", path.text);
}

ledger *staging_open(const char *path, ledger_access access, error *problem)
{
    ledger *book =
        open_file(path, MDB_NOLOCK | (access == LEDGER_READ ? MDB_RDONLY : 0), false, problem);
    return keep_if(book != NULL && read_identity(book, path, problem), book);
}

ledger *ledger_open_unchecked(const char *folder, const policies *rules, error *problem)
{
    file_path path = folder_file(folder, "ledger.mdb");
    int turn = ledger_exists(folder, problem) ? wait_for_turn_to_open(folder, problem) : -1;
    if (turn < 0)
        return NULL;
    int namespace_lock = pid_namespace_lock(folder, problem);
    ledger *book = namespace_lock >= 0 ? open_file(path.text, 0, false, problem) : NULL;
    close(turn);
    if (book == NULL) {
        if (namespace_lock >= 0)
            close(namespace_lock);
        return NULL;
    }
    book->namespace_lock = namespace_lock;
    bool is_ready = read_identity(book, path.text, problem) &&
                    high_water_mark_open(book, folder, problem) &&
                    failed_commit_open(book, folder, problem) &&
                    (book->log = wal_open(folder, problem)) != NULL;
    book->rules = *rules;
    book->upgrade = book->identity.format != LEDGER_FORMAT ? upgrade_format : NULL;
    return keep_if(is_ready, book);
}

ledger *ledger_open(const char *folder, const policies *rules, error *problem)
{
    ledger *book = ledger_open_unchecked(folder, rules, problem);
    return keep_if(book != NULL && file_identity_check(book, folder, problem), book);
}

static bool write_identity(ledger *book, error *problem)
{
    ledger_identity identity = { .format = LEDGER_FORMAT,
                                 .created_at = clock_wall(),
                                 .place = file_identity_of(book) };
    if (getentropy(&identity.secret_seed, sizeof identity.secret_seed) != 0)
        return FAIL_ERRNO(problem, "cannot get random bytes");
    transaction *open = ledger_begin(book, LEDGER_WRITE, problem);
    if (open == NULL)
        return false;
    ledger_set_identity(open, &identity);
    return ledger_end(open, problem);
}

/* LMDB maps its lock file, so on a full disk a hole in it is fatal. */
static bool allocate_lock_file(const file_path *path, error *problem)
{
    int file = open(path->text, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0)
        return FAIL_ERRNO(problem, "cannot create %s", path->text);
    errno = posix_fallocate(file, 0, LOCK_FILE_BYTES);
    bool done = errno == 0 || FAIL_ERRNO(problem, "cannot create %s", path->text);
    close(file);
    return done;
}

ledger *staging_create(const char *path, error *problem)
{
    ledger *book = open_file(path, MDB_NOLOCK, true, problem);
    return keep_if(book != NULL && write_identity(book, problem), book);
}

/* A file that root has made must not shut out the service's own user. */
static bool inherit_owner(int file, const struct stat *old, error *problem)
{
    return ((geteuid() != 0 || fchown(file, old->st_uid, old->st_gid) == 0) &&
            fchmod(file, old->st_mode & ACCESSPERMS) == 0) ||
           FAIL_ERRNO(problem, "cannot give the new file the old one's owner and mode");
}

/* It gets its name only once it is whole, so a death on the way leaves the folder as it was. `old`
 * is of the file that it goes on from; NULL for a ledger of its own. */
static bool create_file(const char *folder, const struct stat *old, staging_maker *make,
                        void *maker, error *problem)
{
    file_path staging = folder_file(folder, "new.mdb");
    file_path lock = folder_file(folder, "ledger.mdb-lock");
    unlink(staging.text);
    ledger *book = make(maker, staging.text, problem);
    bool done = book != NULL && (old == NULL || inherit_owner(book->file, old, problem));
    if (done) {
        if (old == NULL)
            high_water_mark_clear(folder);
        errno = posix_fallocate(book->file, 0, ROOM_FIRST_BYTES);
        done = (errno == 0 && fsync(book->file) == 0) ||
               FAIL_ERRNO(problem, "cannot allocate %d MB for a ledger", ROOM_FIRST_BYTES >> 20);
    }
    ledger_close(book);
    done = done && allocate_lock_file(&lock, problem) && wal_remove(folder, problem) &&
           (rename(staging.text, folder_file(folder, "ledger.mdb").text) == 0 ||
            FAIL_ERRNO(problem, "cannot name the ledger in %s", folder));
    if (!done)
        unlink(staging.text);
    return done && folder_flush(folder, problem);
}

bool staging_install(const char *folder, staging_maker *make, void *maker, bool *created,
                     error *problem)
{
    *created = false;
    int turn = folder_make(folder, problem) ? wait_for_turn_to_open(folder, problem) : -1;
    if (turn < 0)
        return false;
    bool done = ledger_exists(folder, problem);
    if (!done && problem->kind == ERROR_NOT_FOUND)
        done = *created = create_file(folder, NULL, make, maker, problem);
    close(turn);
    return done;
}

/* Each process that has the ledger open holds a lock on the first byte of LMDB's lock file. */
static bool is_open_nowhere(const char *folder, error *problem)
{
    int file = folder_open_lock(folder, "ledger.mdb-lock", problem);
    if (file < 0)
        return false;
    struct flock holder = { .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = 1 };
    bool is_free =
        (fcntl(file, F_GETLK, &holder) == 0 || FAIL_ERRNO(problem, "cannot test a lock")) &&
        (holder.l_type == F_UNLCK ||
         FAIL(problem, ERROR_CONFLICT, "process %d is reading the ledger: try again when it ends",
              (int)holder.l_pid));
    close(file);
    return is_free;
}

bool staging_replace(const char *folder, staging_maker *make, void *maker, error *problem)
{
    int turn = wait_for_turn_to_open(folder, problem);
    if (turn < 0)
        return false;
    file_path path = folder_file(folder, "ledger.mdb");
    struct stat old;
    bool done = (lstat(path.text, &old) == 0 || FAIL_ERRNO(problem, "%s", path.text)) &&
                ((S_ISREG(old.st_mode) && old.st_nlink == 1) ||
                 FAIL(problem, ERROR_CONFLICT,
                      "%s has another name, under which the old file would remain: remove the link",
                      path.text)) &&
                is_open_nowhere(folder, problem) && create_file(folder, &old, make, maker, problem);
    close(turn);
    return done;
}

static ledger *create_first(void *folder, const char *path, error *problem)
{
    if (!high_water_mark_saw_work(folder))
        return staging_create(path, problem);
    error_set(problem, ERROR_CONFLICT,
              "a ledger in %s has had jobs, and an empty one would pay them again. Put it back, or "
              "use `bursar restore FILE`, or with no backup `bursar init --recover-since TIME`",
              (const char *)folder);
    return NULL;
}

bool ledger_create(const char *folder, bool *created, error *problem)
{
    return staging_install(folder, create_first, (void *)folder, created, problem);
}

void ledger_set_rules(ledger *book, const policies *rules)
{
    book->rules = *rules;
    book->rules_are_logged = false;
}

void ledger_watch_writes(ledger *book, void (*entering)(void *watcher, write_phase phase),
                         void *watcher)
{
    book->entering = entering;
    book->watcher = watcher;
}

void ledger_set_clock(ledger *book, clock_reading (*read)(void *source), void *source)
{
    book->read_clock = read;
    book->clock_source = source;
}

const char *ledger_engine_version(void)
{
    static char text[40];
    int major = 0;
    int minor = 0;
    int patch = 0;
    mdb_version(&major, &minor, &patch);
    snprintf(text, sizeof text, "%d.%d.%d", major, minor, patch);
    return text;
}
