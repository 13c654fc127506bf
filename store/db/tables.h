/* The inside of the ledger: its tables, and the few things that can be done to them.
 *
 * docs/reference/ledger.md describes what each table holds. */
#pragma once

#include <lmdb.h>
#include <msgpack.h>

#include "core/batch.h"
#include "core/rehearsal.h"
#include "core/statement.h"
#include "core/timekeeping.h"
#include "store/db/notices.h"
#include "store/db/record.h"
#include "store/db/table_keys.h"
#include "store/ledger.h"
#include "store/rows/membership.h"

typedef enum {
    TABLE_META,     /* identity, head, pinned settings, gateways, stray callbacks, revised data */
    TABLE_REQUESTS, /* job -> what it asks for; appended */
    TABLE_STATUSES, /* job -> where it stands */
    TABLE_HISTORY,  /* appended; each entry points to its job's entry before it */
    TABLE_EVENTS,   /* appended */
    TABLE_QUEUE,    /* whatever is due at some time */
    TABLE_LINKS,    /* order keys, refunds, the outbox */
    TABLE_BLOCKS,   /* sets and counters */
    TABLE_JOURNAL,  /* recent additions to the lookup; appended */
    TABLE_LOOKUP,   /* digests of names -> jobs */
    TABLES
} table;

/* The counters that every write may move, and the clock. */
typedef struct {
    job_number last_job;
    history_number last_history;
    event_number last_event;
    fence last_fence;
    uint64_t last_ticket;
    uint64_t leases;
    uint64_t damaged_jobs;
    uint64_t last_journal;
    uint64_t lookup_entries;
    uint64_t lookup_swept;
    char boot_id[BOOT_ID_BYTES];
    int64_t steady_offset_ms; /* steady time less the time since boot */
    steady_time boot_began;
    steady_time last_write;
    uint64_t journal_dropped; /* the last of its records that the sweep has done with */
    uint64_t last_audit;
    event_number events_pruned; /* this one and all before it */
    uint64_t events_skipped;    /* by the jumps of restores and takeovers */
    uint32_t restores;
    recovery_gap recovery; /* while one lasts; every new job is given it */
    wall_time restored_at;
    membership membership;
    wall_time last_write_wall;
    bool last_write_synchronised;
    /* A statement or an adoption has brought a key that belonged to no job, but may come to. */
    bool has_unknown_key;
    bool has_unknown_derived_key;
    job_number forgetting; /* it and the jobs before it have yet to take in the recovery */
    job_id failed_spot_check;
    uint64_t settings_entries;
    timekeeping time;
    job_number last_job_of_format_1; /* it and those before it were stored by version 0.1.0 */
    ledger_use use;
    uint64_t early_returns; /* those that wait for a job to get their payment's id */
    uint64_t last_batch;
    uint64_t batch_stops;
    job_number last_counted; /* in the report, of the jobs of format 1 */
    uint64_t report_sum;     /* a checksum of all the report's counters */
    uint64_t counted_rows;
    uint64_t invalid_rows; /* of a table, that it has announced */
    uint64_t last_difference;
    uint64_t open_differences;
} ledger_head;

typedef struct {
    uint32_t format;
    uint64_t secret_seed; /* so that nobody can choose ids whose digests collide */
    wall_time created_at;
    clock_reading copied; /* in a backup or an export, from before it was taken; else zero */
    uint64_t place;       /* file_identity_of its own file; 0 in format 1 */
    wall_time moved_at;   /* while it is closed for a move */
} ledger_identity;

typedef struct block_cache block_cache;
typedef struct lookup lookup;
typedef struct wal wal;

struct transaction {
    ledger *book;
    MDB_txn *handle; /* NULL between transactions */
    MDB_cursor *cursors[TABLES];
    bool holds_lock;
    bool writable;
    bool written;
    bool may_follow_failure; /* until failed_commit_undo has looked */
    bool follows_log; /* it has the changes of the write-ahead log, which await their commit */
    bool is_logged;   /* its own changes go into a record of that log */
    error failure;    /* the first; of kind ERROR_NONE until then */
    ledger_head head;
    uint64_t progress_before;
    instant now;
    int64_t now_boot_us;
    uint64_t used_bytes; /* with what this transaction has claimed */
    pinned_id pinned_kept;
    uint64_t rules_digest;       /* 0 until it is needed */
    uint32_t owed_no_spot_check; /* a bit for each configured gateway that is known not to be */
    struct {
        endpoint_name gateway;
        statement_scope scope;
        wall_time from;
        statement_reach found;
    } reach; /* the last result of reconciliations_reach */
    struct {
        label batch;
        part_number part;
        batch_state state;
    } gate; /* the last result of batches_gate */
};

