/* Verifying a ledger: every checksum, and every index and counter against the records.
 *
 * It reads one snapshot, holds up no writer, and needs no more memory for a larger ledger. LMDB
 * trusts its own pages, so a damaged one can crash it: call it in a process that can be lost. */
#pragma once

#include "store/ledger.h"

enum { DAMAGE_MOST_LISTED = 100 };

/* What was found, as sentences. Starts as { 0 }. */
typedef struct {
    uint64_t count;
    char sentences[DAMAGE_MOST_LISTED][256]; /* one for each of the first */
} damage_list;

void damage_add(damage_list *list, const char *pattern, ...) PRINTF_LIKE(2, 3);
/* Adds one if the two counts differ. */
void damage_check_count(damage_list *list, const char *what, uint64_t present, uint64_t wanted);

/* Holds no pointers. */
typedef struct {
    uint64_t records;
    uint64_t jobs;
    uint64_t history_entries;
    uint64_t events;
    wall_time taken_at; /* of a backup or an export; else 0 */
    damage_list damage;
    damage_list set_aside; /* jobs that the ledger has found damaged, and will not send */
    bool records_lost;     /* not all of the damage is in what an import makes anew */
} verification;

/* Returns whether the error is damage, and so has been added as a finding. */
bool verification_take_error(verification *found, const error *problem);

static inline bool verification_is_clean(const verification *found)
{
    return found->damage.count == 0 && found->set_aside.count == 0;
}

/* These add to `found`. They fail only if the ledger could not be read for another cause. */
bool verify_ledger(ledger *book, verification *found, error *problem);
bool verify_backup(const char *path, verification *found, error *problem);

/* The part that an export needs, within its own transaction. */
void verify_records(transaction *open, verification *found);
/* The rest: every index and counter against the records, which must be sound. */
void verify_indexes(transaction *open, damage_list *found);
