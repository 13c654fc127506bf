#include "store/db/tables.h"

#include <string.h>

#include "store/db/failed_commit.h"
#include "store/db/wal.h"

bool transaction_failed(const transaction *open)
{
    return open->failure.kind != ERROR_NONE;
}

bool status_means_damage(int status)
{
    return status == MDB_CORRUPTED || status == MDB_PAGE_NOTFOUND || status == MDB_KEYEXIST ||
           status == MDB_CURSOR_FULL || status == MDB_INCOMPATIBLE || status == MDB_INVALID;
}

void transaction_fail(transaction *open, int status, const char *doing)
{
    bool damage = status_means_damage(status);
    if (!transaction_failed(open))
        error_set(&open->failure, damage ? ERROR_DAMAGED : ERROR_UNAVAILABLE,
                  "cannot %s the ledger: %s", doing, mdb_strerror(status));
}

void transaction_damaged(transaction *open, const char *what)
{
    if (!transaction_failed(open))
        error_set(&open->failure, ERROR_DAMAGED, "the ledger is damaged: %s fails its checksum",
                  what);
}

/* Each table keeps one cursor for the whole transaction. Jobs are mostly handled in the order of
 * their numbers, and a cursor that is on the right page already does not search the tree. */
static MDB_cursor *cursor_of(transaction *open, table which)
{
    if (transaction_failed(open))
        return NULL;
    if (open->cursors[which] == NULL) {
        int status =
            mdb_cursor_open(open->handle, open->book->tables[which], &open->cursors[which]);
        if (status != 0)
            transaction_fail(open, status, "read");
    }
    return open->cursors[which];
}

static MDB_val value_of(span bytes)
{
    return (MDB_val){ .mv_size = bytes.length, .mv_data = (void *)bytes.bytes };
}

static bool move_to(transaction *open, table which, MDB_val *key, MDB_cursor_op how, span *value)
{
    MDB_cursor *cursor = cursor_of(open, which);
    MDB_val found = { 0 };
    int status = cursor != NULL ? mdb_cursor_get(cursor, key, &found, how) : MDB_NOTFOUND;
    if (status != 0 && status != MDB_NOTFOUND)
        transaction_fail(open, status, "read");
    if (value != NULL)
        *value = (span){ found.mv_data, found.mv_size };
    return status == 0;
}

bool table_get(transaction *open, table which, const table_key *key, span *value)
{
    MDB_val wanted = value_of(key_span(key));
    return move_to(open, which, &wanted, MDB_SET, value);
}

bool table_seek(transaction *open, table which, table_key *key, size_t prefix, span *value)
{
    MDB_val found = value_of(key_span(key));
    if (!move_to(open, which, &found, MDB_SET_RANGE, value) || found.mv_size < prefix ||
        memcmp(found.mv_data, key->bytes, prefix) != 0)
        return false;
    if (found.mv_size >= sizeof key->bytes) {
        transaction_fail(open, MDB_CORRUPTED, "read");
        return false;
    }
    key->length = found.mv_size;
    memmove(key->bytes, found.mv_data, found.mv_size);
    return true;
}

bool table_seek_after(transaction *open, table which, table_key *key, size_t prefix, span *value)
{
    key_add_byte(key, 0);
    return table_seek(open, which, key, prefix, value);
}

bool table_walk(transaction *open, table which, table_key *key, span *value)
{
    table_key before = *key;
    if (!table_seek_after(open, which, key, 0, value))
        return false;
    /* A damaged page could lead round in a circle. */
    if (!key_is_after(key, &before))
        transaction_fail(open, MDB_CORRUPTED, "read");
    return !transaction_failed(open);
}

uint64_t table_count(transaction *open, table which)
{
    MDB_stat tree = { 0 };
    int status = mdb_stat(open->handle, open->book->tables[which], &tree);
    if (status != 0)
        transaction_fail(open, status, "read");
    return tree.ms_entries;
}

void table_apply(transaction *open, table_change kind, table which, const table_key *key,
                 span value)
{
    if (open->may_follow_failure)
        failed_commit_undo(open);
    MDB_cursor *cursor = cursor_of(open, which);
    if (cursor == NULL || (kind == CHANGE_DELETE && !table_get(open, which, key, NULL)))
        return;
    INVARIANT(open->writable, "only a write transaction writes");
    open->written = true;
    if (open->is_logged)
        open->is_logged = wal_add_change(open->book->log, kind, which, key, value);
    MDB_val name = value_of(key_span(key));
    MDB_val content = value_of(value.length > 0 ? value : SPAN_LITERAL(""));
    int status = kind == CHANGE_DELETE ? mdb_cursor_del(cursor, 0)
                                       : mdb_cursor_put(cursor, &name, &content,
                                                        kind == CHANGE_APPEND ? MDB_APPEND : 0);
    if (status != 0)
        transaction_fail(open, status, "write to");
}

void table_put(transaction *open, table which, const table_key *key, span value)
{
    table_apply(open, CHANGE_PUT, which, key, value);
}

void table_append(transaction *open, table which, const table_key *key, span value)
{
    table_apply(open, CHANGE_APPEND, which, key, value);
}

void table_delete(transaction *open, table which, const table_key *key)
{
    table_apply(open, CHANGE_DELETE, which, key, (span){ 0 });
}

span table_encode(transaction *open, const record_schema *schema, const table_key *key,
                  const void *source)
{
    buffer *scratch = &open->book->scratch;
    buffer_cut(scratch, 0);
    record_encode(schema, key_span(key), source, scratch);
    return buffer_span(scratch);
}

void table_write(transaction *open, table which, const table_key *key, const record_schema *schema,
                 const void *source)
{
    table_put(open, which, key, table_encode(open, schema, key, source));
}

span transaction_keep(transaction *open, span bytes)
{
    if (bytes.length == 0)
        return (span){ 0 };
    char *copy = must_have(msgpack_zone_malloc_no_align(open->book->kept, bytes.length));
    return (span){ memcpy(copy, bytes.bytes, bytes.length), bytes.length };
}

error_kind table_read(transaction *open, table which, const table_key *key,
                      const record_schema *schema, void *target)
{
    span record;
    if (!table_get(open, which, key, &record))
        return ERROR_NOT_FOUND;
    /* A later write may move the page that the record's spans would point into. */
    if (open->writable && schema->borrows && record.length <= RECORD_MOST_BYTES)
        record = transaction_keep(open, record);
    return record_decode(schema, key_span(key), record, target) ? ERROR_NONE : ERROR_DAMAGED;
}
