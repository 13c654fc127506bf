/* The stripe gateway type against its sandbox: each way that a charge or a refund can go. */
#include "tests/support/gateway_types.h"

#define REFUND "'kind': 'refund', 'charge': 'a', 'amount': '4.00'"

static const gateway_row *row;

/* With no callbacks, so that each outcome has to be found by asking. */
static sandbox stand_up_without_callbacks(const char *flags, const char *settings)
{
    gateway_row quiet = *row;
    quiet.calls_back = false;
    return stand_up(&quiet, flags, settings);
}

static sandbox charge_with(const char *flags, const char *settings, const char *scripts)
{
    sandbox mock = stand_up_without_callbacks(flags, settings);
    sandbox_script(mock, "a", scripts);
    submit("a", row->members);
    return mock;
}

static const char *statuses_in(sandbox mock)
{
    return column_of(sandbox_rows(mock, "books"), "status");
}

static void a_lost_answer_is_settled_by_reading_the_intent(void)
{
    sandbox mock = charge_with("--idempotency-window none", "", "'sandbox': 'lose_answer,ok'");
    assert_exit(bursar("run"), 0);
    assert_int_equal(sandbox_count(mock, "sends"), 1);
    assert_lacks(dumped(shown("a")), "_secret_");
    audit(mock, 1);
}

static void a_receipt_address_and_metadata_reach_the_gateway(void)
{
    sandbox mock = stand_up_without_callbacks("--record", "");
    write_file("jobs.csv", "id,amount,currency,customer,payment_method,receipt_email,metadata.row\n"
                           "a,10.00,EUR,cus_1,pm_1,a@example.com,7\n");
    assert_exit(bursar("run jobs.csv"), 0);
    const char *sent = column_of(sandbox_rows(mock, "requests"), "body");
    assert_contains(sent, "receipt_email=a%40example.com");
    assert_contains(sent, "row%5D=7");
}

static void a_confirm_that_arrives_after_its_replay_pays_nothing_more(void)
{
    sandbox mock =
        charge_with("--late-by 1h --idempotency-window none", "", "'sandbox': 'late,ok'");
    assert_exit(bursar("run"), 0);
    sandbox_release(mock);
    assert_string_equal(statuses_in(mock), "succeeded");
    audit(mock, 1);
}

static void a_confirm_that_arrives_after_the_cancel_pays_nothing(void)
{
    sandbox mock = charge_with("--late-by 1h", "max_sends = 2", "'sandbox': 'late'");
    assert_exit(bursar("run"), 3);
    sandbox_release(mock);
    assert_at(shown("a"), "state", "failed");
    assert_string_equal(statuses_in(mock), "failed");
}

static void a_confirm_that_beats_the_cancel_is_a_success(void)
{
    sandbox mock =
        charge_with("--late-by 1h", "max_sends = 1", "'sandbox': 'late', 'sandbox_step': 'ok,503'");
    serve();
    WAIT_UNTIL(sandbox_count(mock, "steps") > 1);
    sandbox_release(mock);
    await_state("a", "succeeded");
    audit(mock, 1);
}

static void a_declined_intent_is_cancelled_and_a_retry_makes_another(void)
{
    sandbox mock =
        charge_with("", "", "'sandbox': 'decline,ok', 'sandbox_step': 'ok,lose_answer,ok'");
    assert_exit(bursar("run"), 3);
    assert_at(shown("a"), "code", "insufficient_funds");
    assert_string_equal(statuses_in(mock), "failed");
    sandbox_script(mock, "a", "'sandbox': 'ok'");
    assert_exit(bursar("retry a --reason 'new card' --yes"), 0);
    assert_exit(bursar("run"), 0);
    assert_string_equal(statuses_in(mock), "failed succeeded");
    audit(mock, 1);
}

static void a_lost_create_is_replayed_to_the_same_intent(void)
{
    sandbox mock = charge_with("", "", "'sandbox_step': 'lose_answer,ok'");
    assert_exit(bursar("run"), 0);
    assert_string_equal(statuses_in(mock), "succeeded");
}

static void an_error_stored_under_a_create_does_not_fail_the_charge(void)
{
    sandbox mock = charge_with("", "", "'sandbox_step': 'error_after,ok'");
    assert_exit(bursar("run"), 0);
    assert_string_equal(statuses_in(mock), "open succeeded");
    audit(mock, 1);
}

static void an_error_stored_under_a_confirm_never_leads_to_a_new_key(void)
{
    sandbox mock = charge_with("", "max_sends = 3", "'sandbox': 'error_before,ok'");
    assert_exit(bursar("run"), 3);
    assert_at(shown("a"), "state", "failed");
    assert_int_equal(sandbox_count(mock, "replays"), 2);
    assert_string_equal(statuses_in(mock), "failed");
}

static void a_key_that_another_request_has_used_calls_a_person(void)
{
    sandbox mock = charge_with("", "", "'sandbox': 'ok'");
    assert_status(
        HTTP(.url = formatted("%s/v1/payment_intents", mock.url), .token = row->secrets[0],
             .headers = WORDS("Idempotency-Key: a"),
             .body = "amount=1&currency=eur&payment_method=pm_1&metadata[bursar_key]=other"),
        200);
    assert_exit(bursar("run"), 3);
    assert_at(shown("a"), "state", "review");
    assert_int_equal(sandbox_count(mock, "sends"), 1);
}

