#include "store/jobs/queue.h"

typedef enum { BY_WALL, BY_STEADY } queue_clock;

/* Every entry ends with a clock, a time on that clock and a job. */
enum { TAIL_BYTES = 1 + 8 + 8 };

static void add_tail(table_key *key, queue_clock clock, int64_t ms, job_number number)
{
    key_add_byte(key, clock);
    key_add_number(key, (uint64_t)ms);
    key_add_number(key, number.value);
}

static table_key lane_key(const endpoint_name *gateway, lane which)
{
    table_key key = key_named(TAG_CALL, gateway->text);
    key_add_byte(&key, which);
    return key;
}

static lane lane_of(const job_request *request, const job_status *status)
{
    if (status->state == STATE_REVIEW)
        return LANE_WATCH;
    if (status->spot_check)
        return LANE_ASK;
    if (status->state == STATE_UNKNOWN || status->state == STATE_SUBMITTED)
        return status->next == CALL_SEND || status->next == CALL_PREPARE ? LANE_FOLLOW : LANE_ASK;
    if (status->state == STATE_RETRYING || status->current.asked || status->current.prepared)
        return LANE_FOLLOW;
    return request->charge.text[0] != '\0' ? LANE_UNDO : LANE_FIRST;
}

/* Each leaves the key empty if the job has no such entry. */
static void call_entry(table_key *key, const job *subject, const job_status *status)
{
    key->length = 0;
    if (status->next == CALL_NONE || status->lease.fence.value != 0)
        return;
    *key = lane_key(&subject->request.gateway, lane_of(&subject->request, status));
    key_add_byte(key, (unsigned)(JOB_MOST_PRIORITY - subject->request.priority));
    if (status->due.ms != 0)
        add_tail(key, BY_STEADY, status->due.ms, subject->number);
    else
        add_tail(key, BY_WALL, status->run_at.unix_ms, subject->number);
}

static void deadline_entry(table_key *key, const job *subject, const job_status *status)
{
    bool unsent = (status->state == STATE_PENDING || status->state == STATE_RETRYING) &&
                  status->withheld == STATE_PENDING;
    key->length = 0;
    if (status->lease.fence.value != 0)
        return;
    if (status->review_at.ms != 0) {
        key_start(key, TAG_DEADLINE);
        add_tail(key, BY_STEADY, status->review_at.ms, subject->number);
    } else if (unsent && status->expires_at.unix_ms != 0) {
        key_start(key, TAG_DEADLINE);
        add_tail(key, BY_WALL, status->expires_at.unix_ms, subject->number);
    }
}

static void (*const entry_makers[])(table_key *, const job *,
                                    const job_status *) = { call_entry, deadline_entry };

void queue_update(transaction *open, const job *subject, const job_status *before)
{
    for (size_t i = 0; i < COUNT_OF(entry_makers); i++) {
        table_key old_entry;
        table_key new_entry;
        entry_makers[i](&old_entry, subject, before);
        entry_makers[i](&new_entry, subject, &subject->status);
        if (span_equals(key_span(&old_entry), key_span(&new_entry)))
            continue;
        if (old_entry.length > 0)
            table_delete(open, TABLE_QUEUE, &old_entry);
        if (new_entry.length > 0)
            table_put(open, TABLE_QUEUE, &new_entry, (span){ 0 });
    }
}

bool queue_has_entries(transaction *open, const job *subject, uint64_t *wanted)
{
    bool whole = true;
    for (size_t i = 0; i < COUNT_OF(entry_makers); i++) {
        table_key entry;
        entry_makers[i](&entry, subject, &subject->status);
        *wanted += entry.length > 0 ? 1 : 0;
        whole &= entry.length == 0 || table_get(open, TABLE_QUEUE, &entry, NULL);
    }
    return whole;
}

bool queue_entry_is_of(const table_key *entry, const job *subject)
{
    table_key expected;
    (entry->bytes[0] == TAG_CALL ? call_entry : deadline_entry)(&expected, subject,
                                                                &subject->status);
    return span_equals(key_span(entry), key_span(&expected));
}

job_number queue_entry_job(const table_key *entry)
{
    return (job_number){ key_number_from_end(entry, 0) };
}

