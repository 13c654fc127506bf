/* What a person may do to a job. */
#include "tests/support/test_job.h"

static void cancel_works_only_where_no_money_moved_or_can(void)
{
    static const bool allowed[VERDICTS] = {
        [VERDICT_DECLINED] = true, [VERDICT_REJECTED] = true, [VERDICT_NOT_EXECUTED] = true
    };
    for (verdict said = 0; said < VERDICTS; said++) {
        test_job *on = test_job_sent(OFFERS_ALL, said);
        if (test_job_try(on, (job_input){ .kind = INPUT_CANCEL }) != allowed[said] ||
            (on->job.status.state == STATE_CANCELLED) != allowed[said])
            give_up("after %s", verdict_name(said));
    }
    test_job *on = test_job_new(OFFERS_ALL);
    test_job_lease(on);
    assert_false(test_job_try(on, (job_input){ .kind = INPUT_CANCEL }));
}

static void cancel_rules_out_retries_and_can_be_repeated(void)
{
    test_job *on = test_job_sent(OFFERS_ALL, VERDICT_DECLINED);
    test_job_take(on, INPUT_CANCEL);
    assert_code(on, "declined");
    assert_true(on->to_do.announce && on->to_do.record);
    test_job_take(on, INPUT_CANCEL);
    assert_false(on->to_do.announce);
    assert_false(test_job_try(on, (job_input){ .kind = INPUT_RETRY }));
}

static void only_a_failed_job_takes_new_data(void)
{
    job_input with_data = { .kind = INPUT_RETRY,
                            .action.retry.data = SPAN_LITERAL("{\"card\":2}") };
    assert_false(test_job_try(test_job_sent(OFFERS_ALL, VERDICT_UNKNOWN), with_data));
    assert_false(test_job_try(test_job_sent(OFFERS_ALL, VERDICT_NOT_EXECUTED), with_data));
    test_job *on = test_job_sent(OFFERS_ALL, VERDICT_DECLINED);
    assert_true(test_job_try(on, with_data));
    assert_true(on->to_do.revise);
    assert_state(on, "pending");
}

static void a_repeated_retry_that_names_its_attempt_is_harmless(void)
{
    job_input retry = { .kind = INPUT_RETRY, .action.retry.attempt = 1 };
    test_job *on = test_job_sent(OFFERS_ALL, VERDICT_DECLINED);
    assert_true(test_job_try(on, retry));
    assert_exchange(on, CALL_SEND, VERDICT_DECLINED);
    assert_false(test_job_try(on, retry));
    assert_contains(on->refusal.text, "at attempt 2, not 1");
}

static void a_paid_or_expired_job_cannot_be_retried(void)
{
    assert_false(test_job_try(test_job_sent(OFFERS_ALL, VERDICT_SUCCEEDED),
                              (job_input){ .kind = INPUT_RETRY }));
    test_job *on = test_job_sent(OFFERS_ALL, VERDICT_DECLINED);
    on->job.request.expires_at = on->now.wall;
    assert_false(test_job_try(on, (job_input){ .kind = INPUT_RETRY }));
}

static void retry_takes_the_next_safe_step_now(void)
{
    test_job *on = test_job_sent(OFFERS_ALL, VERDICT_UNKNOWN);
    assert_int_equal(test_job_lease_now(on), CALL_NONE);
    test_job_take(on, INPUT_RETRY);
    assert_int_equal(test_job_lease_now(on), CALL_QUERY);
}

static void retry_in_review_obeys_the_rules_of_doubt(void)
{
    assert_false(test_job_try(test_job_sent(OFFERS_NOTHING, VERDICT_UNKNOWN),
                              (job_input){ .kind = INPUT_RETRY }));

    test_job *unbounded = test_job_sent(OFFERS_QUERY, VERDICT_UNKNOWN);
    assert_exchange(unbounded, CALL_QUERY, VERDICT_NOT_FOUND);
    test_job_take(unbounded, INPUT_RETRY);
    assert_int_equal(test_job_lease_now(unbounded), CALL_QUERY);

    test_job *accepted = test_job_new(OFFERS_KEYS);
    accepted->policy.review_after = MINUTES(1);
    assert_exchange(accepted, CALL_SEND, VERDICT_ACCEPTED);
    test_job_wait(accepted, MINUTES(1));
    test_job_take(accepted, INPUT_RECONSIDER);
    assert_review(accepted, "overdue");
    assert_false(test_job_try(accepted, (job_input){ .kind = INPUT_RETRY }));

    test_job *exhausted = test_job_new(OFFERS_KEYS);
    exhausted->policy.max_sends = 1;
    assert_exchange(exhausted, CALL_SEND, VERDICT_UNKNOWN);
    test_job_take(exhausted, INPUT_RETRY);
    assert_exchange(exhausted, CALL_SEND, VERDICT_REJECTED);
    assert_review(exhausted, "sends_spent");
    assert_string_equal(job_key(&exhausted->job), "a");
    test_job_wait(exhausted, HOURS(1));
    assert_false(test_job_try(exhausted, (job_input){ .kind = INPUT_RETRY }));
}

