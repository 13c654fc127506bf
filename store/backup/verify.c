/* The records themselves. verify_indexes.c has what follows from them. */
#include "store/backup/verify.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "store/backup/catalogue.h"
#include "store/backup/staging.h"
#include "store/batches/batches.h"
#include "store/db/blocks.h"
#include "store/jobs/gateways.h"
#include "store/jobs/job_records.h"
#include "store/jobs/jobs.h"
#include "store/jobs/replacements.h"
#include "store/outbox/events.h"
#include "store/report/counters.h"

static void verify_table(transaction *open, table which, verification *found)
{
    table_key key = { 0 };
    span value;
    uint64_t count = 0;
    /* These tables' records are checked where they are needed, and so can be named better. */
    bool is_checked_by_use = which >= TABLE_REQUESTS && which <= TABLE_EVENTS;
    for (; table_walk(open, which, &key, &value); count++) {
        const record_kind *kind = catalogue_kind_of(which, &key);
        if (is_checked_by_use || (kind != NULL && catalogue_is_sound(kind, &key, value)))
            continue;
        damage_add(&found->damage, "record %" PRIu64 " of the table %s (%s) is damaged", count + 1,
                   table_name(which), kind != NULL ? kind->name : "of no known kind");
        found->records_lost |= kind == NULL || kind->schema != NULL;
    }
    found->records += count;
    if (count != table_count(open, which) && !transaction_failed(open)) {
        damage_add(&found->damage, "the table %s has %" PRIu64 " records, and should have %" PRIu64,
                   table_name(which), count, table_count(open, which));
        found->records_lost = true;
    }
}

static bool verify_job(transaction *open, const job *subject, verification *found, error *problem)
{
    pinned_settings fixed;
    job_request earlier;
    pinned_id id = subject->status.current.pinned;
    if (id.value != 0 && !job_records_pinned(open, id, &fixed, problem))
        return false;
    for (uint32_t revision = 0; revision < subject->status.revision; revision++)
        if (!job_records_request(open, subject->number, revision, &earlier, problem))
            return false;
    former_match unused;
    if (!replacements_match(open, subject, &subject->request, &unused, problem))
        return false;
    history_entry entry = { .previous = subject->status.ledger.history };
    for (; entry.previous.value != 0; found->history_entries++)
        if (!jobs_history(open, entry.previous, &entry, problem))
            return false;
    return true;
}

typedef struct {
    char text[JOB_ID_MOST_BYTES + 16];
} job_name;

/* As the start of a sentence; empty if its id cannot be read. */
static job_name name_of(transaction *open, job_number number)
{
    job_name name = { "" };
    job_request request;
    error unreadable;
    if (job_records_request(open, number, 0, &request, &unreadable))
        snprintf(name.text, sizeof name.text, "job \"%s\": ", request.id.text);
    return name;
}

static void verify_jobs(transaction *open, verification *found)
{
    found->jobs = open->head.last_job.value;
    damage_check_count(&found->damage, "requests", table_count(open, TABLE_REQUESTS), found->jobs);
    damage_check_count(&found->damage, "statuses", table_count(open, TABLE_STATUSES), found->jobs);
    for (job_number number = { 1 }; number.value <= found->jobs && !transaction_failed(open);
         number.value++) {
        job subject;
        error problem;
        if (!jobs_read(open, number, &subject, &problem) ||
            !verify_job(open, &subject, found, &problem))
            damage_add(&found->damage, "%s%s", name_of(open, number).text, problem.text);
    }
}

static void verify_events(transaction *open, verification *found)
{
    event_number number = { 0 };
    while (!transaction_failed(open) && (number = events_next(open, number)).value != 0) {
        event announced;
        error problem;
        /* With the record of a jump missing, there would be billions to miss. */
        if (found->events++ > table_count(open, TABLE_EVENTS) + DAMAGE_MOST_LISTED)
            break;
        if (!events_read(open, number, &announced, &problem))
            damage_add(&found->damage, "%s", problem.text);
    }
    damage_check_count(&found->damage, "events", table_count(open, TABLE_EVENTS), found->events);
}

