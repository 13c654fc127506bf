/* The state machine under rules 1 to 5 and 9: when a job may be sent, and when it may be failed. */
#include "tests/support/test_job.h"

static const char second_key[] = "bk303418b13c0324df202699c3426529";

static void each_verdict_on_a_first_send_leads_to_its_state(void)
{
    static const struct {
        verdict said;
        job_state state;
        call_kind next;
        bool announced;
    } rows[] = {
        { VERDICT_SUCCEEDED, STATE_SUCCEEDED, CALL_NONE, true },
        { VERDICT_DECLINED, STATE_FAILED, CALL_NONE, true },
        { VERDICT_REJECTED, STATE_FAILED, CALL_NONE, true },
        { VERDICT_ACCEPTED, STATE_SUBMITTED, CALL_QUERY, false },
        { VERDICT_NOT_EXECUTED, STATE_RETRYING, CALL_SEND, false },
        { VERDICT_UNPAID, STATE_SUBMITTED, CALL_CLOSE, false },
        { VERDICT_REVERSED, STATE_REVIEW, CALL_NONE, true },
        { VERDICT_UNKNOWN, STATE_UNKNOWN, CALL_QUERY, false },
        /* These two are no answer to a send. */
        { VERDICT_NOT_FOUND, STATE_UNKNOWN, CALL_QUERY, false },
        { VERDICT_PREPARED, STATE_UNKNOWN, CALL_QUERY, false },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const test_job *on = test_job_sent(OFFERS_ALL, rows[i].said);
        const job_status *status = &on->job.status;
        if (status->state != rows[i].state || status->next != rows[i].next ||
            on->to_do.announce != rows[i].announced || !on->to_do.record)
            give_up("after %s: %s, and then \"%s\"", verdict_name(rows[i].said),
                    job_state_name(status->state), call_kind_name(status->next));
    }
}

static void a_lease_lasts_for_the_timeout_and_the_grace(void)
{
    test_job *on = test_job_new(OFFERS_ALL);
    assert_state(on, "pending");
    assert_null(job_key(&on->job));
    assert_int_equal(test_job_lease_now(on), CALL_SEND);
    assert_state(on, "processing");
    assert_string_equal(job_key(&on->job), "a");
    assert_int_equal(on->job.status.lease.expires.ms - on->now.steady.ms, 35000);
}

static void a_new_prefix_does_not_change_a_key_that_has_left(void)
{
    static const verdict verdicts[] = { VERDICT_UNKNOWN, VERDICT_NOT_EXECUTED };
    for (size_t i = 0; i < COUNT_OF(verdicts); i++) {
        test_job *on = test_job_sent(OFFERS_KEYS, verdicts[i]);
        on->policy.pinned.prefix = (key_prefix){ "eu1" };
        assert_int_equal(test_job_lease(on), CALL_SEND);
        assert_string_equal(job_key(&on->job), "a");
    }
}

static void a_new_key_follows_a_decline_and_no_other_failure(void)
{
    test_job *declined = test_job_sent(OFFERS_ALL, VERDICT_DECLINED);
    assert_int_equal(test_job_lease(declined), CALL_NONE);
    test_job_take(declined, INPUT_RETRY);
    assert_int_equal(test_job_lease(declined), CALL_SEND);
    assert_int_equal(declined->job.status.attempt, 2);
    assert_string_equal(job_key(&declined->job), second_key);
    assert_string_equal(declined->job.status.gateway_id.text, "");

    test_job *rejected = test_job_sent(OFFERS_ALL, VERDICT_REJECTED);
    test_job_take(rejected, INPUT_RETRY);
    assert_int_equal(test_job_lease(rejected), CALL_SEND);
    assert_int_equal(rejected->job.status.attempt, 1);
    assert_string_equal(job_key(&rejected->job), "a");
}

static void being_turned_away_later_does_not_end_doubt(void)
{
    static const verdict verdicts[] = { VERDICT_NOT_EXECUTED, VERDICT_REJECTED };
    for (size_t i = 0; i < COUNT_OF(verdicts); i++) {
        test_job *on = test_job_sent(OFFERS_KEYS, VERDICT_UNKNOWN);
        assert_exchange(on, CALL_SEND, verdicts[i]);
        assert_state(on, "unknown");
        assert_false(test_job_try(on, (job_input){ .kind = INPUT_CANCEL }));
        assert_exchange(on, CALL_SEND, VERDICT_SUCCEEDED);
        assert_state(on, "succeeded");
    }
}

