/* The state machine under rules 6 to 8: answers that disagree, late news, and refunds. */
#include "tests/support/test_job.h"

static void an_answer_that_disagrees_with_the_job_means_review(void)
{
    static const struct {
        const char *when;
        answer said;
        bool id_elsewhere;
    } rows[] = {
        { "another amount", { .has_amount = true, .amount = { 999, { "USD" } } }, false },
        { "an amount of 0", { .has_amount = true }, false },
        { "another currency", { .amount = { 0, { "EUR" } } }, false },
        { "another key", { .key = { "b" } }, false },
        { "another job's id", { .id = { "g9" } }, true },
    };
    static const verdict verdicts[] = { VERDICT_SUCCEEDED, VERDICT_DECLINED, VERDICT_ACCEPTED };
    for (size_t i = 0; i < COUNT_OF(rows) * COUNT_OF(verdicts); i++) {
        test_job *on = test_job_new(OFFERS_ALL);
        answer said = rows[i % COUNT_OF(rows)].said;
        said.verdict = verdicts[i / COUNT_OF(rows)];
        test_job_lease(on);
        on->gateway_id_elsewhere = rows[i % COUNT_OF(rows)].id_elsewhere;
        test_job_answer(on, said);
        if (on->job.status.review != REVIEW_MISMATCH || test_job_lease(on) != CALL_NONE ||
            test_job_try(on, (job_input){ .kind = INPUT_RETRY }) ||
            test_job_try(on, (job_input){ .kind = INPUT_CANCEL }) ||
            on->job.status.gateway_id.text[0] != 0)
            give_up("%s with %s", verdict_name(said.verdict), rows[i % COUNT_OF(rows)].when);
    }
}

static void an_answer_may_repeat_what_the_job_says(void)
{
    test_job *on = test_job_new(OFFERS_ALL);
    test_job_lease(on);
    test_job_answer(on, (answer){ .verdict = VERDICT_SUCCEEDED,
                                  .id = { "g1" },
                                  .has_amount = true,
                                  .amount = { 1000, { "USD" } },
                                  .key = { "a" } });
    assert_state(on, "succeeded");
}

static void a_success_under_another_id_than_was_accepted_means_review(void)
{
    test_job *on = test_job_sent(OFFERS_ALL, VERDICT_ACCEPTED);
    test_job_callback(on, 1, answer_with_id(VERDICT_SUCCEEDED, "g2"));
    assert_review(on, "answer_mismatch");
    test_job_callback(on, 1, answer_of(VERDICT_DECLINED));
    assert_review(on, "answer_mismatch");
}

static void the_id_of_another_keys_payment_is_not_taken(void)
{
    test_job *on = test_job_new(OFFERS_ALL);
    test_job_lease(on);
    test_job_answer(on, (answer){ .verdict = VERDICT_SUCCEEDED, .id = { "g9" }, .key = { "b" } });
    assert_review(on, "answer_mismatch");
    assert_string_equal(on->job.status.gateway_id.text, "");
}

static void not_found_for_another_key_proves_nothing(void)
{
    test_job *on = test_job_sent(OFFERS_SETTLING, VERDICT_UNKNOWN);
    test_job_wait(on, MINUTES(6));
    assert_int_equal(test_job_lease(on), CALL_QUERY);
    test_job_answer(on, (answer){ .verdict = VERDICT_NOT_FOUND, .key = { "b" } });
    assert_review(on, "answer_mismatch");
    assert_int_equal(test_job_lease(on), CALL_NONE);
}

static void of_stale_answers_only_success_and_reversal_count(void)
{
    for (verdict said = 0; said < VERDICTS; said++) {
        test_job *on = test_job_new(OFFERS_KEYS);
        test_job_lease(on);
        job_input stale = on->answer;
        test_job_take(on, INPUT_LEASE_LOST);
        assert_int_equal(test_job_lease(on), CALL_SEND);
        stale.result.news.answer = answer_of(said);
        assert_true(test_job_try(on, stale));
        assert_true(on->to_do.stale && on->to_do.record);
        if (said == VERDICT_SUCCEEDED)
            assert_state(on, "succeeded");
        else
            assert_state(on, said == VERDICT_REVERSED ? "review" : "processing");
    }
}

static void nothing_but_a_reversal_undoes_a_success(void)
{
    for (verdict said = 0; said < VERDICTS; said++) {
        test_job *on = test_job_sent(OFFERS_ALL, VERDICT_SUCCEEDED);
        test_job_callback(on, 1, answer_of(said));
        assert_true(on->to_do.record);
        assert_int_equal(on->to_do.announce, said == VERDICT_REVERSED);
        assert_state(on, said == VERDICT_REVERSED ? "review" : "succeeded");
    }
}

