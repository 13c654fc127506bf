/* Keys that a gateway will not take again, and declines that may be of another send. */
#include "tests/support/test_job.h"

static const answer poisoning = { .key_is_poisoned = true };

static test_job *prepared_test_job(void)
{
    test_job *on =
        test_job_unsubmitted((capabilities){ .idempotency_window = HOURS(1), .query = true });
    on->policy.pinned.prepares = on->policy.closes = true;
    pinned_set_id(&on->policy.pinned);
    test_job_take(on, INPUT_SUBMITTED);
    return on;
}

static void a_send_whose_key_is_poisoned_is_not_replayed_even_by_a_person(void)
{
    test_job *on = test_job_new(OFFERS_KEYS);
    test_job_lease(on);
    test_job_answer(on, poisoning);
    assert_review(on, "outcome_unknown");
    assert_false(test_job_try(on, (job_input){ .kind = INPUT_RETRY }));
    test_job_callback(on, 1, answer_of(VERDICT_SUCCEEDED));
    assert_state(on, "succeeded");
}

static void once_it_is_resolved_as_not_executed_it_has_a_new_key(void)
{
    test_job *on = test_job_new(OFFERS_KEYS);
    test_job_lease(on);
    test_job_answer(on, poisoning);
    assert_true(test_job_resolve(on, RESOLVE_NOT_EXECUTED, ""));
    assert_int_equal(test_job_lease(on), CALL_SEND);
    assert_string_not_equal(job_key(&on->job), "a");
}

static void a_prepare_whose_key_is_poisoned_is_made_again_with_no_doubt(void)
{
    test_job *on = prepared_test_job();
    assert_int_equal(test_job_lease(on), CALL_PREPARE);
    test_job_answer(on, poisoning);
    assert_state(on, "retrying");
    assert_int_equal(on->job.status.current.poisoned_prepares, 1);
    assert_exchange(on, CALL_PREPARE, VERDICT_PREPARED);
    assert_exchange(on, CALL_SEND, VERDICT_UNKNOWN);
    assert_exchange(on, CALL_QUERY, VERDICT_PREPARED);
    assert_int_equal(test_job_lease(on), CALL_SEND);
}

static void an_unpaid_order_does_not_fail_a_job_whose_key_may_have_paid_another(void)
{
    test_job *on = prepared_test_job();
    assert_exchange(on, CALL_PREPARE, VERDICT_PREPARED);
    test_job_lease(on);
    test_job_answer(on, poisoning);
    for (int i = 0; i < 3; i++)
        assert_exchange(on, CALL_QUERY, VERDICT_PREPARED);
    assert_review(on, "outcome_unknown");
    assert_false(test_job_try(on, (job_input){ .kind = INPUT_CANCEL }));
    test_job_take(on, INPUT_COMPENSATE);
    assert_exchange(on, CALL_QUERY, VERDICT_UNPAID);
    assert_exchange(on, CALL_QUERY, VERDICT_DECLINED);
    assert_review(on, "outcome_unknown");
}

static void decline_if_accepted(test_job *on, const char *id)
{
    answer said = answer_with_id(VERDICT_DECLINED, id);
    said.if_accepted = true;
    test_job_callback(on, 1, said);
}

static void a_decline_of_another_send_does_not_fail_one_that_is_on_its_way(void)
{
    test_job *on = test_job_new(OFFERS_KEYS);
    test_job_lease(on);
    decline_if_accepted(on, "g0");
    assert_state(on, "processing");
    test_job_answer(on, answer_of(VERDICT_ACCEPTED));
    assert_state(on, "submitted");
    decline_if_accepted(on, "g1");
    assert_state(on, "failed");
}

static void a_decline_that_overtakes_its_acceptance_counts_when_that_comes(void)
{
    test_job *on = test_job_sent(OFFERS_KEYS, VERDICT_UNKNOWN);
    decline_if_accepted(on, "g1");
    assert_state(on, "unknown");
    assert_exchange(on, CALL_SEND, VERDICT_ACCEPTED);
    assert_state(on, "failed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_send_whose_key_is_poisoned_is_not_replayed_even_by_a_person),
        SYSTEM_TEST(once_it_is_resolved_as_not_executed_it_has_a_new_key),
        SYSTEM_TEST(a_prepare_whose_key_is_poisoned_is_made_again_with_no_doubt),
        SYSTEM_TEST(an_unpaid_order_does_not_fail_a_job_whose_key_may_have_paid_another),
        SYSTEM_TEST(a_decline_of_another_send_does_not_fail_one_that_is_on_its_way),
        SYSTEM_TEST(a_decline_that_overtakes_its_acceptance_counts_when_that_comes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
