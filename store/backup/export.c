/* Two threads take the records a chunk at a time, make their lines, and write those in turn. One of
 * them first verifies the same snapshot, and the last line waits for its verdict. */
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "base/array.h"
#include "base/background.h"
#include "store/backup/copies.h"
#include "store/db/blocks.h"
#include "store/db/schemas.h"

enum { CHUNK_BYTES = 128 * 1024, CHUNK_RECORDS = 1024 };

static const char opening[] = "{\"record\":\"" EXPORT_FIRST_RECORD "\"";

typedef struct {
    const record_kind *kind;
    table_key key;
    size_t length;
    record_sum sum;
} chunk_entry;

typedef struct {
    uint64_t number;
    ARRAY(chunk_entry) entries;
    buffer records; /* one after another */
    buffer lines;
} chunk;

typedef struct {
    clock_reading taken;
    atomic_bool is_abandoned; /* after damage, or a write that failed */

    pthread_mutex_t reading; /* guards these */
    transaction *open;
    table which;
    table_key last_key;
    uint64_t chunks_read;

    pthread_mutex_t writing; /* and these */
    pthread_cond_t has_written;
    uint64_t chunks_written;
    FILE *out;
    int write_errno;
    bool met_damage;
    export_sum sum;
} exporter;

static span record_to_export(const exporter *work, const record_kind *kind, span stored)
{
    transaction *open = work->open;
    const table_key *key = &work->last_key;
    if (kind->form == FORM_BLOCK)
        return table_encode(open, kind->schema, key, block_read(open, key));
    if (kind->schema != &identity_schema)
        return stored;
    ledger_identity identity = open->book->identity;
    identity.copied = work->taken;
    return table_encode(open, kind->schema, key, &identity);
}

static void read_record(exporter *work, chunk *into)
{
    span stored;
    if (!table_walk(work->open, work->which, &work->last_key, &stored)) {
        work->which++;
        work->last_key.length = 0;
        return;
    }
    const record_kind *kind = catalogue_kind_of(work->which, &work->last_key);
    if (kind != NULL && kind->schema == NULL)
        return;
    if (kind == NULL || stored.length > RECORD_MOST_BYTES) {
        transaction_damaged(work->open, "a record");
        return;
    }
    span record = record_to_export(work, kind, stored);
    buffer_add_span(&into->records, record);
    ARRAY_ADD(&into->entries,
              (chunk_entry){ .kind = kind, .key = work->last_key, .length = record.length });
}

/* False if there is no more to do. */
static bool read_chunk(exporter *work, chunk *next)
{
    next->entries.count = 0;
    buffer_cut(&next->records, 0);
    pthread_mutex_lock(&work->reading);
    while (work->which < TABLES && next->entries.count < CHUNK_RECORDS &&
           next->records.length < CHUNK_BYTES && !atomic_load(&work->is_abandoned))
        read_record(work, next);
    next->number = work->chunks_read;
    work->chunks_read += next->entries.count > 0;
    pthread_mutex_unlock(&work->reading);
    return next->entries.count > 0;
}

/* False if a record is damaged. */
static bool make_lines(chunk *own)
{
    const char *record = buffer_text(&own->records);
    buffer_cut(&own->lines, 0);
    for (size_t i = 0; i < own->entries.count; i++) {
        chunk_entry *entry = &own->entries.items[i];
        if (!record_line_write(entry->kind, &entry->key, (span){ record, entry->length },
                               &own->lines, &entry->sum))
            return false;
        record += entry->length;
    }
    return true;
}

static void write_in_turn(exporter *work, const chunk *own, bool is_sound)
{
    pthread_mutex_lock(&work->writing);
    while (work->chunks_written != own->number)
        pthread_cond_wait(&work->has_written, &work->writing);
    work->met_damage |= !is_sound;
    if (!work->met_damage && work->write_errno == 0 &&
        fwrite(buffer_text(&own->lines), 1, own->lines.length, work->out) != own->lines.length)
        work->write_errno = errno;
    for (size_t i = 0; i < own->entries.count; i++) {
        const chunk_entry *entry = &own->entries.items[i];
        export_sum_add(&work->sum, entry->kind, &entry->key, entry->sum);
    }
    if (work->met_damage || work->write_errno != 0)
        atomic_store(&work->is_abandoned, true);
    work->chunks_written++;
    pthread_cond_signal(&work->has_written);
    pthread_mutex_unlock(&work->writing);
}

static void *export_chunks(void *shared)
{
    chunk own = { .number = 0 };
    while (read_chunk(shared, &own))
        write_in_turn(shared, &own, make_lines(&own));
    ARRAY_FREE(&own.entries);
    buffer_free(&own.records);
    buffer_free(&own.lines);
    return NULL;
}

/* Returns whether every record is sound and has been written. */
static bool export_records(exporter *work, transaction *verifying, verification *found)
{
    background_work helper = { 0 };
    background_begin(&helper, export_chunks, work);
    verify_records(verifying, found);
    if (found->records_lost || transaction_failed(verifying))
        atomic_store(&work->is_abandoned, true);
    export_chunks(work);
    background_wait(&helper);
    if (work->met_damage)
        transaction_damaged(work->open, "a record");
    return !atomic_load(&work->is_abandoned) && !transaction_failed(work->open);
}

bool export_write(ledger *book, FILE *out, verification *found, error *problem)
{
    /* The clock is read before the snapshot, so that no send that it lacks is older. */
    exporter work = { .taken = ledger_read_clock(book),
                      .reading = PTHREAD_MUTEX_INITIALIZER,
                      .writing = PTHREAD_MUTEX_INITIALIZER,
                      .has_written = PTHREAD_COND_INITIALIZER,
                      .out = out };
    transaction *pair[2];
    if (!ledger_begin_pair(book, pair, problem))
        return false;
    work.open = pair[0];
    fprintf(out, "%s,\"version\":%d,\"taken_at\":\"%s\"}\n", opening, EXPORT_VERSION,
            wall_time_format(work.taken.wall).text);
    if (export_records(&work, pair[1], found) && ferror(out) == 0)
        fprintf(out,
                "{\"record\":\"" EXPORT_LAST_RECORD "\",\"records\":%" PRIu64
                ",\"checksum\":\"%016" PRIx64 "\"}\n",
                work.sum.records, work.sum.checksum);
    found->taken_at = work.taken.wall;
    errno = work.write_errno;
    bool written =
        (fflush(out) == 0 && ferror(out) == 0) || FAIL_ERRNO(problem, "cannot write the export");
    bool ended = ledger_end_pair(pair, problem);
    if (found->records_lost)
        return FAIL(problem, ERROR_DAMAGED,
                    "the ledger has damaged records, so an export would lose them");
    return ended && written;
}

bool export_recognise(const char *path)
{
    char beginning[sizeof opening] = "";
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return false;
    (void)!fread(beginning, 1, sizeof opening - 1, file);
    (void)fclose(file);
    return strcmp(beginning, opening) == 0;
}