static void a_callback_may_beat_the_answer(void)
{
    for (verdict said = 0; said < VERDICT_REVERSED; said++) {
        test_job *on = test_job_new(OFFERS_NOTHING);
        test_job_lease(on);
        test_job_callback(on, 1, answer_of(VERDICT_SUCCEEDED));
        assert_true(on->to_do.announce);
        test_job_answer(on, answer_of(said));
        assert_state(on, "succeeded");
        assert_false(on->to_do.announce);
    }
    test_job *accepted = test_job_new(OFFERS_NOTHING);
    test_job_lease(accepted);
    test_job_callback(accepted, 1, answer_of(VERDICT_ACCEPTED));
    test_job_answer(accepted, answer_of(VERDICT_REJECTED));
    assert_state(accepted, "submitted");
}

static void a_callback_settles_a_job_in_review(void)
{
    test_job *on = test_job_sent(OFFERS_NOTHING, VERDICT_UNKNOWN);
    test_job declined = *on;
    test_job_callback(on, 1, answer_of(VERDICT_SUCCEEDED));
    assert_state(on, "succeeded");
    test_job_callback(&declined, 1, answer_of(VERDICT_DECLINED));
    assert_state(&declined, "failed");
}

static void success_for_a_job_called_unpaid_means_review_with_an_event(void)
{
    test_job *cancelled = test_job_new(OFFERS_ALL);
    test_job_take(cancelled, INPUT_CANCEL);
    test_job *jobs[] = { cancelled, test_job_sent(OFFERS_ALL, VERDICT_DECLINED),
                         test_job_sent(OFFERS_ALL, VERDICT_REJECTED) };
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        test_job_callback(jobs[i], 1, answer_with_id(VERDICT_SUCCEEDED, "g2"));
        assert_review(jobs[i], "late_success");
        assert_true(jobs[i]->to_do.announce);
        assert_string_equal(jobs[i]->job.status.gateway_id.text, "g2");
    }
}

static void acceptance_is_news_after_a_rejection_and_not_after_a_decline(void)
{
    test_job *rejected = test_job_sent(OFFERS_ALL, VERDICT_REJECTED);
    test_job_callback(rejected, 1, answer_of(VERDICT_ACCEPTED));
    assert_state(rejected, "review");
    test_job *declined = test_job_sent(OFFERS_ALL, VERDICT_DECLINED);
    test_job_callback(declined, 1, answer_of(VERDICT_ACCEPTED));
    assert_state(declined, "failed");
}

static test_job *at_second_attempt(capabilities made)
{
    test_job *on = test_job_sent(made, VERDICT_DECLINED);
    test_job_take(on, INPUT_RETRY);
    return on;
}

static void an_old_keys_decline_does_not_fail_the_new_attempt(void)
{
    test_job *on = at_second_attempt(OFFERS_ALL);
    assert_exchange(on, CALL_SEND, VERDICT_UNKNOWN);
    test_job_callback(on, 1, answer_of(VERDICT_DECLINED));
    assert_state(on, "unknown");
}

static void an_old_keys_success_stops_the_new_attempt(void)
{
    test_job *on = at_second_attempt(OFFERS_ALL);
    test_job_callback(on, 1, answer_of(VERDICT_SUCCEEDED));
    assert_review(on, "late_success");
    assert_int_equal(test_job_lease(on), CALL_NONE);

    assert_true(test_job_resolve(on, RESOLVE_SUCCEEDED, ""));
    test_job_callback(on, 1, answer_of(VERDICT_REVERSED));
    assert_review(on, "reversed");
}

static void a_second_payment_is_never_taken_for_the_first(void)
{
    test_job *paid = test_job_sent(OFFERS_ALL, VERDICT_SUCCEEDED);
    test_job_callback(paid, 1, answer_with_id(VERDICT_SUCCEEDED, "g2"));
    assert_review(paid, "second_success");
    assert_string_equal(paid->job.status.gateway_id.text, "g1");

    test_job *overtaken = at_second_attempt(OFFERS_ALL);
    test_job_lease(overtaken);
    test_job_answer(overtaken, answer_with_id(VERDICT_ACCEPTED, "g2"));
    test_job_callback(overtaken, 1, answer_of(VERDICT_SUCCEEDED));
    assert_true(test_job_resolve(overtaken, RESOLVE_SUCCEEDED, ""));
    test_job_callback(overtaken, 2, answer_with_id(VERDICT_SUCCEEDED, "g2"));
    assert_review(overtaken, "second_success");

    test_job *nameless = at_second_attempt(OFFERS_NOTHING);
    assert_exchange(nameless, CALL_SEND, VERDICT_UNKNOWN);
    assert_true(test_job_resolve(nameless, RESOLVE_SUCCEEDED, ""));
    test_job_callback(nameless, 1, answer_of(VERDICT_SUCCEEDED));
    assert_review(nameless, "second_success");
}