static void another_amount_calls_a_person(void)
{
    charge_with("", "", "'sandbox': 'wrong_amount'");
    assert_exit(bursar("run"), 3);
    assert_at(shown("a"), "code", "answer_mismatch");
}

static void a_refund_that_the_list_does_not_show_yet_is_not_made_twice(void)
{
    sandbox mock = charge_with("--late-by 1h", "", "'sandbox_refund': 'lose_answer,ok'");
    submit("r", REFUND);
    assert_exit(bursar("run"), 0);
    assert_int_equal(sandbox_count(mock, "replays"), 1);
    audit(mock, 2);
}

static void a_refund_that_arrives_after_its_key_was_refused_pays_nothing(void)
{
    sandbox mock = charge_with("--late-by 1h", "", "'sandbox_refund': 'late,reject'");
    submit("r", REFUND);
    assert_exit(bursar("run"), 3);
    sandbox_release(mock);
    assert_at(shown("r"), "state", "failed");
    assert_string_equal(column_of(sandbox_rows(mock, "books"), "kind"), "charge");
    audit(mock, 2);
}

static void a_refund_behind_a_stored_error_waits_until_it_shows(void)
{
    sandbox mock = charge_with("--late-by 1h", "", "'sandbox_refund': 'error_after,ok'");
    submit("r", REFUND);
    serve();
    await_state("r", "review");
    sandbox_set(mock, "{'late_by': '1ms'}");
    await_state("r", "succeeded");
    audit(mock, 2);
}

static void a_refund_that_somebody_else_has_made_fails(void)
{
    sandbox mock = charge_with("--late-by 1ms", "", "'sandbox': 'ok'");
    assert_exit(bursar("run"), 0);
    assert_status(HTTP(.url = formatted("%s/v1/refunds", mock.url), .token = row->secrets[0],
                       .body = formatted("payment_intent=%s", text_at(shown("a"), "gateway_id"))),
                  200);
    submit("r", REFUND);
    assert_exit(bursar("run"), 3);
    assert_at(shown("r"), "state", "failed");
    assert_at(shown("r"), "code", "charge_already_refunded");
}

static void events_settle_what_is_processing_and_undo_a_refund_that_fails_later(void)
{
    sandbox mock = stand_up(row, "--decide-after 1h", "");
    sandbox_script(mock, "a", "'sandbox': 'accept', 'sandbox_query': '503'");
    submit("a", row->members);
    submit("r", REFUND);
    serve();
    await_state("a", "submitted");
    sandbox_release(mock);
    await_state("r", "succeeded");
    audit(mock, 2);
    sandbox_await_callbacks(mock);
    sandbox_move(mock, "r", "failed");
    assert_at(await_state("r", "review"), "code", "reversed");
    assert_at(shown("a"), "state", "succeeded");
}

static void a_wrong_api_key_fails_nothing(void)
{
    gateway_row wrong = *row;
    wrong.settings = "api_key = sk_test_wrong";
    sandbox mock = stand_up(&wrong, "", "");
    submit("a", row->members);
    serve();
    WAIT_UNTIL(sandbox_count(mock, "steps") > 2);
    await_state("a", "retrying");
    assert_int_equal(sandbox_count(mock, "executions"), 0);
}

int main(void)
{
    row = row_of("stripe");
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_lost_answer_is_settled_by_reading_the_intent),
        SYSTEM_TEST(a_receipt_address_and_metadata_reach_the_gateway),
        SYSTEM_TEST(a_confirm_that_arrives_after_its_replay_pays_nothing_more),
        SYSTEM_TEST(a_confirm_that_arrives_after_the_cancel_pays_nothing),
        SYSTEM_TEST(a_confirm_that_beats_the_cancel_is_a_success),
        SYSTEM_TEST(a_declined_intent_is_cancelled_and_a_retry_makes_another),
        SYSTEM_TEST(a_lost_create_is_replayed_to_the_same_intent),
        SYSTEM_TEST(an_error_stored_under_a_create_does_not_fail_the_charge),
        SYSTEM_TEST(an_error_stored_under_a_confirm_never_leads_to_a_new_key),
        SYSTEM_TEST(a_key_that_another_request_has_used_calls_a_person),
        SYSTEM_TEST(another_amount_calls_a_person),
        SYSTEM_TEST(a_refund_that_the_list_does_not_show_yet_is_not_made_twice),
        SYSTEM_TEST(a_refund_that_arrives_after_its_key_was_refused_pays_nothing),
        SYSTEM_TEST(a_refund_behind_a_stored_error_waits_until_it_shows),
        SYSTEM_TEST(a_refund_that_somebody_else_has_made_fails),
        SYSTEM_TEST(events_settle_what_is_processing_and_undo_a_refund_that_fails_later),
        SYSTEM_TEST(a_wrong_api_key_fails_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
