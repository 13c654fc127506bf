/* Orders that stay payable, and keys whose requests have been reworded. */
#include "tests/support/test_job.h"

#define OFFERS_REPLAY ((capabilities){ .idempotency_window = HOURS(1), .query = true })

static test_job *closing_gateway(bool prepares)
{
    test_job *on = test_job_unsubmitted(OFFERS_REPLAY);
    on->policy.closes = true;
    on->policy.pinned.prepares = prepares;
    on->policy.order_lifetime = prepares ? MINUTES(0) : MINUTES(10);
    test_job_take(on, INPUT_SUBMITTED);
    if (prepares)
        assert_exchange(on, CALL_PREPARE, VERDICT_PREPARED);
    return on;
}

static test_job *waiting_order(void)
{
    test_job *on = closing_gateway(false);
    answer said = answer_of(VERDICT_ACCEPTED);
    said.link = (payment_link){ "pay://1" };
    test_job_lease(on);
    test_job_answer(on, said);
    assert_exchange(on, CALL_QUERY, VERDICT_PREPARED);
    assert_string_equal(on->job.status.link.text, "pay://1");
    return on;
}

static void an_order_is_closed_at_its_expiry_however_long_the_backoff(void)
{
    test_job *on = waiting_order();
    on->policy.backoff = (backoff){ HOURS(1), HOURS(1) };
    assert_exchange(on, CALL_QUERY, VERDICT_ACCEPTED);
    assert_int_equal(on->job.status.due.ms - on->job.status.current.first_lease.steady.ms,
                     MINUTES(10).ms);
    test_job_wait(on, MINUTES(10));
    test_job_take(on, INPUT_RECONSIDER);
    assert_string_equal(on->job.status.link.text, "");
    assert_exchange(on, CALL_CLOSE, VERDICT_DECLINED);
    assert_state(on, "failed");
    assert_code(on, "order_expired");
    test_job_take(on, INPUT_RETRY);
    assert_int_equal(on->job.status.attempt, 2);
}

static void a_jump_of_the_clock_closes_no_order_until_it_is_confirmed(void)
{
    test_job *on = waiting_order();
    on->now.wall.unix_ms += DAYS(365).ms;
    on->now.wall_doubt = DAYS(365);
    test_job_take(on, INPUT_RECONSIDER);
    assert_exchange(on, CALL_QUERY, VERDICT_ACCEPTED);
    assert_false(on->job.status.current.order.closing);
    on->now.wall_doubt.ms = 0;
    test_job_take(on, INPUT_RECONSIDER);
    assert_int_equal(test_job_lease(on), CALL_CLOSE);
}

static void an_order_lives_no_longer_than_its_job(void)
{
    test_job *on = closing_gateway(false);
    on->job.status.expires_at.unix_ms = on->now.wall.unix_ms + MINUTES(1).ms;
    assert_exchange(on, CALL_SEND, VERDICT_ACCEPTED);
    assert_int_equal(on->job.status.current.order.payable_until.unix_ms,
                     on->job.status.expires_at.unix_ms);
    test_job_wait(on, MINUTES(1));
    test_job_take(on, INPUT_RECONSIDER);
    assert_exchange(on, CALL_CLOSE, VERDICT_DECLINED);
    assert_state(on, "cancelled");
    assert_code(on, "expired");
}

static void the_expiry_moves_only_while_no_order_can_exist(void)
{
    test_job *on = closing_gateway(false);
    const wall_time *expiry = &on->job.status.current.order.payable_until;
    assert_exchange(on, CALL_SEND, VERDICT_NOT_EXECUTED);
    int64_t first = expiry->unix_ms;
    assert_exchange(on, CALL_SEND, VERDICT_NOT_EXECUTED);
    assert_int_equal(expiry->unix_ms, first);
    test_job_wait(on, MINUTES(9));
    assert_exchange(on, CALL_SEND, VERDICT_UNKNOWN);
    int64_t second = expiry->unix_ms;
    assert_int_equal(second, on->now.wall.unix_ms + MINUTES(10).ms);
    test_job_wait(on, MINUTES(9));
    assert_exchange(on, CALL_QUERY, VERDICT_NOT_FOUND);
    assert_exchange(on, CALL_SEND, VERDICT_UNKNOWN);
    assert_int_equal(expiry->unix_ms, second);
    test_job_wait(on, MINUTES(1));
    assert_exchange(on, CALL_QUERY, VERDICT_NOT_FOUND);
    assert_review(on, "outcome_unknown");
}