/* Those that are numbered from 1, so that one that is missing shows. */
static void verify_logs(transaction *open, verification *found)
{
    uint64_t counts[UCHAR_MAX + 1] = { 0 };
    uint64_t callbacks = 0;
    table_key key = { 0 };
    while (table_walk(open, TABLE_META, &key, NULL)) {
        endpoint_name gateway = key_endpoint(&key);
        counts[(unsigned char)key.bytes[0]]++;
        if (key.bytes[0] == TAG_GATEWAY)
            callbacks += gateways_read(open, &gateway).stray_callbacks;
    }
    damage_check_count(&found->damage, "manual actions", counts[TAG_AUDIT], open->head.last_audit);
    damage_check_count(&found->damage, "rows counted in the report", counts[TAG_COUNTED_ROW],
                       open->head.counted_rows);
    damage_check_count(&found->damage, "records of settings", counts[TAG_SETTINGS],
                       open->head.settings_entries);
    damage_check_count(&found->damage, "callbacks that matched no job", counts[TAG_STRAY],
                       callbacks);
}

static void verify_batches(transaction *open, verification *found)
{
    for (uint64_t number = 1; number <= batches_count(open) && !transaction_failed(open);
         number++) {
        error problem;
        if (!batches_verify(open, number, &problem))
            damage_add(&found->damage, "%s", problem.text);
    }
}

void verify_records(transaction *open, verification *found)
{
    found->taken_at = open->book->identity.copied.wall;
    for (table which = 0; which < TABLES; which++)
        verify_table(open, which, found);
    uint64_t before = found->damage.count;
    verify_jobs(open, found);
    if (found->damage.count == before)
        damage_check_count(&found->damage, "history entries", table_count(open, TABLE_HISTORY),
                           found->history_entries);
    verify_logs(open, found);
    verify_batches(open, found);
    verify_events(open, found);
    if (found->damage.count == 0 && !counters_are_whole(open))
        damage_add(&found->damage, "the counters of the report fail their checksum");
    found->records_lost |= found->damage.count != before;
}

bool verification_take_error(verification *found, const error *problem)
{
    if (problem->kind != ERROR_DAMAGED)
        return false;
    damage_add(&found->damage, "%s", problem->text);
    found->records_lost = true;
    return true;
}

bool verify_ledger(ledger *book, verification *found, error *problem)
{
    /* LEDGER_READ would hold the write lock throughout, should the log not commit. */
    if (!ledger_catch_up(book, problem) && !verification_take_error(found, problem))
        return false;
    transaction *open = ledger_begin(book, LEDGER_READ_COMMITTED, problem);
    if (open == NULL)
        return verification_take_error(found, problem);
    verify_records(open, found);
    bool records_were_read = !transaction_failed(open);
    job_number number = { 0 };
    while ((number.value = set_next(open, (set_name){ SET_DAMAGED, "" }, number.value + 1)) != 0)
        damage_add(&found->set_aside, "%sjob number %" PRIu64 " is set aside, and will not be sent",
                   name_of(open, number).text, number.value);
    /* After damage to a record, all that follows from it would be reported as well. */
    if (found->damage.count == 0)
        verify_indexes(open, &found->damage);
    bool records_lost = found->records_lost || !records_were_read;
    bool done = ledger_end(open, problem) || verification_take_error(found, problem);
    found->records_lost = records_lost;
    return done;
}

bool verify_backup(const char *path, verification *found, error *problem)
{
    ledger *book = staging_open(path, LEDGER_READ, problem);
    bool done = book != NULL ? verify_ledger(book, found, problem)
                             : verification_take_error(found, problem);
    ledger_close(book);
    return done;
}