static queue_clock clock_of(const table_key *entry)
{
    return entry->bytes[entry->length - TAIL_BYTES] == BY_WALL ? BY_WALL : BY_STEADY;
}

static int64_t due_us(const transaction *open, const table_key *entry)
{
    const uint64_t latest_ms = UINT64_C(1) << 50;
    uint64_t ms = key_number_from_end(entry, 1);
    int64_t bounded = (int64_t)(ms < latest_ms ? ms : latest_ms);
    return clock_of(entry) == BY_WALL ? ledger_wall_as_boot_us(open, (wall_time){ bounded })
                                      : ledger_steady_as_boot_us(open, (steady_time){ bounded });
}

/* The entries under a prefix fall into runs that differ only in time and job. Each call moves `key`
 * to the first of the next run; it begins as the prefix alone. */
static bool next_run(transaction *open, table_key *key, size_t prefix)
{
    if (key->length > prefix) {
        key->length -= TAIL_BYTES - 1;
        key_add_byte(key, UINT8_MAX);
    }
    return table_seek(open, TABLE_QUEUE, key, prefix, NULL) && key->length >= prefix + TAIL_BYTES;
}

/* Leaves in `key` the earliest entry under it, or the first that is due by `soon_enough_us`. */
static int64_t find_earliest(transaction *open, table_key *key, int64_t soon_enough_us)
{
    size_t prefix = key->length;
    table_key run = *key;
    int64_t earliest = NEVER_US;
    while (earliest > soon_enough_us && next_run(open, &run, prefix)) {
        if (due_us(open, &run) < earliest) {
            earliest = due_us(open, &run);
            *key = run;
        }
    }
    return earliest;
}

bool queue_first_due(transaction *open, const endpoint_name *gateway, lane which, bool by_time,
                     table_key *entry)
{
    *entry = lane_key(gateway, which);
    return find_earliest(open, entry, by_time ? INT64_MIN : open->now_boot_us) <= open->now_boot_us;
}

int64_t queue_next_due_us(transaction *open, const endpoint_name *gateway, lane which)
{
    table_key entry = lane_key(gateway, which);
    return find_earliest(open, &entry, INT64_MIN);
}

bool queue_has_work(transaction *open, const endpoint_name *gateway, lane which)
{
    table_key run = lane_key(gateway, which);
    for (size_t prefix = run.length; next_run(open, &run, prefix);)
        if (clock_of(&run) == BY_STEADY || due_us(open, &run) <= open->now_boot_us)
            return true;
    return false;
}

uint32_t queue_count_work(transaction *open, const endpoint_name *gateway, lane which,
                          bool with_backoffs, uint32_t most)
{
    uint32_t count = 0;
    table_key run = lane_key(gateway, which);
    for (size_t prefix = run.length; count < most && next_run(open, &run, prefix);) {
        table_key entry = run;
        while (((with_backoffs && clock_of(&entry) == BY_STEADY) ||
                due_us(open, &entry) <= open->now_boot_us) &&
               ++count < most &&
               table_seek_after(open, TABLE_QUEUE, &entry, run.length - (TAIL_BYTES - 1), NULL))
            continue;
    }
    return count;
}

void queue_list_first(transaction *open, const endpoint_name *gateway, lane which, uint32_t most,
                      job_number_list *numbers)
{
    table_key run = lane_key(gateway, which);
    for (size_t prefix = run.length; next_run(open, &run, prefix);) {
        table_key entry = run;
        bool more = true;
        for (uint32_t count = 0; more && count < most; count++) {
            if (clock_of(&entry) == BY_WALL && due_us(open, &entry) > open->now_boot_us)
                break;
            ARRAY_ADD(numbers, queue_entry_job(&entry));
            more = table_seek_after(open, TABLE_QUEUE, &entry, run.length - (TAIL_BYTES - 1), NULL);
        }
    }
}

int64_t queue_first_deadline(transaction *open, table_key *entry)
{
    key_start(entry, TAG_DEADLINE);
    return find_earliest(open, entry, open->now_boot_us);
}

bool queue_next_review(transaction *open, table_key *entry)
{
    if (entry->length == 0) {
        key_start(entry, TAG_DEADLINE);
        key_add_byte(entry, BY_STEADY);
    }
    return table_seek_after(open, TABLE_QUEUE, entry, 2, NULL);
}