static void a_cancel_closes_first_and_never_refunds(void)
{
    test_job *on = waiting_order();
    test_job_take(on, INPUT_CANCEL);
    assert_state(on, "submitted");
    test_job quicker = *on;
    assert_exchange(on, CALL_CLOSE, VERDICT_DECLINED);
    assert_state(on, "cancelled");
    assert_code(on, "cancelled");

    assert_exchange(&quicker, CALL_CLOSE, VERDICT_UNKNOWN);
    assert_exchange(&quicker, CALL_QUERY, VERDICT_SUCCEEDED);
    assert_state(&quicker, "succeeded");
    assert_false(quicker.to_do.again);
}

static void a_compensation_closes_or_else_refunds(void)
{
    test_job *on = waiting_order();
    test_job_take(on, INPUT_COMPENSATE);
    test_job quicker = *on;
    assert_exchange(on, CALL_CLOSE, VERDICT_DECLINED);
    assert_state(on, "cancelled");
    assert_exchange(&quicker, CALL_CLOSE, VERDICT_SUCCEEDED);
    test_job_take(&quicker, INPUT_RECONSIDER);
    assert_int_equal(quicker.to_do.compensate_amount.minor_units, 1000);
}

static void nothing_to_close_fails_only_a_job_whose_one_send_was_refused(void)
{
    test_job *refused = closing_gateway(false);
    assert_exchange(refused, CALL_SEND, VERDICT_UNPAID);
    assert_exchange(refused, CALL_CLOSE, VERDICT_NOT_FOUND);
    assert_state(refused, "failed");
    assert_code(refused, "unpaid");

    test_job *doubted = closing_gateway(false);
    assert_exchange(doubted, CALL_SEND, VERDICT_UNKNOWN);
    assert_exchange(doubted, CALL_QUERY, VERDICT_NOT_FOUND);
    assert_exchange(doubted, CALL_SEND, VERDICT_UNPAID);
    assert_exchange(doubted, CALL_CLOSE, VERDICT_NOT_FOUND);
    assert_review(doubted, "outcome_unknown");
    assert_exchange(doubted, CALL_QUERY, VERDICT_ACCEPTED);
    assert_exchange(doubted, CALL_CLOSE, VERDICT_DECLINED);
    assert_state(doubted, "failed");

    test_job *accepted = waiting_order();
    test_job_take(accepted, INPUT_CANCEL);
    assert_exchange(accepted, CALL_CLOSE, VERDICT_NOT_FOUND);
    assert_review(accepted, "outcome_unknown");
}

/* Its close would refund it, and is due. */
static test_job *lapsed_barcode(void)
{
    test_job *on = closing_gateway(false);
    test_job_lease(on);
    test_job_answer(on, (answer){ .verdict = VERDICT_ACCEPTED, .close_refunds = true });
    assert_false(test_job_try(on, (job_input){ .kind = INPUT_CANCEL }));
    assert_contains(on->refusal.text, "cancel never refunds");
    test_job_wait(on, HOURS(1));
    test_job_take(on, INPUT_RECONSIDER);
    return on;
}

static void a_close_that_refunds_leaves_only_just_after_the_order_was_seen_unpaid(void)
{
    test_job *on = lapsed_barcode();
    assert_exchange(on, CALL_QUERY, VERDICT_UNKNOWN);
    assert_exchange(on, CALL_QUERY, VERDICT_ACCEPTED);
    test_job delayed = *on;
    assert_int_equal(test_job_lease_now(on), CALL_CLOSE);

    test_job_wait(&delayed, MINUTES(1));
    assert_exchange(&delayed, CALL_QUERY, VERDICT_SUCCEEDED);
    assert_state(&delayed, "succeeded");
}

