/* Replacing a job under its own id (rule 15). */
#include <stdlib.h>

#include "core/render.h"
#include "store/backup/verify.h"
#include "store/jobs/retention.h"
#include "tests/support/ledger_fixture.h"

#define WRONG "{'id': 'a', 'amount': '1000', 'batch': 'one', 'data': {'card': 'first'}}"
#define RIGHT "{'id': 'a', 'amount': '10', 'batch': 'two', 'priority': 3, 'data': {'card': 'next'}}"

static void assert_conflict(ledger_fixture *at, const char *jobs, const char *words)
{
    assert_false(fixture_try_admit(at, jobs));
    assert_int_equal(at->problem.kind, ERROR_CONFLICT);
    assert_contains(at->problem.text, words);
}

static void cancel(ledger_fixture *at, const char *id)
{
    assert_true(fixture_try(at, id, (job_input){ .kind = INPUT_CANCEL }));
}

static void send_one(ledger_fixture *at, const char *id, verdict said)
{
    assert_string_equal(fixture_lease(at, 1), id);
    fixture_answer(at, id, said);
}

static ledger_fixture *with_a_cancelled_job(void)
{
    ledger_fixture *at = fixture_new();
    fixture_admit(at, WRONG);
    cancel(at, "a");
    at->intake.replaces = true;
    return at;
}

static void only_on_request_and_the_old_content_is_then_a_conflict_for_good(void)
{
    ledger_fixture *at = with_a_cancelled_job();
    at->intake.replaces = false;
    assert_conflict(at, RIGHT, "--replace");
    at->intake.replaces = true;
    fixture_admit(at, RIGHT);
    assert_true(at->intake.created == 1 && at->intake.replaced == 1);
    assert_string_equal(fixture_list(at, (job_filter){ .batch = { "one" } }), "");
    assert_string_equal(fixture_list(at, (job_filter){ .batch = { "two" } }), "a");
    assert_conflict(at, WRONG, "has been replaced");
    fixture_verify(at);
    cancel(at, "a");
    assert_conflict(at, WRONG, "has been replaced");
    fixture_admit(at, RIGHT);
    assert_true(at->intake.created == 0 && at->intake.cancelled == 1);

    event first = { 0 };
    event second = { 0 };
    assert_true(events_read(at->open, (event_number){ 1 }, &first, &at->problem) &&
                events_read(at->open, (event_number){ 2 }, &second, &at->problem));
    assert_int_equal(first.job.request.amount.minor_units, 100000);
    assert_true(span_is(first.job.request.data, "{\"card\":\"first\"}"));
    assert_int_equal(second.job.request.amount.minor_units, 1000);
    assert_string_not_equal(event_id_of(&first).text, event_id_of(&second).text);
    fixture_verify(at);
}

static void an_unchanged_job_is_sent_again_once_for_each_new_batch(void)
{
    ledger_fixture *at = fixture_new();
    at->intake.replaces = true;
    const char *const batches[] = { "one", "two", "one", "two", "three" };
    const uint64_t created[] = { 1, 1, 0, 0, 1 };
    for (size_t i = 0; i < COUNT_OF(batches); i++) {
        fixture_charge(at, "a", formatted("'batch': '%s'", batches[i]));
        assert_int_equal(at->intake.created, created[i]);
        cancel(at, "a");
    }
    fixture_verify(at);
}

static void a_key_is_kept_only_if_nothing_was_sent_under_it(void)
{
    ledger_fixture *at = with_a_cancelled_job();
    const verdict answers[] = { VERDICT_REJECTED, VERDICT_DECLINED, VERDICT_NOT_EXECUTED };
    for (uint32_t i = 0; i < COUNT_OF(answers); i++) {
        fixture_admit(at, formatted("{'id': 'a', 'amount': '%u'}", i + 1));
        assert_int_equal(fixture_job(at, "a").status.attempt, i + 1);
        send_one(at, "a", answers[i]);
    }
    assert_conflict(at, RIGHT, "neither cancelled nor failed");
    job_input late = fixture_answer_to(&at->leased[0], VERDICT_SUCCEEDED);
    cancel(at, "a");
    fixture_admit(at, RIGHT);
    assert_int_equal(fixture_job(at, "a").status.attempt, 4);
    assert_true(fixture_try(at, "a", late));
    assert_string_equal(fixture_job(at, "a").status.code.text, "late_success");
    assert_conflict(at, "{'id': 'a', 'amount': '77'}", "neither cancelled nor failed");
}