static void a_lease_that_was_never_used_puts_back_what_was_there(void)
{
    test_job *fresh = test_job_new(OFFERS_NOTHING);
    test_job_lease(fresh);
    test_job_take(fresh, INPUT_LEASE_RETURNED);
    assert_state(fresh, "pending");
    assert_int_equal(test_job_lease_now(fresh), CALL_SEND);

    test_job *in_doubt = test_job_sent(OFFERS_KEYS, VERDICT_UNKNOWN);
    test_job_lease(in_doubt);
    test_job_take(in_doubt, INPUT_LEASE_RETURNED);
    assert_state(in_doubt, "unknown");
}

static void a_lost_lease_puts_a_send_in_doubt_and_is_asked_about_at_once(void)
{
    test_job *on = test_job_new(OFFERS_ALL);
    test_job_lease(on);
    test_job_take(on, INPUT_LEASE_LOST);
    assert_state(on, "unknown");
    assert_true(on->to_do.record);
    assert_int_equal(test_job_lease_now(on), CALL_QUERY);
}

static void a_job_in_doubt_is_asked_about_until_there_is_an_answer(void)
{
    static const verdict failures[] = { VERDICT_UNKNOWN, VERDICT_NOT_EXECUTED, VERDICT_REJECTED };
    test_job *on = test_job_sent(OFFERS_ALL, VERDICT_UNKNOWN);
    test_job_wait(on, MINUTES(10));
    for (size_t i = 0; i < 3 * COUNT_OF(failures); i++) {
        assert_exchange(on, CALL_QUERY, failures[i % COUNT_OF(failures)]);
        assert_state(on, "unknown");
        assert_int_equal(test_job_lease_now(on), CALL_NONE);
    }
    assert_exchange(on, CALL_QUERY, VERDICT_SUCCEEDED);
    assert_state(on, "succeeded");
    assert_string_equal(on->job.status.gateway_id.text, "g1");
}

static void each_replay_has_a_query_before_it(void)
{
    test_job *on = test_job_sent(OFFERS_ALL, VERDICT_UNKNOWN);
    for (int round = 0; round < 3; round++) {
        assert_exchange(on, CALL_QUERY, VERDICT_NOT_FOUND);
        assert_state(on, "unknown");
        assert_exchange(on, CALL_SEND, VERDICT_UNKNOWN);
    }
}

static void a_key_is_replayed_only_while_the_call_and_a_margin_fit_its_window(void)
{
    /* An hour, less 35 seconds for the lease, less the margin. */
    const struct {
        duration settle_time;
        duration last_chance;
    } rows[] = {
        { MINUTES(0), SECONDS(3600 - 35 - 360) },
        { MINUTES(5), SECONDS(3600 - 35 - 360) },
        { MINUTES(10), SECONDS(3600 - 35 - 600) },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        capabilities made = { .idempotency_window = HOURS(1), .settle_time = rows[i].settle_time };
        test_job *on = test_job_sent(made, VERDICT_UNKNOWN);
        test_job_wait(on, MINUTES(20));
        assert_exchange(on, CALL_SEND, VERDICT_UNKNOWN);
        test_job_wait(on, MILLISECONDS(rows[i].last_chance.ms - MINUTES(20).ms));
        assert_int_equal(test_job_lease_now(on), CALL_SEND);
        test_job_take(on, INPUT_LEASE_RETURNED);
        test_job_wait(on, MILLISECONDS(1));
        assert_int_equal(test_job_lease_now(on), CALL_NONE);
        assert_review(on, "outcome_unknown");
    }
}

static void the_window_counts_from_the_first_request_that_left(void)
{
    for (int left = 0; left <= 1; left++) {
        test_job *on = test_job_new(OFFERS_KEYS);
        test_job_lease(on);
        on->answer.result.maybe_sent = left == 1;
        test_job_answer(on, answer_of(VERDICT_NOT_EXECUTED));
        test_job_wait(on, HOURS(2));
        assert_exchange(on, CALL_SEND, VERDICT_UNKNOWN);
        assert_int_equal(test_job_lease(on), left == 1 ? CALL_NONE : CALL_SEND);
    }
}

