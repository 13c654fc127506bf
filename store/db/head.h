/* The two records that are about the ledger as a whole. */
#pragma once

#include "core/job.h"
#include "core/rehearsal.h"
#include "core/timekeeping.h"
#include "store/ledger.h"
#include "store/postgres/membership.h"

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
    recovery_gap recovery; /* while one lasts */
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
    ledger_use use;
} ledger_head;

typedef struct {
    uint32_t format;
    uint64_t secret_seed; /* so that nobody can choose ids whose digests collide */
    wall_time created_at;
    clock_reading copied; /* in a backup or an export, from before it was taken; else zero */
    uint64_t place;       /* file_identity_of its own file; 0 in format 1 */
    wall_time moved_at;   /* while it is closed for a move */
} ledger_identity;