struct ledger {
    MDB_env *environment;
    MDB_dbi tables[TABLES];
    int file;
    int high_water_mark;
    int commit_number; /* the file of failed_commit.h; -1 in a staging file */
    int namespace_lock;
    uint64_t page_bytes;
    uint64_t allocated_bytes;
    ledger_identity identity;
    policies rules;
    bool rules_are_logged;
    /* Begins each write, unless NULL. */
    void (*upgrade)(transaction *open);
    void (*entering)(void *watcher, write_phase phase);
    void *watcher;
    clock_reading (*read_clock)(void *source);
    void *clock_source;
    transaction open;
    msgpack_zone *kept; /* what has been read in this transaction */
    buffer scratch;     /* the record being written */
    block_cache *blocks;
    lookup *lookup;
    held_notices notices;
    wal *log; /* NULL in a staging file */
    /* LMDB's transaction, while it is kept open between two of ours. */
    struct {
        MDB_txn *handle;
        uint64_t used_bytes;
        bool is_marked; /* the high-water mark on the disk is ahead of the last commit */
    } deferred;
};

clock_reading ledger_read_clock(const ledger *book);

/* Returns once a snapshot would have all that has been acknowledged. It waits some seconds for a
 * live writer to commit the write-ahead log, and takes the write lock only to commit the log of one
 * that has not.
 */
bool ledger_catch_up(ledger *book, error *problem);
/* The number of the commit that a snapshot would be of; 0 if none can be taken. */
uint64_t ledger_last_commit(const ledger *book);

/* Of what LMDB returns. */
bool status_means_damage(int status);

/* Each makes the transaction fail, unless it has failed already. */
void transaction_fail(transaction *open, int status, const char *doing);
void transaction_damaged(transaction *open, const char *what);
bool transaction_failed(const transaction *open);

/* A value lasts only until the next write to its table. */
bool table_get(transaction *open, table which, const table_key *key, span *value);
void table_put(transaction *open, table which, const table_key *key, span value);
/* For a key that is after all others. It fills pages to the brim. */
void table_append(transaction *open, table which, const table_key *key, span value);
void table_delete(transaction *open, table which, const table_key *key);

/* Any of those three. Stored in the write-ahead log: never change one. */
typedef enum { CHANGE_PUT, CHANGE_APPEND, CHANGE_DELETE, TABLE_CHANGES } table_change;
void table_apply(transaction *open, table_change kind, table which, const table_key *key,
                 span value);

/* Moves `key` to the first key that is not before it, if that shares its first `prefix` bytes.
 * `value` may be NULL. */
bool table_seek(transaction *open, table which, table_key *key, size_t prefix, span *value);
/* The same for the first key after it. */
bool table_seek_after(transaction *open, table which, table_key *key, size_t prefix, span *value);

/* Moves `key`, which begins empty, to the table's next record. */
bool table_walk(transaction *open, table which, table_key *key, span *value);
/* How many records LMDB says that the table has. */
uint64_t table_count(transaction *open, table which);
const char *table_name(table which);

/* Encodes a record, which lasts until the next is encoded. */
span table_encode(transaction *open, const record_schema *schema, const table_key *key,
                  const void *source);
void table_write(transaction *open, table which, const table_key *key, const record_schema *schema,
                 const void *source);

/* Returns ERROR_NONE, ERROR_NOT_FOUND or ERROR_DAMAGED. Spans last until the transaction ends. */
error_kind table_read(transaction *open, table which, const table_key *key,
                      const record_schema *schema, void *target);

/* Copies bytes so that they last until the transaction ends. */
span transaction_keep(transaction *open, span bytes);

void ledger_set_identity(transaction *open, const ledger_identity *identity);