static void not_found_is_proof_only_from_a_query_begun_after_settle_time(void)
{
    test_job *on = test_job_new(OFFERS_SETTLING);
    test_job_lease(on);
    test_job_wait(on, SECONDS(30));
    test_job_answer(on, answer_of(VERDICT_UNKNOWN));
    test_job_wait(on, MILLISECONDS(MINUTES(5).ms - 1));
    assert_int_equal(test_job_lease_now(on), CALL_QUERY);
    test_job_wait(on, SECONDS(20));
    test_job_answer(on, answer_of(VERDICT_NOT_FOUND));
    assert_state(on, "unknown");

    assert_exchange(on, CALL_QUERY, VERDICT_NOT_FOUND);
    assert_state(on, "retrying");
    assert_exchange(on, CALL_SEND, VERDICT_UNKNOWN);
    assert_string_equal(job_key(&on->job), "a");

    /* It counts from the last send. */
    assert_exchange(on, CALL_QUERY, VERDICT_NOT_FOUND);
    assert_state(on, "unknown");
    assert_int_equal(test_job_lease(on), CALL_QUERY);
}

static void not_found_is_no_proof_once_the_gateway_may_have_forgotten(void)
{
    capabilities made = { .query = true, .query_window = HOURS(1), .settle_time = MINUTES(5) };
    test_job *on = test_job_sent(made, VERDICT_UNKNOWN);
    test_job_wait(on, MINUTES(61));
    assert_exchange(on, CALL_QUERY, VERDICT_NOT_FOUND);
    assert_review(on, "outcome_unknown");
    assert_false(test_job_try(on, (job_input){ .kind = INPUT_CANCEL }));
}

static void a_job_that_was_accepted_is_never_sent_again(void)
{
    test_job *on = test_job_sent(OFFERS_ALL, VERDICT_UNKNOWN);
    assert_exchange(on, CALL_QUERY, VERDICT_ACCEPTED);
    for (int round = 0; round < 10; round++) {
        test_job_wait(on, MINUTES(2));
        assert_exchange(on, CALL_QUERY, VERDICT_NOT_FOUND);
        test_job_take(on, INPUT_RETRY);
        assert_state(on, "submitted");
    }
    assert_int_equal(test_job_lease(test_job_sent(OFFERS_KEYS, VERDICT_ACCEPTED)), CALL_NONE);
}

static void doubt_that_no_rule_covers_goes_to_a_person(void)
{
    test_job *in_gap = test_job_sent(OFFERS_NOTHING, VERDICT_UNKNOWN);
    assert_review(in_gap, "outcome_unknown");
    assert_true(in_gap->to_do.announce);
    assert_int_equal(test_job_lease(in_gap), CALL_NONE);

    test_job *unbounded = test_job_sent(OFFERS_QUERY, VERDICT_UNKNOWN);
    test_job_wait(unbounded, HOURS(12));
    assert_exchange(unbounded, CALL_QUERY, VERDICT_NOT_FOUND);
    assert_review(unbounded, "outcome_unknown");
}

static void doubt_that_outlasts_max_sends_is_not_failure(void)
{
    test_job *on = test_job_new(OFFERS_KEYS);
    for (int sends = 0; sends < 5; sends++)
        assert_exchange(on, CALL_SEND, VERDICT_UNKNOWN);
    assert_review(on, "sends_spent");
}

static void with_no_doubt_reaching_max_sends_is_failure(void)
{
    test_job *on = test_job_new(OFFERS_SETTLING);
    for (int sends = 0; sends < 5; sends++) {
        assert_exchange(on, CALL_SEND, VERDICT_UNKNOWN);
        test_job_wait(on, MINUTES(5));
        assert_exchange(on, CALL_QUERY, VERDICT_NOT_FOUND);
    }
    assert_state(on, "failed");
    assert_code(on, "max_sends");
}

static void a_job_undecided_past_review_after_goes_to_review_with_no_call(void)
{
    static const verdict verdicts[] = { VERDICT_UNKNOWN, VERDICT_ACCEPTED, VERDICT_UNPAID };
    for (size_t i = 0; i < COUNT_OF(verdicts); i++) {
        test_job *on = test_job_sent(OFFERS_ALL, verdicts[i]);
        test_job_wait(on, MILLISECONDS(HOURS(24).ms - 1));
        test_job_take(on, INPUT_RECONSIDER);
        assert_int_not_equal(on->job.status.state, STATE_REVIEW);
        test_job_wait(on, MILLISECONDS(1));
        test_job_take(on, INPUT_RECONSIDER);
        assert_review(on, "overdue");
        assert_true(on->to_do.announce && on->to_do.record);
    }
}