static void only_a_job_in_review_can_be_resolved(void)
{
    for (resolution as = RESOLVE_SUCCEEDED; as <= RESOLVE_NOT_EXECUTED; as++) {
        assert_false(test_job_resolve(test_job_new(OFFERS_ALL), as, "g2"));
        assert_false(test_job_resolve(test_job_sent(OFFERS_ALL, VERDICT_UNKNOWN), as, "g2"));
        assert_false(test_job_resolve(test_job_sent(OFFERS_ALL, VERDICT_DECLINED), as, "g2"));
        assert_false(test_job_resolve(test_job_sent(OFFERS_ALL, VERDICT_SUCCEEDED), as, "g2"));
    }
}

static void nobody_may_call_a_send_unpaid_before_settle_time(void)
{
    static const verdict verdicts[] = { VERDICT_UNKNOWN, VERDICT_ACCEPTED };
    for (size_t i = 0; i < 2 * COUNT_OF(verdicts); i++) {
        resolution as = i % 2 == 0 ? RESOLVE_FAILED : RESOLVE_NOT_EXECUTED;
        test_job *on = test_job_new((capabilities){ .settle_time = MINUTES(5) });
        on->policy.review_after = MINUTES(1);
        assert_exchange(on, CALL_SEND, verdicts[i / 2]);
        on->policy.pinned.capabilities = OFFERS_NOTHING;
        test_job_wait(on, MINUTES(4));
        test_job_take(on, INPUT_RECONSIDER);
        assert_false(test_job_resolve(on, as, ""));
        assert_contains(on->refusal.text, "settle_time passes in 1m");
        test_job_wait(on, MINUTES(1));
        assert_true(test_job_resolve(on, as, ""));
    }
}

static void a_send_that_is_still_in_flight_cannot_be_called_unpaid(void)
{
    test_job *on = test_job_new(OFFERS_SETTLING);
    test_job_lease(on);
    test_job_callback(on, 1, (answer){ .verdict = VERDICT_ACCEPTED, .has_amount = true });
    assert_state(on, "review");
    test_job_wait(on, SECONDS(35 + 300 - 1));
    assert_false(test_job_resolve(on, RESOLVE_NOT_EXECUTED, ""));
    test_job_wait(on, SECONDS(1));
    assert_true(test_job_resolve(on, RESOLVE_NOT_EXECUTED, ""));
}

static void not_executed_queues_the_job_again_without_announcing_a_failure(void)
{
    test_job *in_gap = test_job_sent(OFFERS_NOTHING, VERDICT_UNKNOWN);
    assert_true(test_job_resolve(in_gap, RESOLVE_NOT_EXECUTED, ""));
    assert_false(in_gap->to_do.announce);
    assert_int_equal(test_job_lease_now(in_gap), CALL_SEND);
    assert_int_equal(in_gap->job.status.attempt, 2);

    test_job *honoured = test_job_new(OFFERS_KEYS);
    honoured->policy.max_sends = 1;
    assert_exchange(honoured, CALL_SEND, VERDICT_UNKNOWN);
    assert_true(test_job_resolve(honoured, RESOLVE_NOT_EXECUTED, ""));
    assert_int_equal(test_job_lease_now(honoured), CALL_SEND);
    assert_string_equal(job_key(&honoured->job), "a");
}

static void a_job_that_was_paid_cannot_be_called_not_executed(void)
{
    test_job *on = test_job_sent(OFFERS_NOTHING, VERDICT_SUCCEEDED);
    test_job_callback(on, 1, answer_with_id(VERDICT_SUCCEEDED, "g2"));
    assert_false(test_job_resolve(on, RESOLVE_NOT_EXECUTED, ""));
}

static void a_job_resolved_as_failed_is_retried_under_a_new_key(void)
{
    test_job *on = test_job_sent(OFFERS_NOTHING, VERDICT_UNKNOWN);
    assert_true(test_job_resolve(on, RESOLVE_FAILED, ""));
    assert_state(on, "failed");
    assert_true(on->to_do.announce);
    test_job_take(on, INPUT_RETRY);
    assert_int_equal(on->job.status.attempt, 2);
}

static void a_gateway_id_can_be_supplied_once_and_never_another_jobs(void)
{
    test_job *on = test_job_sent(OFFERS_NOTHING, VERDICT_UNKNOWN);
    on->gateway_id_elsewhere = true;
    assert_false(test_job_resolve(on, RESOLVE_SUCCEEDED, "g9"));
    on->gateway_id_elsewhere = false;
    assert_true(test_job_resolve(on, RESOLVE_SUCCEEDED, ""));
    assert_state(on, "succeeded");
    assert_true(test_job_resolve(on, RESOLVE_SUCCEEDED, "g1"));
    assert_false(on->to_do.announce);
    assert_false(test_job_resolve(on, RESOLVE_SUCCEEDED, "g2"));
    assert_string_equal(on->job.status.gateway_id.text, "g1");
}

