/* What the ledger makes of leftovers: old codes and keys, a damaged lease, a shifted clock. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "store/db/tables.h"
#include "store/jobs/gateways.h"
#include "store/jobs/indexes.h"
#include "store/jobs/wall_clock.h"
#include "tests/support/ledger_fixture.h"

static history_entry newest_entry(ledger_fixture *at, const char *id)
{
    history_entry entry;
    assert_true(
        jobs_history(at->open, fixture_job(at, id).status.ledger.history, &entry, &at->problem));
    return entry;
}

static void a_history_entry_has_its_own_code_and_no_earlier_one(void)
{
    ledger_fixture *at = fixture_new();
    fixture_charge(at, "a", "");
    fixture_lease(at, 1);
    fixture_answer(at, "a", VERDICT_UNKNOWN);
    assert_string_equal(newest_entry(at, "a").code.text, "unknown");
    fixture_wait(at, MINUTES(6));
    fixture_lease(at, 1);
    fixture_answer(at, "a", VERDICT_NOT_FOUND);
    assert_string_equal(newest_entry(at, "a").code.text, "not_found");
    assert_true(fixture_try(at, "a", (job_input){ .kind = INPUT_CANCEL }));
    assert_string_equal(newest_entry(at, "a").code.text, "cancelled");
}

static void a_late_answer_is_recorded_under_the_key_of_its_own_attempt(void)
{
    ledger_fixture *at = fixture_new();
    const char *id = "no/key";
    fixture_charge(at, id, "");
    fixture_lease(at, 1);
    const job first = at->leased[0];
    fixture_answer(at, id, VERDICT_DECLINED);
    assert_true(fixture_try(at, id, (job_input){ .kind = INPUT_RETRY }));
    assert_string_equal(fixture_lease(at, 1), id);
    assert_true(fixture_try(at, id, fixture_answer_to(&first, VERDICT_DECLINED)));

    history_entry entry = newest_entry(at, id);
    assert_true(entry.stale);
    assert_string_equal(entry.key.text, job_key(&first));
}

static void a_key_whose_send_left_no_history_still_finds_its_job(void)
{
    ledger_fixture *at = fixture_new();
    const char *id = "no/key";
    fixture_charge(at, id, "");
    fixture_lease(at, 1);
    idempotency_key given_up = at->leased[0].status.current.key;
    job_input statement = { .kind = INPUT_STATEMENT,
                            .news.attempt = 1,
                            .news.answer.verdict = VERDICT_REVERSED };
    assert_true(fixture_try(at, id, statement));
    fixture_wait(at, HOURS(1));
    assert_true(fixture_try(
        at, id, (job_input){ .kind = INPUT_RESOLVE, .action.resolution = RESOLVE_FAILED }));
    assert_true(fixture_try(at, id, (job_input){ .kind = INPUT_RETRY }));

    answer paid = { .verdict = VERDICT_SUCCEEDED, .id = { "g-late" }, .key = given_up };
    assert_true(gateways_take_callback(at->open, &(endpoint_name){ "main" }, &paid, span_of("paid"),
                                       &at->problem));
    assert_string_equal(fixture_job(at, id).status.code.text, "late_success");
}

static void news_of_an_attempt_that_has_no_key_yet_does_not_take_the_first_attempts(void)
{
    ledger_fixture *at = fixture_new();
    const endpoint_name gateway = { "main" };
    fixture_charge(at, "a", "");
    fixture_lease(at, 1);
    const job first = at->leased[0];
    fixture_answer(at, "a", VERDICT_DECLINED);
    assert_true(fixture_try(at, "a", (job_input){ .kind = INPUT_RETRY }));
    assert_true(fixture_try(at, "a", fixture_answer_to(&first, VERDICT_SUCCEEDED)));
    assert_null(job_key(&(job){ .status = fixture_job(at, "a").status }));

    answer by_id = { .verdict = VERDICT_SUCCEEDED, .id = { "g-a" } };
    assert_true(gateways_take_callback(at->open, &gateway, &by_id, span_of("paid"), &at->problem));
    assert_true(
        fixture_try(at, "a", (job_input){ .kind = INPUT_ADOPT, .adoption.state = STATE_REVIEW }));

    job found;
    uint32_t attempt = 0;
    assert_true(jobs_find_by_key(at->open, &gateway, &(idempotency_key){ "a" }, &found, &attempt,
                                 &at->problem));
    assert_int_equal(attempt, 1);
}

static void a_search_by_time_finds_its_jobs_in_every_era_though_the_clock_went_back(void)
{
    ledger_fixture *at = fixture_new();
    const wall_time began = at->clock.wall;
    fixture_charge(at, "a", "");
    at->open->head.last_job.value = ERA_JOBS - 2;
    fixture_wait(at, HOURS(1));
    fixture_charge(at, "b c", "");
    /* This era's first job is not in the index, so nothing is known of the era as a whole. */
    at->open->head.last_job.value = 2 * ERA_JOBS + 5;
    fixture_charge(at, "d", "");
    at->open->head.last_job.value = 3 * ERA_JOBS - 1;
    at->clock.wall = began;
    fixture_commit(at);
    assert_true(wall_clock_confirm(at->open, TIME_SOURCE_PERSON, began));
    fixture_charge(at, "e", "");

    const wall_time between = { began.unix_ms + 1 };
    assert_string_equal(
        fixture_list(at, (job_filter){ .gateways = { { "main" } }, .from = between }), "b c d");
    assert_string_equal(fixture_list(at, (job_filter){ .gateways = { { "main" } }, .to = between }),
                        "a e");
}

