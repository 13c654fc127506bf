/* The inside of the ledger: its tables, and the few things that can be done to them.
 *
 * docs/architecture.md describes what each table holds. Numbers in keys are big-endian, so that
 * keys sort as the numbers do. */
#pragma once

#include <lmdb.h>
#include <msgpack.h>

#include "core/job.h"
#include "store/ledger.h"
#include "store/membership.h"
#include "store/notices.h"
#include "store/record.h"

typedef enum {
    TABLE_META,     /* identity, head, terms, gateways, stray callbacks, revised data */
    TABLE_REQUESTS, /* job -> what it asks for; appended */
    TABLE_STATUSES, /* job -> where it stands */
    TABLE_HISTORY,  /* appended; each entry points to its job's entry before it */
    TABLE_EVENTS,   /* appended */
    TABLE_QUEUE,    /* whatever is due at some time */
    TABLE_LINKS,    /* order keys, refunds, the outbox */
    TABLE_CELLS,    /* sets and counters */
    TABLE_JOURNAL,  /* recent additions to the lookup; appended */
    TABLE_LOOKUP,   /* digests of names -> jobs */
    TABLES
} table;

/* The first byte of a key, in the tables that hold several kinds. Stored: never change one. */
typedef enum {
    TAG_IDENTITY = 'i',
    TAG_HEAD = 'h',
    TAG_TERMS = 't',
    TAG_GATEWAY = 'g',
    TAG_STRAY = 's',
    TAG_REVISION = 'v',
    TAG_AUDIT = 'a',
    TAG_JUMP = 'j',
    TAG_RECONCILIATION = 'n',
    TAG_DIFFERENCES = 'd',
    TAG_SIGHTING = 'k',
    TAG_CALL = 'C',
    TAG_DEADLINE = 'D',
    TAG_DELIVERY = 'E',
    TAG_DELIVERY_LEASE = 'F',
    TAG_ORDER = 'o',
    TAG_REFUND = 'r',
    TAG_OWED = 'w',
    TAG_SET = 'S',
    TAG_STATED = 'M', /* the sets that do not follow from the jobs' records */
    TAG_TOTAL = 'T',
    TAG_CREATED = 'U',
    TAG_OUTBOX = 'V',
} key_tag;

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
    uint64_t events_skipped;    /* by the jumps of restores */
    uint32_t restores;
    blind_spot recovery; /* while one lasts */
    wall_time restored_at;
    membership membership;
} ledger_head;

typedef struct {
    uint32_t format;
    uint64_t secret_seed; /* so that nobody can choose ids whose digests collide */
    wall_time created_at;
    clock_reading copied; /* in a backup or an export, from before it was taken; else zero */
} ledger_identity;

typedef struct cell_cache cell_cache;
typedef struct lookup lookup;

struct transaction {
    ledger *book;
    MDB_txn *handle; /* NULL between transactions */
    MDB_cursor *cursors[TABLES];
    bool writable;
    bool written;
    fault failure; /* the first; of kind FAULT_NONE until then */
    ledger_head head;
    uint64_t progress_before;
    instant now;
    int64_t now_boot_us;
    uint64_t used_bytes; /* with what this transaction has claimed */
    terms_id terms_kept;
    uint64_t rules_digest; /* 0 until it is needed */
};

struct ledger {
    MDB_env *environment;
    MDB_dbi tables[TABLES];
    int file;
    int witness;
    uint64_t page_bytes;
    uint64_t allocated_bytes;
    ledger_identity identity;
    rulebook rules;
    void (*entering)(void *watcher, write_phase phase);
    void *watcher;
    clock_reading (*read_clock)(void *source);
    void *clock_source;
    transaction open;
    msgpack_zone *kept; /* what has been read in this transaction */
    buffer scratch;     /* the record being written */
    cell_cache *cells;
    lookup *lookup;
    held_notices notices;
};

typedef struct {
    size_t length;
    char bytes[200];
} table_key;

void key_start(table_key *key, key_tag tag);
void key_add_byte(table_key *key, unsigned value);
void key_add_number(table_key *key, uint64_t value);
/* With its terminator, so that no text is the beginning of another. */
void key_add_text(table_key *key, const char *text);
/* Makes a key of the number alone. */
void key_of_number(table_key *key, uint64_t value);
span key_span(const table_key *key);
/* The number that lies `back` numbers before the key's last. */
uint64_t key_number_from_end(const table_key *key, size_t back);
bool key_is_after(const table_key *key, const table_key *other);
/* The name that follows the key's tag. */
party_name key_party(const table_key *key);

clock_reading ledger_read_clock(const ledger *book);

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

/* Returns FAULT_NONE, FAULT_NOT_FOUND or FAULT_DAMAGED. Spans last until the transaction ends. */
fault_kind table_read(transaction *open, table which, const table_key *key,
                      const record_schema *schema, void *target);

/* Copies bytes so that they last until the transaction ends. */
span transaction_keep(transaction *open, span bytes);