static void a_job_in_review_is_still_queried_and_never_sent(void)
{
    test_job *on = test_job_new(OFFERS_ALL);
    on->policy.review_after = SECONDS(10);
    assert_exchange(on, CALL_SEND, VERDICT_UNKNOWN);
    test_job_wait(on, SECONDS(10));
    test_job_take(on, INPUT_RECONSIDER);
    assert_exchange(on, CALL_QUERY, VERDICT_NOT_FOUND);
    assert_exchange(on, CALL_QUERY, VERDICT_NOT_FOUND);
    assert_review(on, "overdue");
    assert_false(on->to_do.announce);
    test_job paid_after_all = *on;
    assert_exchange(&paid_after_all, CALL_QUERY, VERDICT_SUCCEEDED);
    assert_state(&paid_after_all, "succeeded");

    test_job_wait(on, MINUTES(5));
    assert_exchange(on, CALL_QUERY, VERDICT_NOT_FOUND);
    assert_int_equal(test_job_lease(on), CALL_NONE);
    assert_state(on, "review");
}

static test_job *in_review_for_good(void)
{
    test_job *on = test_job_new(OFFERS_QUERY);
    on->policy.review_after = SECONDS(10);
    assert_exchange(on, CALL_SEND, VERDICT_UNKNOWN);
    test_job_wait(on, SECONDS(10));
    test_job_take(on, INPUT_RECONSIDER);
    assert_exchange(on, CALL_QUERY, VERDICT_NOT_FOUND);
    assert_state(on, "review");
    return on;
}

static void queries_about_a_job_in_review_slow_down_without_limit(void)
{
    test_job *on = in_review_for_good();
    int queries = 0;
    while (on->job.status.due.ms - on->now.steady.ms < DAYS(365).ms) {
        assert_exchange(on, CALL_QUERY, VERDICT_NOT_FOUND);
        assert_in_range(++queries, 1, 200);
    }
    assert_exchange(on, CALL_QUERY, VERDICT_SUCCEEDED);
    assert_state(on, "succeeded");
}

static void an_answer_about_a_job_in_review_is_recorded_only_if_it_differs_from_the_last(void)
{
    static const struct {
        verdict said;
        bool is_recorded;
    } rows[] = {
        { VERDICT_NOT_FOUND, false }, { VERDICT_NOT_FOUND, false }, { VERDICT_UNKNOWN, true },
        { VERDICT_UNKNOWN, false },   { VERDICT_NOT_FOUND, true },  { VERDICT_SUCCEEDED, true },
    };
    test_job *on = in_review_for_good();
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_exchange(on, CALL_QUERY, rows[i].said);
        if (on->to_do.record != rows[i].is_recorded)
            give_up("answer %zu, %s", i, verdict_name(rows[i].said));
    }
}

static void another_account_is_neither_asked_nor_sent_a_job_in_doubt(void)
{
    test_job *on = test_job_sent(OFFERS_ALL, VERDICT_UNKNOWN);
    on->policy.pinned.account = 2;
    assert_int_equal(test_job_lease(on), CALL_NONE);
    assert_review(on, "account_changed");
    assert_false(test_job_try(on, (job_input){ .kind = INPUT_RETRY }));

    test_job *unsent = test_job_sent(OFFERS_ALL, VERDICT_NOT_EXECUTED);
    unsent->policy.pinned.account = 2;
    assert_exchange(unsent, CALL_SEND, VERDICT_UNKNOWN);
    assert_int_equal(test_job_lease(unsent), CALL_QUERY);
}

