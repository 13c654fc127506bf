/* A second story for each seed: one installation that loses its ledger again and again.
 *
 * A restored ledger has other job and event numbers, so the main story's watch cannot follow it.
 * This one knows jobs by their ids alone, and has a plainer gateway. It shares the world's dice,
 * clocks and settings. */
#pragma once

#include "store/retention.h"
#include "tests/sim/world.h"

enum { LIVES_MOST_JOBS = 60 };

/* What a gateway has under one key, within one window. */
typedef struct {
    job_id job;
    idempotency_key key;
    money amount;
    true_time seen_at;
    verdict outcome; /* VERDICT_PREPARED until it is sent */
} booking;

typedef struct {
    job leased;
    true_time arrives;
} late_request;

typedef struct {
    job_request asked;
    bool is_dropped;   /* it was refused, and its client has given up */
    bool was_moved_on; /* by a person, which a restore may forget */
    bool gave_up_a_key;
} client_job;

typedef struct {
    world *sim;
    transaction *open;
    buffer bookings;  /* booking; a gateway id is its index */
    buffer late;      /* late_request */
    buffer in_flight; /* job, as leased */
    client_job jobs[LIVES_MOST_JOBS];
    uint32_t job_count;
    bool has_backup;
    bool is_export;
    bool is_resumed;
    duration keep;
    pruning retention;
    bool restored_by_a_wrong_clock;
    event_number highest_event; /* that any reader has seen */
} lives;

/* lives.c */
void lives_run(world *sim);
/* Opens a new, empty ledger. */
void lives_begin(world *sim);
void lives_lease_all(lives *story);
void lives_take_backup(lives *story);
/* From the last backup, or with none as a recovery since `began`. */
void lives_restore(lives *story, wall_time began);
void lives_end(lives *story);

/* tenures.c */
void tenures_run(world *sim);

/* lives_gateway.c */
/* Makes the calls that were leased, and reports on most. */
void lives_make_calls(lives *story);
const booking *lives_payment_of(const lives *story, const job_id *id, gateway_id *named);
bool lives_is_on_its_way(const lives *story, const job_id *id);

/* lives_people.c */
/* Adds one to the story, unless that is full. */
bool lives_invent_job(lives *story);
void lives_submit_new(lives *story);
void lives_submit_all_again(lives *story);
/* In the `calm` there are no more restores, and all that is in review is resolved. */
void lives_operate(lives *story, bool calm);