static lease_outcome report_alive(void *board, lease_slot place, fence number)
{
    (void)board, (void)place, (void)number;
    return LEASE_ALIVE;
}

static void a_damaged_delivery_lease_stops_nothing_and_loses_no_event(void)
{
    ledger_fixture *at = fixture_new();
    fixture_charge(at, "a", "");
    fixture_lease(at, 1);
    fixture_answer(at, "a", VERDICT_DECLINED);
    assert_string_equal(fixture_lease_deliveries(at), "1");
    leases_recover(at->open, report_alive, NULL);
    assert_string_equal(fixture_lease_deliveries(at), "");

    table_key key;
    key_start(&key, TAG_DELIVERY_LEASE);
    assert_true(table_seek(at->open, TABLE_QUEUE, &key, key.length, NULL));
    table_put(at->open, TABLE_QUEUE, &key, SPAN_LITERAL("rubbish"));
    leases_recover(at->open, report_alive, NULL);
    fixture_commit(at);
    assert_string_equal(fixture_lease_deliveries(at), "1");
    outbox_settle(at->open, &at->deliveries[0], DELIVERY_DONE, NULL);
    assert_int_not_equal(fixture_job(at, "a").status.ledger.notified_at.unix_ms, 0);
}

/* By the machine's own clocks. In a new thread, since each reads the boot id only once; what the
 * thread leaves behind is for LeakSanitizer to find. */
static void *read_steady_time(void *result)
{
    static const policies rules;
    error problem;
    ledger *book = ledger_open("ledger", &rules, &problem);
    transaction *open = book != NULL ? ledger_begin(book, LEDGER_WRITE, &problem) : NULL;
    if (open != NULL) {
        steady_time now = ledger_now(open).steady;
        *(steady_time *)result = ledger_end(open, &problem) ? now : (steady_time){ 0 };
    }
    ledger_close(book);
    return NULL;
}

static steady_time steady_time_here(void)
{
    steady_time now = { 0 };
    pthread_t reader;
    if (pthread_create(&reader, NULL, read_steady_time, &now) == 0)
        pthread_join(reader, NULL);
    return now;
}

enum { LITTLE_TIME_PASSED, MUCH_TIME_PASSED, NO_NAMESPACES };

static int status_of(pid_t child)
{
    int status = 0;
    return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

/* Only the children of a process enter the time namespace that it makes. */
static int look_from_a_year_ahead(steady_time before)
{
    FILE *offsets = unshare(CLONE_NEWUSER | CLONE_NEWTIME) == 0
                        ? fopen("/proc/self/timens_offsets", "we")
                        : NULL;
    if (offsets == NULL || fputs("boottime 31536000 0\n", offsets) < 0 || fclose(offsets) != 0)
        return NO_NAMESPACES;
    pid_t child = fork();
    if (child != 0)
        return status_of(child);
    steady_time now = steady_time_here();
    return now.ms != 0 && now.ms < before.ms + DAYS(1).ms ? LITTLE_TIME_PASSED : MUCH_TIME_PASSED;
}

static void steady_time_does_not_leap_in_another_time_namespace(void)
{
    bool created = false;
    error problem;
    assert_true(ledger_create("ledger", &created, &problem));
    steady_time before = steady_time_here();
    assert_int_not_equal(before.ms, 0);
    pid_t child = fork();
    if (child == 0)
        _exit(look_from_a_year_ahead(before));
    int status = status_of(child);
    if (status == NO_NAMESPACES)
        skip();
    assert_int_equal(status, LITTLE_TIME_PASSED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_history_entry_has_its_own_code_and_no_earlier_one),
        SYSTEM_TEST(a_key_whose_send_left_no_history_still_finds_its_job),
        SYSTEM_TEST(news_of_an_attempt_that_has_no_key_yet_does_not_take_the_first_attempts),
        SYSTEM_TEST(a_search_by_time_finds_its_jobs_in_every_era_though_the_clock_went_back),
        SYSTEM_TEST(a_late_answer_is_recorded_under_the_key_of_its_own_attempt),
        SYSTEM_TEST(a_damaged_delivery_lease_stops_nothing_and_loses_no_event),
        SYSTEM_TEST(steady_time_does_not_leap_in_another_time_namespace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