static void of_old_and_new_capabilities_the_more_cautious_hold(void)
{
    const capabilities long_keys = { .idempotency_window = DAYS(1) };
    const capabilities slow = { .query = true, .settle_time = HOURS(3) };
    const capabilities forgetful = { .query = true,
                                     .query_window = HOURS(1),
                                     .settle_time = MINUTES(5) };
    const capabilities pairs[][2] = {
        { long_keys, OFFERS_NOTHING },  { long_keys, OFFERS_KEYS },
        { OFFERS_SETTLING, slow },      { OFFERS_SETTLING, OFFERS_QUERY },
        { OFFERS_SETTLING, forgetful },
    };
    /* The first of each pair alone would permit a send after two hours. */
    for (size_t i = 0; i < 3 * COUNT_OF(pairs); i++) {
        const capabilities *pair = pairs[i / 3];
        test_job *on = test_job_sent(pair[i % 3 == 1], VERDICT_UNKNOWN);
        on->policy.pinned.capabilities = pair[i % 3 == 2];
        test_job_wait(on, HOURS(2));
        if (test_job_lease(on) == CALL_QUERY)
            test_job_answer(on, answer_of(VERDICT_NOT_FOUND));
        if ((test_job_lease(on) == CALL_SEND) != (i % 3 == 0))
            give_up("pair %zu, in arrangement %zu", i / 3, i % 3);
    }
}

/* Sent once, to no effect; then in doubt under `interim`; then back under the first promises. */
static test_job *sent_under(capabilities first, capabilities interim)
{
    test_job *on = test_job_sent(first, VERDICT_NOT_EXECUTED);
    on->policy.pinned.capabilities = interim;
    assert_int_equal(test_job_lease(on), CALL_SEND);
    on->policy.pinned.capabilities = first;
    test_job_answer(on, answer_of(VERDICT_UNKNOWN));
    return on;
}

static void the_capabilities_under_which_a_send_left_hold_after_they_are_withdrawn(void)
{
    assert_int_equal(test_job_lease(sent_under(OFFERS_KEYS, OFFERS_NOTHING)), CALL_NONE);

    test_job *slow =
        sent_under(OFFERS_SETTLING, (capabilities){ .query = true, .settle_time = HOURS(1) });
    test_job_wait(slow, MINUTES(59));
    assert_exchange(slow, CALL_QUERY, VERDICT_NOT_FOUND);
    assert_state(slow, "unknown");
    test_job_wait(slow, MINUTES(1));
    assert_exchange(slow, CALL_QUERY, VERDICT_NOT_FOUND);
    assert_state(slow, "retrying");

    test_job *in_gap = sent_under(OFFERS_NOTHING, (capabilities){ .settle_time = HOURS(1) });
    assert_state(in_gap, "review");
    assert_false(test_job_resolve(in_gap, RESOLVE_NOT_EXECUTED, ""));
}

static void not_found_is_judged_by_the_capabilities_under_which_it_was_asked(void)
{
    test_job *on = test_job_sent(OFFERS_SETTLING, VERDICT_UNKNOWN);
    test_job_wait(on, MINUTES(20));
    on->policy.pinned.capabilities.query_window = MINUTES(10);
    assert_int_equal(test_job_lease(on), CALL_QUERY);
    on->policy.pinned.capabilities = OFFERS_SETTLING;
    test_job_answer(on, answer_of(VERDICT_NOT_FOUND));
    assert_review(on, "outcome_unknown");
}

static void a_window_is_closed_as_soon_as_either_clock_says_so(void)
{
    test_job *jumped_ahead = test_job_sent(OFFERS_KEYS, VERDICT_UNKNOWN);
    jumped_ahead->now.wall.unix_ms += HOURS(1).ms;
    assert_int_equal(test_job_lease(jumped_ahead), CALL_NONE);

    test_job *set_back = test_job_sent(OFFERS_KEYS, VERDICT_UNKNOWN);
    set_back->now.steady.ms += HOURS(1).ms;
    assert_int_equal(test_job_lease(set_back), CALL_NONE);
}

static void the_wall_clock_cannot_make_a_request_settle(void)
{
    test_job *on = test_job_sent(OFFERS_SETTLING, VERDICT_UNKNOWN);
    on->now.wall.unix_ms += DAYS(2).ms;
    assert_exchange(on, CALL_QUERY, VERDICT_NOT_FOUND);
    assert_state(on, "unknown");
}

static void after_a_reboot_a_window_is_open_only_if_its_age_can_be_told(void)
{
    const struct {
        duration wall_moves_by;
        bool was_synchronised;
        bool synchronised;
        call_kind call;
    } rows[] = {
        { MINUTES(1), true, true, CALL_SEND },  { MINUTES(1), true, false, CALL_NONE },
        { MINUTES(1), false, true, CALL_NONE }, { HOURS(1), true, true, CALL_NONE },
        { MINUTES(-9), true, true, CALL_NONE },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        test_job *on = test_job_new(OFFERS_KEYS);
        on->now.wall_synchronised = rows[i].was_synchronised;
        assert_exchange(on, CALL_SEND, VERDICT_UNKNOWN);
        test_job_wait(on, MINUTES(10));
        test_job_reboot(on, rows[i].wall_moves_by, rows[i].synchronised);
        if (test_job_lease(on) != rows[i].call)
            give_up("row %zu", i);
    }
}

