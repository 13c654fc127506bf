#include "store/db/wal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/scan.h"
#include "store/db/folder.h"

enum {
    /* Each record has blocks of its own, so a torn write cannot reach the one before it. */
    BLOCK_BYTES = 4096,
    /* The file grows to this by use. From then on a flush has no size or allocation to record. */
    MOST_BYTES = 2 << 20,
};

static const char file_name[] = "ledger.mdb-wal";

typedef struct {
    uint64_t checksum; /* of the rest of the record */
    uint64_t base;
    uint64_t progress;
    uint64_t length; /* with this header, and without the padding */
} record_header;

/* Its key and its value follow it. */
typedef struct {
    uint8_t kind;
    uint8_t table;
    uint16_t key_length;
    uint32_t value_length;
} change_header;

/* Where a record belongs. */
typedef struct {
    uint64_t base;
    uint64_t seed;
    uint64_t offset;
} position;

struct wal {
    int file;
    char *folder;
    bool name_is_durable;
    bool is_locked;
    /* Our last, or 0 if that failed. It can then yet be seen in memory, and records that built on
     * it would overwrite those of the commit that the disk has. */
    uint64_t own_commit;
    position next; /* its offset is 0 unless we have appended since the last commit */
    buffer record;
};

wal *wal_open(const char *folder, error *problem)
{
    int file = folder_open_lock(folder, file_name, problem);
    if (file < 0)
        return NULL;
    wal *log = must_have(malloc(sizeof *log));
    *log = (wal){ .file = file, .folder = must_have(strdup(folder)) };
    return log;
}

void wal_close(wal *log)
{
    if (log == NULL)
        return;
    close(log->file);
    free(log->folder);
    buffer_free(&log->record);
    free(log);
}

bool wal_remove(const char *folder, error *problem)
{
    file_path path = folder_file(folder, file_name);
    return unlink(path.text) == 0 || errno == ENOENT ||
           FAIL_ERRNO(problem, "cannot remove %s", path.text);
}

bool wal_read_base(const wal *log, uint64_t *base, error *problem)
{
    record_header first = { 0 };
    ssize_t length = pread(log->file, &first, sizeof first, 0);
    *base = first.base;
    return length >= 0 || FAIL_ERRNO(problem, "cannot read %s", file_name);
}

/* A POSIX lock ends with its process, and is not inherited. */
static bool set_lock(wal *log, short type)
{
    bool done =
        fcntl(log->file, F_SETLK, &(struct flock){ .l_type = type, .l_whence = SEEK_SET }) == 0;
    log->is_locked = done && type != F_UNLCK;
    return done;
}

bool wal_has_writer(const wal *log)
{
    struct flock holder = { .l_type = F_WRLCK, .l_whence = SEEK_SET };
    return fcntl(log->file, F_GETLK, &holder) == 0 && holder.l_type != F_UNLCK;
}

static uint64_t base_of(const transaction *open)
{
    return mdb_txn_id(open->handle) - (open->holds_lock ? 1 : 0);
}

/* The seed is secret, so no job's data can pass for a record. */
static position first_position(transaction *open)
{
    table_key key = key_tagged(TAG_HEAD);
    span head = { 0 };
    (void)table_get(open, TABLE_META, &key, &head);
    uint64_t base = base_of(open);
    uint64_t seed = open->book->identity.secret_seed + base;
    return (position){ base, XXH3_64bits_withSeed(head.bytes, head.length, seed), 0 };
}

static uint64_t checksum_of(span record, position place)
{
    span covered = span_after(record, sizeof(uint64_t));
    return XXH3_64bits_withSeed(covered.bytes, covered.length, place.seed + place.offset);
}