static void a_reversed_charge_is_not_refunded_after_its_compensation_failed(void)
{
    test_job *on = test_job_sent(OFFERS_ALL, VERDICT_SUCCEEDED);
    test_job_take(on, INPUT_COMPENSATE);
    assert_true(
        test_job_try(on, (job_input){ .kind = INPUT_REFUND_MOVED, .refund = { -1000, 0, true } }));
    test_job_callback(on, 1, answer_of(VERDICT_SUCCEEDED));
    test_job_callback(on, 1, answer_of(VERDICT_DECLINED));
    assert_review(on, "compensation_failed");
    test_job_callback(on, 1, answer_of(VERDICT_REVERSED));
    assert_review(on, "reversed");
    test_job_take(on, INPUT_COMPENSATE);
    assert_int_equal(on->to_do.compensate_amount.minor_units, 0);
}

static void a_refund_waits_for_its_charge_and_is_cancelled_if_that_is_not_paid(void)
{
    for (job_state state = 0; state <= STATE_CANCELLED; state++) {
        test_job *on = test_job_refund(OFFERS_ALL, state);
        assert_int_equal(test_job_lease(on), state == STATE_SUCCEEDED ? CALL_SEND : CALL_NONE);
        if (state == STATE_FAILED || state == STATE_CANCELLED)
            assert_state(on, "cancelled");
        else if (state != STATE_SUCCEEDED)
            assert_state(on, "pending");
    }
    test_job *nameless = test_job_refund(OFFERS_ALL, STATE_SUCCEEDED);
    nameless->charge.status.gateway_id = (gateway_id){ "" };
    assert_int_equal(test_job_lease(nameless), CALL_NONE);
}

static void a_refund_is_retried_only_if_enough_is_left(void)
{
    test_job *on = test_job_refund(OFFERS_ALL, STATE_SUCCEEDED);
    assert_exchange(on, CALL_SEND, VERDICT_DECLINED);
    on->charge.status.refunds.reserved_minor = 601;
    assert_false(test_job_try(on, (job_input){ .kind = INPUT_RETRY }));
    on->charge.status.refunds.reserved_minor = 600;
    test_job_take(on, INPUT_RETRY);
}

static void no_refund_is_sent_while_refunds_claim_more_than_the_charge(void)
{
    test_job *unsent = test_job_refund(OFFERS_KEYS, STATE_SUCCEEDED);
    test_job in_doubt = *unsent;
    unsent->charge.status.refunds.reserved_minor = 1001;
    assert_int_equal(test_job_lease(unsent), CALL_NONE);
    assert_state(unsent, "pending");
    unsent->charge.status.refunds.paid_minor = 601;
    test_job_take(unsent, INPUT_RECONSIDER);
    assert_state(unsent, "cancelled");
    assert_code(unsent, "charge_already_refunded");

    assert_exchange(&in_doubt, CALL_SEND, VERDICT_UNKNOWN);
    in_doubt.charge.status.refunds.reserved_minor = 1001;
    assert_int_equal(test_job_lease(&in_doubt), CALL_NONE);
    assert_state(&in_doubt, "review");
    assert_false(test_job_try(&in_doubt, (job_input){ .kind = INPUT_RETRY }));
    assert_false(test_job_resolve(&in_doubt, RESOLVE_NOT_EXECUTED, ""));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(an_answer_that_disagrees_with_the_job_means_review),
        SYSTEM_TEST(an_answer_may_repeat_what_the_job_says),
        SYSTEM_TEST(a_success_under_another_id_than_was_accepted_means_review),
        SYSTEM_TEST(the_id_of_another_keys_payment_is_not_taken),
        SYSTEM_TEST(not_found_for_another_key_proves_nothing),
        SYSTEM_TEST(of_stale_answers_only_success_and_reversal_count),
        SYSTEM_TEST(nothing_but_a_reversal_undoes_a_success),
        SYSTEM_TEST(a_callback_may_beat_the_answer),
        SYSTEM_TEST(a_callback_settles_a_job_in_review),
        SYSTEM_TEST(success_for_a_job_called_unpaid_means_review_with_an_event),
        SYSTEM_TEST(acceptance_is_news_after_a_rejection_and_not_after_a_decline),
        SYSTEM_TEST(an_old_keys_decline_does_not_fail_the_new_attempt),
        SYSTEM_TEST(an_old_keys_success_stops_the_new_attempt),
        SYSTEM_TEST(a_second_payment_is_never_taken_for_the_first),
        SYSTEM_TEST(a_reversed_charge_is_not_refunded_after_its_compensation_failed),
        SYSTEM_TEST(a_refund_waits_for_its_charge_and_is_cancelled_if_that_is_not_paid),
        SYSTEM_TEST(a_refund_is_retried_only_if_enough_is_left),
        SYSTEM_TEST(no_refund_is_sent_while_refunds_claim_more_than_the_charge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