static void an_outage_spends_no_sends_and_only_expiry_ends_the_wait(void)
{
    test_job *on = test_job_unsubmitted(OFFERS_NOTHING);
    on->policy.expire_after = HOURS(2);
    test_job_take(on, INPUT_SUBMITTED);
    for (int calls = 0; calls < 100; calls++) {
        assert_exchange(on, CALL_SEND, VERDICT_NOT_EXECUTED);
        assert_state(on, "retrying");
        assert_in_range(on->job.status.due.ms - on->now.steady.ms, 1000, 8000);
    }
    test_job_wait(on, HOURS(2));
    assert_int_equal(test_job_lease(on), CALL_NONE);
    assert_state(on, "cancelled");
    assert_code(on, "expired");
}

static void an_expired_job_is_not_sent_and_is_cancelled_only_once_no_doubt_is_left(void)
{
    test_job *on = test_job_unsubmitted(OFFERS_ALL);
    on->job.request.expires_at.unix_ms = on->now.wall.unix_ms + 500;
    test_job_take(on, INPUT_SUBMITTED);
    assert_exchange(on, CALL_SEND, VERDICT_UNKNOWN);
    assert_exchange(on, CALL_QUERY, VERDICT_NOT_FOUND);
    assert_exchange(on, CALL_QUERY, VERDICT_NOT_FOUND);
    assert_state(on, "unknown");
    test_job_wait(on, MINUTES(5));
    assert_exchange(on, CALL_QUERY, VERDICT_NOT_FOUND);
    assert_state(on, "cancelled");
    assert_code(on, "expired");
}

static void a_job_waits_for_its_run_at_and_its_turn(void)
{
    test_job *on = test_job_unsubmitted(OFFERS_ALL);
    on->job.request.run_at.unix_ms = on->now.wall.unix_ms + HOURS(5).ms;
    on->policy.expire_after = HOURS(1);
    test_job_take(on, INPUT_SUBMITTED);
    assert_int_equal(on->job.status.expires_at.unix_ms, on->now.wall.unix_ms + HOURS(6).ms);
    test_job_wait(on, MILLISECONDS(HOURS(5).ms - 1));
    assert_int_equal(test_job_lease_now(on), CALL_NONE);
    test_job_wait(on, MILLISECONDS(1));
    on->behind_another = true;
    assert_int_equal(test_job_lease_now(on), CALL_NONE);
    on->behind_another = false;
    assert_int_equal(test_job_lease_now(on), CALL_SEND);
}

static void query_first_finds_a_payment_that_was_made_elsewhere(void)
{
    test_job *on = test_job_new(OFFERS_QUERY);
    on->policy.query_first = true;
    assert_exchange(on, CALL_QUERY, VERDICT_UNKNOWN);
    assert_state(on, "pending");
    test_job unpaid = *on;
    assert_exchange(on, CALL_QUERY, VERDICT_SUCCEEDED);
    assert_state(on, "succeeded");
    assert_exchange(&unpaid, CALL_QUERY, VERDICT_NOT_FOUND);
    assert_int_equal(test_job_lease_now(&unpaid), CALL_SEND);
}

static void a_prepare_raises_no_doubt_and_the_send_after_it_does(void)
{
    test_job *on = test_job_new(OFFERS_NOTHING);
    on->policy.pinned.prepares = true;
    assert_exchange(on, CALL_PREPARE, VERDICT_UNKNOWN);
    assert_state(on, "retrying");
    assert_exchange(on, CALL_PREPARE, VERDICT_PREPARED);
    assert_string_equal(on->job.status.gateway_id.text, "g1");
    test_job moved = *on;
    assert_int_equal(test_job_lease_now(on), CALL_SEND);
    test_job_answer(on, answer_of(VERDICT_UNKNOWN));
    assert_review(on, "outcome_unknown");

    moved.policy.pinned.account = 2;
    assert_int_equal(test_job_lease(&moved), CALL_PREPARE);
    assert_string_equal(moved.job.status.gateway_id.text, "");
}