static void a_gateway_id_can_be_put_right_once_no_refund_may_still_name_the_old_one(void)
{
    test_job *on = test_job_sent(OFFERS_ALL, VERDICT_SUCCEEDED);
    test_job_callback(on, 1, answer_with_id(VERDICT_SUCCEEDED, "g2"));
    assert_review(on, "second_success");
    on->job.status.refunds.reserved_minor = 400;
    assert_false(test_job_resolve(on, RESOLVE_SUCCEEDED, "g2"));
    on->job.status.refunds.paid_minor = 400;
    assert_true(test_job_resolve(on, RESOLVE_SUCCEEDED, "g2"));
    assert_string_equal(on->job.status.gateway_id.text, "g2");
}

static void compensate_cancels_what_is_unpaid_and_only_takes_a_charge(void)
{
    test_job *jobs[] = { test_job_new(OFFERS_ALL), test_job_sent(OFFERS_ALL, VERDICT_DECLINED) };
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        test_job_take(jobs[i], INPUT_COMPENSATE);
        assert_state(jobs[i], "cancelled");
        assert_int_equal(jobs[i]->to_do.compensate_amount.minor_units, 0);
    }
    assert_false(test_job_try(test_job_refund(OFFERS_ALL, STATE_SUCCEEDED),
                              (job_input){ .kind = INPUT_COMPENSATE }));
}

static void compensate_settles_the_outcome_first(void)
{
    test_job *on = test_job_sent(OFFERS_SETTLING, VERDICT_UNKNOWN);
    test_job_take(on, INPUT_COMPENSATE);
    assert_state(on, "unknown");
    assert_int_equal(on->to_do.compensate_amount.minor_units, 0);
    test_job unpaid = *on;
    assert_exchange(on, CALL_QUERY, VERDICT_SUCCEEDED);
    assert_true(on->to_do.announce && on->to_do.again);
    test_job_take(on, INPUT_RECONSIDER);
    assert_state(on, "compensating");
    assert_int_equal(on->to_do.compensate_amount.minor_units, 1000);

    test_job_wait(&unpaid, MINUTES(5));
    assert_exchange(&unpaid, CALL_QUERY, VERDICT_NOT_FOUND);
    assert_state(&unpaid, "cancelled");
}

static void compensating_twice_gives_the_money_back_once(void)
{
    test_job *on = test_job_sent(OFFERS_ALL, VERDICT_SUCCEEDED);
    test_job_take(on, INPUT_COMPENSATE);
    assert_int_equal(on->to_do.compensate_amount.minor_units, 1000);
    test_job_take(on, INPUT_COMPENSATE);
    assert_int_equal(on->to_do.compensate_amount.minor_units, 0);
    assert_true(
        test_job_try(on, (job_input){ .kind = INPUT_REFUND_MOVED, .refund = { 0, 1000, false } }));
    assert_state(on, "compensated");
    test_job_take(on, INPUT_COMPENSATE);
    assert_state(on, "compensated");
    assert_int_equal(on->to_do.compensate_amount.minor_units, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(cancel_works_only_where_no_money_moved_or_can),
        SYSTEM_TEST(cancel_rules_out_retries_and_can_be_repeated),
        SYSTEM_TEST(only_a_failed_job_takes_new_data),
        SYSTEM_TEST(a_repeated_retry_that_names_its_attempt_is_harmless),
        SYSTEM_TEST(a_paid_or_expired_job_cannot_be_retried),
        SYSTEM_TEST(retry_takes_the_next_safe_step_now),
        SYSTEM_TEST(retry_in_review_obeys_the_rules_of_doubt),
        SYSTEM_TEST(only_a_job_in_review_can_be_resolved),
        SYSTEM_TEST(nobody_may_call_a_send_unpaid_before_settle_time),
        SYSTEM_TEST(a_send_that_is_still_in_flight_cannot_be_called_unpaid),
        SYSTEM_TEST(not_executed_queues_the_job_again_without_announcing_a_failure),
        SYSTEM_TEST(a_job_that_was_paid_cannot_be_called_not_executed),
        SYSTEM_TEST(a_job_resolved_as_failed_is_retried_under_a_new_key),
        SYSTEM_TEST(a_gateway_id_can_be_supplied_once_and_never_another_jobs),
        SYSTEM_TEST(a_gateway_id_can_be_put_right_once_no_refund_may_still_name_the_old_one),
        SYSTEM_TEST(compensate_cancels_what_is_unpaid_and_only_takes_a_charge),
        SYSTEM_TEST(compensate_settles_the_outcome_first),
        SYSTEM_TEST(compensating_twice_gives_the_money_back_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
