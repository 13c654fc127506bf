/* A second story for each seed: one installation that loses its ledger again and again.
 *
 * A restored ledger has other job and event numbers, so the main story's watch cannot follow it.
 * This one knows jobs by their ids alone, and has a plainer gateway. It shares the world's dice,
 * clocks and settings. */
#pragma once

#include "store/jobs/retention.h"
#include "tests/sim/world.h"

enum { LIVES_MOST_JOBS = 80 };

/* What a gateway has under one key, within one window. */
typedef struct {
    job_request asked; /* without its data */
    idempotency_key key;
    true_time seen_at;
    verdict outcome; /* VERDICT_PREPARED until it is sent */
    bool is_forgotten;
} booking;

typedef struct {
    job leased;
    true_time arrives;
} late_request;

typedef struct {
    job_request asked;
    bool is_dropped;   /* it was refused or lost, and its client has given up */
    uint32_t declines; /* how many more of its sends will be declined */
} client_job;

typedef struct {
    job_id id;
    fact ruling;
} kept_verdict;

typedef enum { COPY_NONE, COPY_BACKUP, COPY_EXPORT, COPY_SNAPSHOT } copy_kind;

typedef struct {
    world *sim;
    transaction *open;
    buffer bookings;  /* booking; a gateway id is its index */
    buffer late;      /* late_request */
    buffer in_flight; /* job, as leased */
    client_job jobs[LIVES_MOST_JOBS];
    uint32_t job_count;
    buffer verdicts;     /* kept_verdict: all that the operator has decided */
    bool hides_declines; /* from queries */
    bool marks_replays;
    bool omits_keys; /* from statements */
    copy_kind copy;
    buffer snapshot;
    bool has_other_prefix;
    bool was_lost;
    bool awaits_alarm; /* the ledger has been rolled back, and must notice */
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
void lives_end(lives *story);

/* lives_copies.c */
void lives_take_backup(lives *story);
void lives_take_snapshot(lives *story);
/* From the last backup, or with none as a recovery since `began`. */
void lives_restore(lives *story, wall_time began);
/* Puts the last copy of any kind in the ledger's place, and opens it. */
void lives_lose_the_ledger(lives *story, wall_time began);

/* lives_statements.c */
/* Applies each gateway's statement of all time, and adopts some of the refunds that were lost. */
void lives_reconcile(lives *story);
/* In a ledger that is new and knows of no loss: no job whose key is on a statement is sent. */
void lives_begin_again_from_statements(lives *story);

/* tenures.c */
void tenures_run(world *sim);

/* lives_gateway.c */
/* Makes the calls that were leased, and reports on most. */
void lives_make_calls(lives *story);
const booking *lives_payment_of(const lives *story, const job_id *id, gateway_id *named);
/* NULL past the last. */
booking *lives_booking_at(const lives *story, size_t index);
gateway_id lives_id_of(const lives *story, const booking *entry);
/* Whether a send of the job, or of a refund of the job, has yet to arrive. */
bool lives_is_on_its_way(const lives *story, const job_id *id);
bool lives_any_is_on_its_way(const lives *story);

/* lives_people.c */
/* Adds one to the story, unless that is full. */
bool lives_invent_job(lives *story);
void lives_submit_new(lives *story);
client_job *lives_client_job(lives *story, const job_id *id);
void lives_submit_all_again(lives *story);
/* In the `calm` there are no more restores, and all that is in review is resolved. */
void lives_operate(lives *story, bool calm);