static void an_order_that_could_still_be_paid_fails_only_once_it_is_closed(void)
{
    test_job *on = test_job_sent(OFFERS_ALL, VERDICT_UNPAID);
    assert_exchange(on, CALL_CLOSE, VERDICT_UNKNOWN);
    assert_exchange(on, CALL_QUERY, VERDICT_ACCEPTED);
    assert_exchange(on, CALL_CLOSE, VERDICT_REJECTED);
    assert_exchange(on, CALL_QUERY, VERDICT_UNKNOWN);
    assert_state(on, "submitted");
    assert_false(test_job_try(on, (job_input){ .kind = INPUT_CANCEL }));
    test_job paid_meanwhile = *on;
    assert_exchange(on, CALL_CLOSE, VERDICT_DECLINED);
    assert_state(on, "failed");
    assert_code(on, "unpaid");
    assert_exchange(&paid_meanwhile, CALL_CLOSE, VERDICT_SUCCEEDED);
    assert_state(&paid_meanwhile, "succeeded");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(each_verdict_on_a_first_send_leads_to_its_state),
        SYSTEM_TEST(a_lease_lasts_for_the_timeout_and_the_grace),
        SYSTEM_TEST(a_new_prefix_does_not_change_a_key_that_has_left),
        SYSTEM_TEST(a_new_key_follows_a_decline_and_no_other_failure),
        SYSTEM_TEST(being_turned_away_later_does_not_end_doubt),
        SYSTEM_TEST(a_lease_that_was_never_used_puts_back_what_was_there),
        SYSTEM_TEST(a_lost_lease_puts_a_send_in_doubt_and_is_asked_about_at_once),
        SYSTEM_TEST(a_job_in_doubt_is_asked_about_until_there_is_an_answer),
        SYSTEM_TEST(each_replay_has_a_query_before_it),
        SYSTEM_TEST(a_key_is_replayed_only_while_the_call_and_a_margin_fit_its_window),
        SYSTEM_TEST(the_window_counts_from_the_first_request_that_left),
        SYSTEM_TEST(not_found_is_proof_only_from_a_query_begun_after_settle_time),
        SYSTEM_TEST(not_found_is_no_proof_once_the_gateway_may_have_forgotten),
        SYSTEM_TEST(a_job_that_was_accepted_is_never_sent_again),
        SYSTEM_TEST(doubt_that_no_rule_covers_goes_to_a_person),
        SYSTEM_TEST(doubt_that_outlasts_max_sends_is_not_failure),
        SYSTEM_TEST(with_no_doubt_reaching_max_sends_is_failure),
        SYSTEM_TEST(a_job_undecided_past_review_after_goes_to_review_with_no_call),
        SYSTEM_TEST(a_job_in_review_is_still_queried_and_never_sent),
        SYSTEM_TEST(queries_about_a_job_in_review_slow_down_without_limit),
        SYSTEM_TEST(an_answer_about_a_job_in_review_is_recorded_only_if_it_differs_from_the_last),
        SYSTEM_TEST(another_account_is_neither_asked_nor_sent_a_job_in_doubt),
        SYSTEM_TEST(of_old_and_new_capabilities_the_more_cautious_hold),
        SYSTEM_TEST(the_capabilities_under_which_a_send_left_hold_after_they_are_withdrawn),
        SYSTEM_TEST(not_found_is_judged_by_the_capabilities_under_which_it_was_asked),
        SYSTEM_TEST(a_window_is_closed_as_soon_as_either_clock_says_so),
        SYSTEM_TEST(the_wall_clock_cannot_make_a_request_settle),
        SYSTEM_TEST(after_a_reboot_a_window_is_open_only_if_its_age_can_be_told),
        SYSTEM_TEST(an_outage_spends_no_sends_and_only_expiry_ends_the_wait),
        SYSTEM_TEST(an_expired_job_is_not_sent_and_is_cancelled_only_once_no_doubt_is_left),
        SYSTEM_TEST(a_job_waits_for_its_run_at_and_its_turn),
        SYSTEM_TEST(query_first_finds_a_payment_that_was_made_elsewhere),
        SYSTEM_TEST(a_prepare_raises_no_doubt_and_the_send_after_it_does),
        SYSTEM_TEST(an_order_that_could_still_be_paid_fails_only_once_it_is_closed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
