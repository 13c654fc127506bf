#include "store/events.h"

#include <inttypes.h>

#include "store/announce.h"
#include "store/job_records.h"
#include "store/schemas.h"

static void add_event(transaction *open, stored_event *stored)
{
    table_key key;
    event_number number = { ++open->head.last_event.value };
    stored->at = open->now.wall;
    key_of_number(&key, number.value);
    table_append(open, TABLE_EVENTS, &key, table_encode(open, &event_schema, &key, stored));
    const rulebook *rules = ledger_rules(open);
    for (uint32_t i = 0; i < rules->receiver_count; i++)
        outbox_owe(open, &rules->receivers[i].name, stored->job, number);
}

void announce_and_write(transaction *open, job *subject, bool is_new)
{
    subject->status.undelivered += ledger_rules(open)->receiver_count;
    subject->status.notified_at = (wall_time){ 0 };
    stored_event stored = { .kind = EVENT_JOB,
                            .job = subject->number,
                            .previous = subject->status.event };
    subject->status.event.value = open->head.last_event.value + 1;
    stored.status = transaction_keep(open, job_records_write_status(open, subject, is_new));
    add_event(open, &stored);
}

void announce_gateway(transaction *open, event_kind kind, const party_name *gateway,
                      const char *cause)
{
    stored_event stored = { .kind = kind, .gateway = *gateway };
    TEXT_COPY(stored.cause.text, span_of(cause));
    add_event(open, &stored);
}

event_number events_last(transaction *open)
{
    return open->head.last_event;
}

static bool read_job_as_it_was(transaction *open, const stored_event *stored, job *found,
                               fault *problem)
{
    table_key key;
    key_of_number(&key, stored->job.value);
    found->number = stored->job;
    found->status = (job_status){ 0 };
    return record_decode(&status_schema, key_span(&key), stored->status, &found->status) &&
           job_records_request(open, stored->job, found->status.revision, &found->request, problem);
}

bool events_read(transaction *open, event_number number, event *found, fault *problem)
{
    if (number.value == 0 || number.value > open->head.last_event.value)
        return FAIL(problem, FAULT_NOT_FOUND, "there is no event %" PRIu64, number.value);
    table_key key;
    key_of_number(&key, number.value);
    stored_event stored;
    found->job.number = (job_number){ 0 };
    if (table_read(open, TABLE_EVENTS, &key, &event_schema, &stored) != FAULT_NONE ||
        (stored.kind == EVENT_JOB && !read_job_as_it_was(open, &stored, &found->job, problem)))
        return FAIL(problem, FAULT_DAMAGED, "event %" PRIu64 " is damaged", number.value);
    found->number = number;
    found->kind = stored.kind;
    found->at = stored.at;
    found->gateway = stored.gateway;
    found->cause = stored.cause;
    found->previous = stored.previous;
    return true;
}
