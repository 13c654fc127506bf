/* The adyen gateway type against its sandbox: each way that a charge, refund or reversal can go. */
#include <string.h>

#include "base/crypto.h"
#include "tests/support/gateway_types.h"

#define REFUND "'kind': 'refund', 'charge': 'a', 'amount': '4.00'"

static const gateway_row *row;

static sandbox serve_charge(bool calls_back, const char *scripts)
{
    gateway_row chosen = *row;
    chosen.calls_back = calls_back;
    sandbox mock = stand_up(&chosen, "--decide-after 1h --late-by 1h", "");
    sandbox_script(mock, "a", scripts);
    submit("a", row->members);
    serve();
    return mock;
}

/* Lets the sandbox decide what it has received, once `count` are waiting. */
static void decide(sandbox mock, int64_t count)
{
    WAIT_UNTIL(sandbox_count(mock, "undecided") == count);
    sandbox_release(mock);
    sandbox_await_callbacks(mock);
}

static void lost_and_late_requests_are_settled_by_replay(void)
{
    sandbox mock = serve_charge(false, "'sandbox': 'late,error_before,lose_answer,ok'");
    await_state("a", "succeeded");
    sandbox_release(mock);
    assert_int_equal(sandbox_count(mock, "sends"), 4);
    audit(mock, 1);
}

static void an_error_that_is_not_transient_is_not_replayed(void)
{
    sandbox mock = serve_charge(false, "'sandbox': 'error_after,ok'");
    assert_at(await_state("a", "review"), "code", "outcome_unknown");
    assert_int_equal(sandbox_count(mock, "sends"), 1);
}

static void a_webhook_settles_it_instead(void)
{
    sandbox mock = serve_charge(true, "'sandbox': 'error_after,ok'");
    await_state("a", "succeeded");
    audit(mock, 1);
}

static void a_payment_that_was_received_can_be_refused_by_webhook(void)
{
    sandbox mock = serve_charge(true, "'sandbox': 'accept_decline'");
    decide(mock, 1);
    await_state("a", "failed");
    audit(mock, 1);
}

static void only_a_webhook_settles_a_refund_and_another_can_undo_it(void)
{
    sandbox mock = serve_charge(true, "'sandbox_refund': 'lose_answer,ok'");
    submit("r", REFUND);
    await_state("r", "submitted");
    decide(mock, 1);
    assert_at(shown("r"), "state", "succeeded");
    audit(mock, 2);
    sandbox_move(mock, "r", "failed");
    assert_at(await_state("r", "review"), "code", "gateway_may_retry");
    assert_at(shown("a"), "state", "succeeded");
}

static void somebody_elses_refund_is_recorded_and_leaves_no_room_for_ours(void)
{
    sandbox mock = serve_charge(true, "'sandbox': 'ok'");
    const char *payment = text_at(await_state("a", "succeeded"), "gateway_id");
    assert_status(HTTP(.url = formatted("%s/v72/payments/%s/refunds", mock.url, payment),
                       .headers = WORDS(formatted("X-API-Key: %s", row->secrets[0])),
                       .body = requoted("{'merchantAccount': 'Shop', 'reference': 'a', "
                                        "'amount': {'value': 1000, 'currency': 'EUR'}}")),
                  201);
    decide(mock, 1);
    assert_at(shown("a"), "returns.0.kind", "outside_refund");
    assert_at(shown("a"), "returned_minor", "1000");
    assert_exit(bursar("refund a --id r --amount 4.00"), 1);
}

static void post_refund_event(const char *event, const char *id, const char *reference)
{
    buffer text = { 0 };
    assert_true(hex_read(span_of(row->secrets[1]), &text));
    sha256_sum sum =
        hmac_sha256(buffer_span(&text),
                    span_of(formatted("%s::Shop:%s:400:EUR:%s:true", id, reference, event)));
    buffer_cut(&text, 0);
    base64_add(&text, sum_span(&sum));
    const char *body = formatted(
        "{'notificationItems':[{'NotificationRequestItem':{'pspReference':'%s','success':'true',"
        "'merchantAccountCode':'Shop','merchantReference':'%s','eventCode':'%s','amount':"
        "{'value':400,'currency':'EUR'},'additionalData':{'hmacSignature':'%s'}}}]}",
        id, reference, event, keep_text(&text));
    const char *listener = must_have(strstr(read_file("bursar.conf"), "listen = '"));
    listener += strlen("listen = '");
    http_reply reply =
        HTTP(.url = formatted("http://%.*s/callbacks/main", (int)strcspn(listener, "'"), listener),
             .body = requoted(body));
    assert_status(reply, 200);
    assert_string_equal(reply.body, "[accepted]");
}

static void news_of_a_refund_is_matched_by_its_id_and_does_no_harm_twice(void)
{
    serve_charge(true, "'sandbox': 'ok'");
    submit("r", REFUND);
    const char *id = text_at(await_state("r", "submitted"), "gateway_id");
    post_refund_event("REFUND", id, "a");
    post_refund_event("REFUND", id, "r");
    assert_at(shown("r"), "state", "succeeded");
    assert_at(shown("a"), "refunded_minor", "400");
    post_refund_event("REFUND_FAILED", id, "a");
    post_refund_event("REFUND", id, "r");
    assert_at(shown("r"), "state", "review");
    assert_at(shown("a"), "state", "succeeded");
}

static void a_reversal_compensates_and_its_later_failure_calls_a_person(void)
{
    sandbox mock = serve_charge(true, "'sandbox': 'ok'");
    await_state("a", "succeeded");
    assert_exit(bursar("compensate a --reason 'sent in error'"), 0);
    decide(mock, 1);
    await_state("a", "compensated");
    audit(mock, 2);
    json_t *reversal = value_at(sandbox_rows(mock, "books"), "1");
    assert_at(reversal, "kind", "void");
    sandbox_move(mock, text_at(reversal, "key"), "failed");
    assert_at(await_state("a", "review"), "code", "compensation_failed");
}

static void a_capture_that_fails_calls_a_person(void)
{
    sandbox mock = serve_charge(true, "'sandbox': 'ok'");
    await_state("a", "succeeded");
    sandbox_move(mock, "a", "failed");
    assert_at(await_state("a", "review"), "code", "gateway_may_retry");
}

int main(void)
{
    row = row_of("adyen");
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(lost_and_late_requests_are_settled_by_replay),
        SYSTEM_TEST(an_error_that_is_not_transient_is_not_replayed),
        SYSTEM_TEST(a_webhook_settles_it_instead),
        SYSTEM_TEST(a_payment_that_was_received_can_be_refused_by_webhook),
        SYSTEM_TEST(only_a_webhook_settles_a_refund_and_another_can_undo_it),
        SYSTEM_TEST(somebody_elses_refund_is_recorded_and_leaves_no_room_for_ours),
        SYSTEM_TEST(news_of_a_refund_is_matched_by_its_id_and_does_no_harm_twice),
        SYSTEM_TEST(a_reversal_compensates_and_its_later_failure_calls_a_person),
        SYSTEM_TEST(a_capture_that_fails_calls_a_person),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