static void a_payment_is_no_success_while_a_close_may_give_it_back(void)
{
    test_job *on = lapsed_barcode();
    assert_exchange(on, CALL_QUERY, VERDICT_ACCEPTED);
    assert_int_equal(test_job_lease(on), CALL_CLOSE);
    test_job_callback(on, 1, answer_of(VERDICT_SUCCEEDED));
    test_job turned_away = *on;
    test_job_take(on, INPUT_LEASE_LOST);
    test_job_callback(on, 1, answer_of(VERDICT_SUCCEEDED));
    assert_exchange(on, CALL_CLOSE, VERDICT_UNKNOWN);
    assert_exchange(on, CALL_QUERY, VERDICT_SUCCEEDED);
    assert_exchange(on, CALL_CLOSE, VERDICT_DECLINED);
    assert_state(on, "failed");

    test_job_answer(&turned_away, answer_of(VERDICT_REJECTED));
    assert_exchange(&turned_away, CALL_QUERY, VERDICT_SUCCEEDED);
    assert_state(&turned_away, "succeeded");
}

static void nobody_can_call_a_job_unpaid_while_its_order_could_be_paid(void)
{
    test_job *on = closing_gateway(false);
    on->policy.max_sends = 1;
    assert_exchange(on, CALL_SEND, VERDICT_UNKNOWN);
    assert_exchange(on, CALL_QUERY, VERDICT_NOT_FOUND);
    assert_review(on, "sends_spent");
    assert_false(test_job_resolve(on, RESOLVE_NOT_EXECUTED, ""));
    assert_false(test_job_resolve(on, RESOLVE_FAILED, ""));
    assert_contains(on->refusal.text, "is not known to be closed, and can be paid until 2023-");
    test_job_wait(on, MINUTES(10));
    assert_true(test_job_resolve(on, RESOLVE_FAILED, ""));
}

static void a_close_keeps_its_distance_from_the_send(void)
{
    test_job *on = closing_gateway(false);
    on->policy.close_after = SECONDS(15);
    assert_exchange(on, CALL_SEND, VERDICT_UNPAID);
    test_job_wait(on, SECONDS(14));
    assert_int_equal(test_job_lease_now(on), CALL_NONE);
    test_job_wait(on, SECONDS(1));
    assert_int_equal(test_job_lease_now(on), CALL_CLOSE);
}

static void a_prepared_order_that_is_given_up_is_closed(void)
{
    test_job *on = closing_gateway(true);
    test_job cancelled = *on;
    test_job_lease(on);
    assert_false(test_job_try(on, (job_input){ .kind = INPUT_CANCEL }));
    test_job_answer(on, answer_of(VERDICT_REJECTED));
    assert_exchange(on, CALL_CLOSE, VERDICT_DECLINED);
    assert_state(on, "failed");
    assert_code(on, "rejected");

    test_job_take(&cancelled, INPUT_CANCEL);
    assert_exchange(&cancelled, CALL_CLOSE, VERDICT_DECLINED);
    assert_state(&cancelled, "cancelled");
}

static void doubt_about_a_prepared_order_outlives_its_key(void)
{
    test_job *on = closing_gateway(true);
    assert_exchange(on, CALL_SEND, VERDICT_UNKNOWN);
    assert_exchange(on, CALL_QUERY, VERDICT_PREPARED);
    assert_exchange(on, CALL_SEND, VERDICT_UNKNOWN);
    test_job_wait(on, HOURS(25));
    test_job_take(on, INPUT_RECONSIDER);
    assert_review(on, "overdue");
    assert_exchange(on, CALL_QUERY, VERDICT_PREPARED);
    assert_exchange(on, CALL_CLOSE, VERDICT_DECLINED);
    assert_state(on, "failed");
}

static void a_gateway_that_needs_its_own_id_is_not_asked_without_one(void)
{
    test_job *on = test_job_new(OFFERS_ALL);
    on->policy.queried_by_id = KIND_BIT(KIND_CHARGE);
    assert_exchange(on, CALL_SEND, VERDICT_UNKNOWN);
    assert_exchange(on, CALL_SEND, VERDICT_ACCEPTED);
    assert_int_equal(test_job_lease(on), CALL_QUERY);
}

