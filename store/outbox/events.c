#include "store/outbox/events.h"

#include <inttypes.h>

#include "store/db/schemas.h"
#include "store/jobs/job_records.h"
#include "store/outbox/announce.h"

static void add_event(transaction *open, stored_event *stored)
{
    table_key key;
    event_number number = { ++open->head.last_event.value };
    stored->at = open->now.wall;
    key_of_number(&key, number.value);
    table_append(open, TABLE_EVENTS, &key, table_encode(open, &event_schema, &key, stored));
    const policies *rules = ledger_rules(open);
    for (uint32_t i = 0; i < rules->receiver_count; i++)
        outbox_owe(open, &rules->receivers[i].name, stored->job, number);
}

void announce_and_write(transaction *open, job *subject, bool is_new)
{
    if (subject->status.state == STATE_REVIEW)
        notices_hold_review(&open->book->notices, subject);
    subject->status.undelivered += ledger_rules(open)->receiver_count;
    subject->status.notified_at = (wall_time){ 0 };
    stored_event stored = { .kind = EVENT_JOB,
                            .job = subject->number,
                            .previous = subject->status.event };
    subject->status.event.value = open->head.last_event.value + 1;
    stored.status = transaction_keep(open, job_records_write_status(open, subject, is_new));
    add_event(open, &stored);
}

void announce_gateway(transaction *open, event_kind kind, const endpoint_name *gateway,
                      const char *cause)
{
    stored_event stored = { .kind = kind, .gateway = *gateway };
    TEXT_COPY(stored.cause.text, span_of(cause));
    add_event(open, &stored);
}

/* Nobody makes a million events a second, so a number taken from the clock is beyond those of every
 * earlier ledger, even one restored from the same backup. The step is for a clock that is plainly
 * wrong. */
static uint64_t number_beyond_the_lost(const transaction *open)
{
    const uint64_t step = UINT64_C(1000000000);
    const int64_t latest_ms = INT64_C(8000000000000); /* keeps it exact in a double */
    int64_t now_ms = open->now.wall.unix_ms;
    uint64_t by_clock = now_ms > 0 && now_ms < latest_ms ? (uint64_t)now_ms * 1000 : 0;
    uint64_t last = open->head.last_event.value;
    return by_clock > last && by_clock > step ? by_clock : last + step;
}

static void jump_key(table_key *key, uint64_t last_skipped)
{
    key_start(key, TAG_JUMP);
    key_add_number(key, last_skipped);
}

void announce_restore(transaction *open, const char *cause)
{
    event_number *last = &open->head.last_event;
    uint64_t beyond = number_beyond_the_lost(open);
    table_key key;
    jump_key(&key, beyond);
    table_write(open, TABLE_META, &key, &jump_schema, &(event_number){ last->value + 1 });
    open->head.events_skipped += beyond - last->value;
    last->value = beyond;
    announce_gateway(open, EVENT_LEDGER_RESTORED, &(endpoint_name){ "" }, cause);
}

event_number events_pruned(transaction *open)
{
    return open->head.events_pruned;
}

event_number events_next(transaction *open, event_number after)
{
    const ledger_head *head = &open->head;
    if (after.value < head->events_pruned.value)
        after = head->events_pruned;
    if (after.value >= head->last_event.value)
        return (event_number){ 0 };
    table_key key;
    event_number first_skipped;
    jump_key(&key, after.value + 1);
    if (head->events_skipped == 0 || !table_seek(open, TABLE_META, &key, 1, NULL))
        return (event_number){ after.value + 1 };
    if (table_read(open, TABLE_META, &key, &jump_schema, &first_skipped) != ERROR_NONE) {
        transaction_damaged(open, "the record of a jump in the events");
        return (event_number){ 0 };
    }
    return (event_number){ first_skipped.value > after.value + 1
                               ? after.value + 1
                               : key_number_from_end(&key, 0) + 1 };
}

void announce_reconciliation(transaction *open, const endpoint_name *gateway, span summary)
{
    add_event(open,
              &(stored_event){ .kind = EVENT_RECONCILED, .gateway = *gateway, .status = summary });
}

event_number events_last(transaction *open)
{
    return open->head.last_event;
}

static bool read_job_as_it_was(transaction *open, const stored_event *stored, job *found,
                               error *problem)
{
    table_key key;
    key_of_number(&key, stored->job.value);
    found->number = stored->job;
    found->status = (job_status){ 0 };
    return record_decode(&status_schema, key_span(&key), stored->status, &found->status) &&
           job_records_request(open, stored->job, found->status.revision, &found->request, problem);
}

bool events_read(transaction *open, event_number number, event *found, error *problem)
{
    if (number.value == 0 || number.value > open->head.last_event.value)
        return FAIL(problem, ERROR_NOT_FOUND, "there is no event %" PRIu64, number.value);
    if (number.value <= open->head.events_pruned.value)
        return FAIL(problem, ERROR_GONE, "retention has pruned the events up to %" PRIu64,
                    open->head.events_pruned.value);
    table_key key;
    key_of_number(&key, number.value);
    stored_event stored;
    found->job.number = (job_number){ 0 };
    if (table_read(open, TABLE_EVENTS, &key, &event_schema, &stored) != ERROR_NONE ||
        (stored.kind == EVENT_JOB && !read_job_as_it_was(open, &stored, &found->job, problem)))
        return FAIL(problem, ERROR_DAMAGED, "event %" PRIu64 " is damaged", number.value);
    found->number = number;
    found->kind = stored.kind;
    found->rehearsal = open->head.use.rehearsed;
    found->at = stored.at;
    found->gateway = stored.gateway;
    found->cause = stored.cause;
    found->previous = stored.previous;
    found->summary = stored.kind == EVENT_RECONCILED ? stored.status : (span){ 0 };
    return true;
}
