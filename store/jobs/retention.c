#include "store/jobs/retention.h"

#include "store/db/blocks.h"
#include "store/jobs/indexes.h"
#include "store/jobs/job_records.h"
#include "store/jobs/jobs.h"
#include "store/outbox/announce.h"

enum {
    /* For each of jobs and events. With the pause, payments have the ledger most of the time. */
    STEP_RECORDS = 1024,
    STEP_PAUSE_US = 10000,
};

static void look_again_in(pruning *progress, int64_t wait_ms)
{
    if (wait_ms < progress->next_wait.ms)
        progress->next_wait.ms = wait_ms;
}

static bool is_old(const transaction *open, wall_time at, pruning *progress)
{
    int64_t left_ms = at.unix_ms + progress->keep.ms - earliest_wall(open->now).unix_ms;
    if (left_ms > 0)
        look_again_in(progress, left_ms);
    return left_ms <= 0;
}

static bool is_decided(const job *subject)
{
    const job_status *status = &subject->status;
    return job_state_is_final(status->state) &&
           status->refunds.reserved_minor == status->refunds.paid_minor;
}

/* Returns how many records it touched. One that is undecided will be young again when it is not. */
static uint64_t prune_if_old(transaction *open, job *subject, pruning *progress)
{
    const job_status before = subject->status;
    if (!is_decided(subject) || !is_old(open, before.updated_at, progress))
        return 0;
    if (before.ledger.undelivered > 0) {
        look_again_in(progress, 0);
        return 0;
    }
    uint64_t touched = job_records_prune(open, subject);
    indexes_update(open, subject, &before);
    return touched;
}

/* Each of these two returns whether it has come to its end. */
static bool prune_jobs(transaction *open, pruning *progress)
{
    job_number *number = &progress->last_seen;
    for (uint64_t touched = 0; touched < STEP_RECORDS; touched++) {
        job subject;
        job_number next = { set_next_absent(open, (set_name){ SET_PRUNED, "" },
                                            number->value + 1) };
        if (next.value > open->head.last_job.value)
            return true;
        bool readable = jobs_try_read(open, next, &subject);
        /* Jobs are in the order of their creation. One created under a clock that was ahead must
         * not hold up the rest. */
        if (readable && subject.status.created_at.unix_ms <= open->now.wall.unix_ms &&
            !is_old(open, subject.status.created_at, progress))
            return true;
        if (readable)
            touched += prune_if_old(open, &subject, progress);
        *number = next;
    }
    return false;
}

static bool prune_events(transaction *open, pruning *progress)
{
    event_number owed = outbox_oldest_owed(open);
    for (uint32_t count = 0; count < STEP_RECORDS; count++) {
        event_number number = events_next(open, open->head.events_pruned);
        event announced;
        error unreadable;
        if (number.value == 0 || !events_read(open, number, &announced, &unreadable) ||
            !is_old(open, announced.at, progress))
            return true;
        job subject;
        bool is_of_an_open_job =
            announced.kind == EVENT_JOB && (!jobs_try_read(open, announced.job.number, &subject) ||
                                            !job_state_is_final(subject.status.state));
        if (number.value == owed.value || is_of_an_open_job) {
            look_again_in(progress, 0);
            return true;
        }
        table_key key = key_of_number(number.value);
        table_delete(open, TABLE_EVENTS, &key);
        open->head.events_pruned = number;
    }
    return false;
}

void retention_step(transaction *open, duration keep, pruning *progress)
{
    if (keep.ms == 0 || keep.ms != progress->keep.ms)
        *progress = (pruning){ .keep = keep, .due_us = keep.ms == 0 ? NEVER_US : 0 };
    if (open->now_boot_us < progress->due_us)
        return;
    if (!progress->in_pass)
        *progress = (pruning){ .keep = keep, .next_wait = keep };
    /* A job that has yet to take in a recovery may not be as final as it looks. */
    bool jobs_are_done = open->head.forgetting.value == 0 && prune_jobs(open, progress);
    progress->in_pass = !prune_events(open, progress) || !jobs_are_done;
    /* Passes are at least this far apart, and what is held up is looked at this often. */
    int64_t wait_ms = keep.ms / 4 < HOURS(1).ms ? keep.ms / 4 : HOURS(1).ms;
    if (progress->next_wait.ms > wait_ms)
        wait_ms = progress->next_wait.ms;
    progress->due_us = open->now_boot_us + (progress->in_pass ? STEP_PAUSE_US : wait_ms * 1000);
}