static uint64_t padded(uint64_t length)
{
    return (length + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

/* False at the file's end. An error must not pass for that, so it makes the transaction fail. */
static bool read_bytes(transaction *open, void *bytes, size_t length, uint64_t offset)
{
    for (size_t done = 0; done < length;) {
        ssize_t got = pread(open->book->log->file, (char *)bytes + done, length - done,
                            (off_t)(offset + done));
        if (got < 0)
            transaction_fail(open, errno, "read the write-ahead log of");
        if (got <= 0)
            return false;
        done += (size_t)got;
    }
    return true;
}

/* Reads the record at `place`, and moves past it. False if what is there is torn or void. */
static bool read_record(transaction *open, position *place, record_header *header, span *changes)
{
    if (!read_bytes(open, header, sizeof *header, place->offset) || header->base != place->base ||
        header->length < sizeof *header || header->length > MOST_BYTES)
        return false;
    buffer *room = &open->book->log->record;
    buffer_cut(room, 0);
    char *bytes = buffer_reserve(room, header->length);
    span record = { bytes, header->length };
    if (!read_bytes(open, bytes, record.length, place->offset) ||
        checksum_of(record, *place) != header->checksum)
        return false;
    *changes = span_after(record, sizeof *header);
    place->offset += padded(header->length);
    return true;
}

static bool apply_change(transaction *open, span *rest)
{
    change_header change;
    if (rest->length < sizeof change)
        return false;
    memcpy(&change, rest->bytes, sizeof change);
    table_key key = { .length = change.key_length };
    size_t length = sizeof change + key.length + change.value_length;
    if (length > rest->length || key.length > sizeof key.bytes || change.table >= TABLES ||
        change.kind >= TABLE_CHANGES)
        return false;
    memcpy(key.bytes, rest->bytes + sizeof change, key.length);
    table_apply(open, change.kind, change.table, &key,
                (span){ rest->bytes + sizeof change + key.length, change.value_length });
    *rest = span_after(*rest, length);
    return true;
}

static void apply_changes(transaction *open, span changes)
{
    while (changes.length > 0 && !transaction_failed(open))
        if (!apply_change(open, &changes))
            transaction_damaged(open, "the write-ahead log");
}

/* False if the file has been deleted or replaced since we opened it. */
static bool has_name(const wal *log)
{
    struct stat own;
    struct stat named;
    return fstat(log->file, &own) == 0 &&
           stat(folder_file(log->folder, file_name).text, &named) == 0 &&
           own.st_dev == named.st_dev && own.st_ino == named.st_ino;
}

/* Another process may have logged into the file that has the name now. */
static void reopen(transaction *open)
{
    wal *log = open->book->log;
    int file = folder_open_lock(log->folder, file_name, &open->failure);
    if (file < 0)
        return;
    close(log->file);
    log->file = file;
    log->name_is_durable = false;
}

bool wal_replay(transaction *open)
{
    record_header header;
    if (!transaction_failed(open) && !has_name(open->book->log))
        reopen(open);
    /* All that most transactions pay. */
    if (!read_bytes(open, &header, sizeof header, 0) || header.base != base_of(open))
        return false;
    position place = first_position(open);
    for (span changes; !transaction_failed(open) && read_record(open, &place, &header, &changes);)
        apply_changes(open, changes);
    /* So that a reader waits for us within its limit, and not for the write lock without one. */
    if (place.offset > 0)
        (void)set_lock(open->book->log, F_WRLCK);
    return place.offset > 0;
}

bool wal_replay_into(transaction *source, ledger *copy, error *problem)
{
    position place = first_position(source);
    record_header header;
    for (span changes; read_record(source, &place, &header, &changes);) {
        transaction *open = ledger_begin(copy, LEDGER_WRITE, problem);
        if (open == NULL)
            return false;
        apply_changes(open, changes);
        /* As after any replay, so that the record's head is kept. */
        open->follows_log = true;
        open->written = false;
        if (!ledger_end(open, problem))
            return false;
    }
    return true;
}

uint64_t wal_progress(transaction *open)
{
    uint64_t progress = 0;
    position place = first_position(open);
    record_header header;
    for (span changes; read_record(open, &place, &header, &changes);)
        progress = header.progress;
    return progress;
}

bool wal_begin_record(transaction *open)
{
    wal *log = open->book->log;
    if (log->next.offset == 0)
        log->next = first_position(open);
    buffer_cut(&log->record, 0);
    buffer_add(&log->record, &(record_header){ 0 }, sizeof(record_header));
    return log->own_commit != 0;
}

bool wal_add_change(wal *log, table_change kind, table which, const table_key *key, span value)
{
    change_header change = { (uint8_t)kind, (uint8_t)which, (uint16_t)key->length,
                             (uint32_t)value.length };
    if (log->next.offset + log->record.length + sizeof change + key->length + value.length >
        MOST_BYTES)
        return false;
    buffer_add(&log->record, &change, sizeof change);
    buffer_add_span(&log->record, key_span(key));
    buffer_add_span(&log->record, value);
    return true;
}

/* That it has one at all was seen to as this transaction began. */
static bool has_durable_name(wal *log)
{
    if (!log->name_is_durable)
        log->name_is_durable = folder_flush(log->folder, &(error){ 0 });
    return log->name_is_durable;
}

/* The base may be the commit of a process that died before its meta page was flushed. After a power
 * cut our records would then be void. */
static bool prepare_first_record(const ledger *book)
{
    wal *log = book->log;
    return has_durable_name(log) &&
           (log->next.base == log->own_commit || fdatasync(book->file) == 0) &&
           set_lock(log, F_WRLCK);
}

bool wal_append(transaction *open, uint64_t progress)
{
    wal *log = open->book->log;
    if (log->next.offset == 0 && !prepare_first_record(open->book))
        return false;
    buffer *record = &log->record;
    record_header header = { 0, log->next.base, progress, record->length };
    memcpy(record->bytes, &header, sizeof header);
    header.checksum = checksum_of(buffer_span(record), log->next);
    memcpy(record->bytes, &header, sizeof header);
    size_t length = padded(record->length);
    memset(buffer_reserve(record, length - record->length), 0, length - record->length);
    off_t offset = (off_t)log->next.offset;
    log->next.offset += length;
    return pwrite(log->file, record->bytes, length, offset) == (ssize_t)length &&
           fdatasync(log->file) == 0;
}

void wal_note_end(wal *log, uint64_t committed)
{
    if (log->is_locked)
        (void)set_lock(log, F_UNLCK);
    log->next.offset = 0;
    log->own_commit = committed;
}
