/* What retention prunes, and what it must leave. */
#include "store/jobs/retention.h"

#include <stdlib.h>

#include "store/backup/verify.h"
#include "tests/support/ledger_fixture.h"

static const duration month = { INT64_C(30) * 86400000 };

static void deliver_all(ledger_fixture *at)
{
    while (fixture_lease_deliveries(at)[0] != '\0')
        for (uint32_t i = 0; i < at->count; i++)
            outbox_settle(at->open, &at->deliveries[i], DELIVERY_DONE, NULL);
}

static void settle(ledger_fixture *at, const char *id, verdict said)
{
    fixture_charge(at, id, "'data': {'card': 'secret'}");
    assert_string_equal(fixture_lease(at, 1), id);
    fixture_answer(at, id, said);
}

/* Returns how many steps the pass took. */
static int prune(ledger_fixture *at, pruning *progress)
{
    int steps = 0;
    do {
        fixture_wait(at, MILLISECONDS(10));
        retention_step(at->open, month, progress);
        steps++;
    } while (progress->in_pass);
    fixture_verify(at);
    return steps;
}

static void prune_after(ledger_fixture *at, duration wait)
{
    fixture_wait(at, wait);
    prune(at, &(pruning){ .in_pass = false });
}

static bool is_pruned(ledger_fixture *at, const char *id)
{
    job found = fixture_job(at, id);
    assert_int_equal(job_is_pruned(&found), span_is(found.request.data, "{}"));
    return job_is_pruned(&found) && found.status.ledger.history.value == 0;
}

static void only_what_is_old_decided_and_delivered_is_pruned(void)
{
    ledger_fixture *at = fixture_new();
    settle(at, "paid", VERDICT_SUCCEEDED);
    settle(at, "refunding", VERDICT_SUCCEEDED);
    settle(at, "disputed", VERDICT_REVERSED);
    settle(at, "declined", VERDICT_DECLINED);
    deliver_all(at);
    settle(at, "untold", VERDICT_SUCCEEDED);
    fixture_admit(at, "{'id': 'r', 'kind': 'refund', 'charge': 'refunding', 'amount': '1'}");
    prune_after(at, DAYS(29));
    assert_false(is_pruned(at, "paid"));
    assert_int_equal(events_pruned(at->open).value, 0);
    prune_after(at, DAYS(1));
    assert_true(is_pruned(at, "paid") && is_pruned(at, "declined"));
    assert_false(is_pruned(at, "refunding") || is_pruned(at, "disputed") ||
                 is_pruned(at, "untold"));
    assert_int_equal(events_pruned(at->open).value, 2);
    event gone;
    assert_false(events_read(at->open, (event_number){ 2 }, &gone, &at->problem));
    assert_int_equal(at->problem.kind, ERROR_GONE);
}

static void an_event_that_is_owed_stays_even_if_its_receiver_is_gone(void)
{
    ledger_fixture *at = fixture_new();
    settle(at, "a", VERDICT_SUCCEEDED);
    at->rules.receiver_count = 0;
    prune_after(at, DAYS(99));
    assert_int_equal(events_pruned(at->open).value, 0);
    at->rules.receiver_count = 1;
    fixture_commit(at);
    deliver_all(at);
    prune_after(at, SECONDS(1));
    assert_int_equal(events_pruned(at->open).value, 1);
    assert_true(is_pruned(at, "a"));
}

static void a_pruned_job_is_still_a_repeat_a_conflict_and_a_limit_to_refunds(void)
{
    ledger_fixture *at = fixture_new();
    settle(at, "a", VERDICT_SUCCEEDED);
    fixture_admit(at, "{'id': 'r1', 'kind': 'refund', 'charge': 'a', 'amount': '6'}");
    fixture_lease(at, 1);
    fixture_answer(at, "r1", VERDICT_SUCCEEDED);
    deliver_all(at);
    prune_after(at, month);
    assert_true(is_pruned(at, "a"));
    fixture_admit(at, "{'id': 'a', 'amount': '10', 'data': {'card': 'secret'}}");
    assert_int_equal(at->intake.repeated, 1);
    assert_false(fixture_try_admit(at, "{'id': 'a', 'amount': '10', 'data': {'card': 'other'}}"));
    assert_false(fixture_try_admit(at, "{'id': 'a', 'amount': '10'}"));
    assert_false(
        fixture_try_admit(at, "{'id': 'r2', 'kind': 'refund', 'charge': 'a', 'amount': '5'}"));
    assert_true(fixture_try(at, "a", (job_input){ .kind = INPUT_COMPENSATE }));
    const char *undoing = fixture_lease(at, 1);
    assert_int_equal(at->leased[0].request.amount.minor_units, 400);
    fixture_answer(at, undoing, VERDICT_SUCCEEDED);
    deliver_all(at);
    assert_false(is_pruned(at, "a"));
    prune_after(at, month);
    assert_true(is_pruned(at, "a"));
    fixture_admit(at, "{'id': 'a', 'amount': '10', 'data': {'card': 'secret'}}");
}

static void a_pruned_failure_is_never_sent_without_its_data_and_its_keys_are_still_known(void)
{
    ledger_fixture *at = fixture_new();
    settle(at, "a", VERDICT_DECLINED);
    assert_true(fixture_try(
        at, "a",
        (job_input){ .kind = INPUT_RETRY, .action.retry.data = SPAN_LITERAL("{\"card\":2}") }));
    fixture_lease(at, 1);
    fixture_answer(at, "a", VERDICT_DECLINED);
    deliver_all(at);
    prune_after(at, month);
    assert_true(is_pruned(at, "a"));
    assert_false(fixture_try(at, "a", (job_input){ .kind = INPUT_RETRY }));
    assert_contains(at->problem.text, "pruned");
    job found;
    uint32_t attempt = 0;
    assert_true(jobs_find_by_key(at->open, &(endpoint_name){ "main" }, &(idempotency_key){ "a" },
                                 &found, &attempt, &at->problem));
    assert_int_equal(attempt, 1);
}

static void it_works_in_small_steps_and_then_sleeps_until_more_can_be_old(void)
{
    ledger_fixture *at = fixture_new();
    at->rules.receiver_count = 0;
    fixture_commit(at);
    for (int i = 0; i < 3000; i++) {
        fixture_charge(at, formatted("job-%d", i), "");
        assert_true(fixture_try(at, formatted("job-%d", i), (job_input){ .kind = INPUT_CANCEL }));
    }
    pruning progress = { .in_pass = false };
    retention_step(at->open, (duration){ 0 }, &progress);
    assert_int_equal(progress.due_us, NEVER_US);
    fixture_wait(at, DAYS(10));
    assert_int_equal(prune(at, &progress), 1);
    assert_in_range(progress.due_us - at->clock.boot_us, DAYS(19).ms * 1000, DAYS(20).ms * 1000);
    fixture_wait(at, DAYS(20));
    assert_in_range(prune(at, &progress), 3, 20);
    assert_int_equal(events_pruned(at->open).value, 3000);
    assert_int_equal(progress.due_us - at->clock.boot_us, month.ms * 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(only_what_is_old_decided_and_delivered_is_pruned),
        SYSTEM_TEST(an_event_that_is_owed_stays_even_if_its_receiver_is_gone),
        SYSTEM_TEST(a_pruned_job_is_still_a_repeat_a_conflict_and_a_limit_to_refunds),
        SYSTEM_TEST(a_pruned_failure_is_never_sent_without_its_data_and_its_keys_are_still_known),
        SYSTEM_TEST(it_works_in_small_steps_and_then_sleeps_until_more_can_be_old),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