static void a_hint_brings_the_query_forward_and_decides_nothing(void)
{
    test_job *on = test_job_sent(OFFERS_ALL, VERDICT_ACCEPTED);
    assert_int_equal(test_job_lease_now(on), CALL_NONE);
    test_job_callback(on, 1, (answer){ .ask_now = true });
    assert_state(on, "submitted");
    assert_int_equal(test_job_lease_now(on), CALL_QUERY);
}

static void a_key_in_doubt_is_never_sent_in_other_words(void)
{
    test_job *on = test_job_sent(OFFERS_ALL, VERDICT_UNKNOWN);
    on->policy.request_fingerprint[KIND_CHARGE] = 7;
    test_job_wait(on, MINUTES(6));
    assert_exchange(on, CALL_QUERY, VERDICT_NOT_FOUND);
    assert_review(on, "outcome_unknown");
    on->policy.request_fingerprint[KIND_CHARGE] = 0;
    test_job_take(on, INPUT_RETRY);
    assert_exchange(on, CALL_QUERY, VERDICT_NOT_FOUND);
    assert_int_equal(test_job_lease(on), CALL_SEND);

    test_job *turned_away = test_job_sent(OFFERS_KEYS, VERDICT_NOT_EXECUTED);
    turned_away->policy.request_fingerprint[KIND_CHARGE] = 7;
    assert_exchange(turned_away, CALL_SEND, VERDICT_UNKNOWN);
    assert_exchange(turned_away, CALL_SEND, VERDICT_UNKNOWN);
    turned_away->policy.request_fingerprint[KIND_CHARGE] = 0;
    test_job_take(turned_away, INPUT_RECONSIDER);
    assert_review(turned_away, "outcome_unknown");
}

static void absence_is_no_proof_if_it_was_asked_in_other_words(void)
{
    test_job *on = test_job_sent(OFFERS_SETTLING, VERDICT_UNKNOWN);
    test_job_wait(on, MINUTES(6));
    on->policy.request_fingerprint[KIND_CHARGE] = 7;
    assert_int_equal(test_job_lease(on), CALL_QUERY);
    on->policy.request_fingerprint[KIND_CHARGE] = 0;
    test_job_answer(on, answer_of(VERDICT_NOT_FOUND));
    assert_state(on, "unknown");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(an_order_is_closed_at_its_expiry_however_long_the_backoff),
        SYSTEM_TEST(a_jump_of_the_clock_closes_no_order_until_it_is_confirmed),
        SYSTEM_TEST(an_order_lives_no_longer_than_its_job),
        SYSTEM_TEST(the_expiry_moves_only_while_no_order_can_exist),
        SYSTEM_TEST(a_cancel_closes_first_and_never_refunds),
        SYSTEM_TEST(a_compensation_closes_or_else_refunds),
        SYSTEM_TEST(nothing_to_close_fails_only_a_job_whose_one_send_was_refused),
        SYSTEM_TEST(a_close_that_refunds_leaves_only_just_after_the_order_was_seen_unpaid),
        SYSTEM_TEST(a_payment_is_no_success_while_a_close_may_give_it_back),
        SYSTEM_TEST(nobody_can_call_a_job_unpaid_while_its_order_could_be_paid),
        SYSTEM_TEST(a_close_keeps_its_distance_from_the_send),
        SYSTEM_TEST(a_prepared_order_that_is_given_up_is_closed),
        SYSTEM_TEST(doubt_about_a_prepared_order_outlives_its_key),
        SYSTEM_TEST(a_gateway_that_needs_its_own_id_is_not_asked_without_one),
        SYSTEM_TEST(a_hint_brings_the_query_forward_and_decides_nothing),
        SYSTEM_TEST(a_key_in_doubt_is_never_sent_in_other_words),
        SYSTEM_TEST(absence_is_no_proof_if_it_was_asked_in_other_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