static void a_key_that_a_restore_would_replay_is_left_only_after_its_window(void)
{
    ledger_fixture *at = fixture_new();
    policy *rules = &at->rules.gateways[0].policy;
    rules->keeps_declines = true;
    rules->pinned.capabilities = (capabilities){ .idempotency_window = HOURS(1) };
    pinned_set_id(&rules->pinned);
    fixture_commit(at);
    at->intake.replaces = true;
    fixture_admit(at, WRONG);
    send_one(at, "a", VERDICT_REJECTED);
    assert_conflict(at, RIGHT, "for another 1h");
    fixture_wait(at, HOURS(1));
    fixture_admit(at, RIGHT);
    assert_int_equal(fixture_job(at, "a").status.attempt, 2);
}

static void what_was_paid_or_would_be_paid_elsewhere_is_refused(void)
{
    ledger_fixture *at = with_a_cancelled_job();
    assert_conflict(at, "{'id': 'a', 'amount': '10', 'gateway': 'spare'}", "keep its gateway");
    assert_conflict(at, "{'id': 'a', 'kind': 'call'}", "keep its kind");
    at->intake.claim.epoch.value = 1;
    assert_conflict(at, RIGHT, "exists already");
    at->intake.claim.epoch.value = 0;
    fixture_admit(at, RIGHT);
    send_one(at, "a", VERDICT_SUCCEEDED);
    assert_conflict(at, "{'id': 'a', 'amount': '11'}", "money has moved");
}

static void a_corrected_refund_must_fit_its_charge(void)
{
    ledger_fixture *at = with_a_cancelled_job();
    fixture_admit(at, RIGHT ", {'id': 'r', 'kind': 'refund', 'charge': 'a', 'amount': '9'}");
    send_one(at, "a", VERDICT_SUCCEEDED);
    cancel(at, "r");
    assert_conflict(at, "{'id': 'r', 'kind': 'refund', 'charge': 'a', 'amount': '11'}", "is left");
    fixture_admit(at, "{'id': 'r', 'kind': 'refund', 'charge': 'a', 'amount': '4'}");
    assert_int_equal(fixture_job(at, "a").status.refunds.reserved_minor, 400);
    fixture_verify(at);
}

static void it_has_its_own_data_and_a_new_place_in_line(void)
{
    ledger_fixture *at = fixture_new();
    at->intake.replaces = true;
    fixture_charge(at, "a b", "'order_key': 'k'");
    send_one(at, "a", VERDICT_DECLINED);
    job_input retry = { .kind = INPUT_RETRY, .action.retry.data = SPAN_LITERAL("{\"n\":1}") };
    assert_true(fixture_try(at, "a", retry));
    cancel(at, "a");
    fixture_admit(at, "{'id': 'a', 'amount': '5', 'order_key': 'k', 'data': {'n': 2}}");
    assert_true(span_is(fixture_job(at, "a").request.data, "{\"n\":2}"));
    assert_string_equal(fixture_lease(at, 2), "b");
    fixture_verify(at);
}

static void prune_all(ledger_fixture *at)
{
    while (fixture_lease_deliveries(at)[0] != '\0')
        for (uint32_t i = 0; i < at->count; i++)
            outbox_settle(at->open, &at->deliveries[i], DELIVERY_DONE, NULL);
    fixture_wait(at, DAYS(2));
    retention_step(at->open, DAYS(1), &(pruning){ .in_pass = false });
    job pruned = fixture_job(at, "a");
    assert_true(job_is_pruned(&pruned));
    fixture_verify(at);
}

static void pruning_forgets_the_data_and_not_that_it_was_replaced(void)
{
    ledger_fixture *at = with_a_cancelled_job();
    prune_all(at);
    fixture_admit(at, RIGHT);
    fixture_verify(at);
    cancel(at, "a");
    fixture_admit(at, "{'id': 'a', 'amount': '3'}");
    cancel(at, "a");
    prune_all(at);
    assert_conflict(at, WRONG, "has been replaced");
    assert_conflict(at, RIGHT, "has been replaced");
    fixture_admit(at, "{'id': 'a', 'amount': '10', 'priority': 3, 'data': {'card': 'third'}}");
    assert_int_equal(at->intake.replaced, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(only_on_request_and_the_old_content_is_then_a_conflict_for_good),
        SYSTEM_TEST(an_unchanged_job_is_sent_again_once_for_each_new_batch),
        SYSTEM_TEST(a_key_is_kept_only_if_nothing_was_sent_under_it),
        SYSTEM_TEST(a_key_that_a_restore_would_replay_is_left_only_after_its_window),
        SYSTEM_TEST(what_was_paid_or_would_be_paid_elsewhere_is_refused),
        SYSTEM_TEST(a_corrected_refund_must_fit_its_charge),
        SYSTEM_TEST(it_has_its_own_data_and_a_new_place_in_line),
        SYSTEM_TEST(pruning_forgets_the_data_and_not_that_it_was_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
