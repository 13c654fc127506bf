/* Jobs, history and events as users see them. */
#include "core/render.h"

#include "core/key.h"
#include "tests/support/test_job.h"

static json_t *rendered(const test_job *on, job_surroundings context)
{
    buffer out = { 0 };
    json_open(&out, NULL, '{');
    render_job_members(&out, &on->job, &context);
    json_close(&out, '}');
    return parsed(keep_text(&out));
}

static const char *wait_of(const test_job *on)
{
    return text_at(rendered(on, (job_surroundings){ 0 }), "waiting_for");
}

static void a_job_shows_every_field_with_both_amounts(void)
{
    static const char *const rows[][2] = {
        { "id", "a" },
        { "kind", "charge" },
        { "state", "succeeded" },
        { "amount", "10.00" },
        { "amount_minor", "1000" },
        { "currency", "USD" },
        { "gateway", "main" },
        { "charge", "null" },
        { "data.card", "7" },
        { "run_at", "null" },
        { "expires_at", "null" },
        { "priority", "0" },
        { "batch", "\"may\\" },
        { "order_key", "null" },
        { "attempt", "1" },
        { "key", "a" },
        { "gateway_id", "g1" },
        { "code", "succeeded" },
        { "waiting_for", "null" },
        { "notified_at", "null" },
        { "created_at", "2023-11-14T22:13:20.000Z" },
        { "updated_at", "2023-11-14T22:13:21.000Z" },
    };
    test_job *on = test_job_new(OFFERS_ALL);
    on->job.request.batch = (label){ "\"may\\" };
    on->job.request.data = SPAN_LITERAL("{\"card\":7}");
    test_job_wait(on, SECONDS(1));
    assert_exchange(on, CALL_SEND, VERDICT_SUCCEEDED);
    json_t *shown_job = rendered(on, (job_surroundings){ 0 });
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_at(shown_job, rows[i][0], rows[i][1]);

    on->job.request.kind = KIND_CALL;
    assert_at(rendered(on, (job_surroundings){ 0 }), "amount_minor", "null");
}

static void every_job_that_is_not_final_says_what_it_waits_for(void)
{
    test_job *on = test_job_new(OFFERS_SETTLING);
    assert_string_equal(wait_of(on), "its turn");
    assert_at(rendered(on, (job_surroundings){ .obstacle = "gateway main is paused" }),
              "waiting_for", "its turn; gateway main is paused");
    on->behind_another = true;
    test_job_take(on, INPUT_RECONSIDER);
    assert_contains(text_at(rendered(on, (job_surroundings){ .ahead = "z" }), "waiting_for"),
                    "job \"z\"");
    on->behind_another = false;
    test_job_lease(on);
    assert_string_equal(wait_of(on), "the gateway's answer");
    test_job_answer(on, answer_of(VERDICT_UNKNOWN));
    assert_contains(wait_of(on), "a query");
    assert_exchange(on, CALL_QUERY, VERDICT_NOT_FOUND);
    assert_contains(wait_of(on), "settle_time");

    assert_contains(wait_of(test_job_sent(OFFERS_KEYS, VERDICT_UNKNOWN)), "a replay");
    assert_contains(wait_of(test_job_sent(OFFERS_KEYS, VERDICT_ACCEPTED)), "callback");
    assert_contains(wait_of(test_job_sent(OFFERS_ALL, VERDICT_ACCEPTED)), "decision");
    assert_contains(wait_of(test_job_sent(OFFERS_ALL, VERDICT_UNPAID)), "close");
    assert_contains(wait_of(test_job_sent(OFFERS_ALL, VERDICT_NOT_EXECUTED)), "next try");
    assert_contains(wait_of(test_job_sent(OFFERS_NOTHING, VERDICT_UNKNOWN)), "a person");
    assert_contains(wait_of(test_job_refund(OFFERS_ALL, STATE_PENDING)), "its charge \"c\"");
}

static json_t *last_event(const test_job *on, uint64_t number)
{
    buffer out = { 0 };
    render_event(&out, &(event){ .number = { number }, .at = on->now.wall, .job = on->job });
    return parsed(keep_text(&out));
}

static void an_events_id_follows_from_the_job_the_state_and_how_often_it_was_entered(void)
{
    test_job *on = test_job_sent(OFFERS_ALL, VERDICT_DECLINED);
    json_t *first = last_event(on, 7);
    assert_at(first, "id", event_id_for("a", "job.failed", 1).text);
    assert_at(first, "seq", "7");
    assert_at(first, "type", "job.failed");
    assert_at(first, "timestamp", "2023-11-14T22:13:20.000Z");
    assert_at(first, "data.code", "declined");
    test_job_take(on, INPUT_RETRY);
    assert_exchange(on, CALL_SEND, VERDICT_DECLINED);
    assert_at(last_event(on, 7), "id", event_id_for("a", "job.failed", 2).text);
}

static void an_exchange_shows_what_was_sent_and_what_came_back(void)
{
    history_entry entry = {
        .kind = INPUT_ANSWER,
        .state = STATE_UNKNOWN,
        .attempt = 1,
        .call = CALL_SEND,
        .details = { .took_us = 1500,
                     .worker_pid = 41,
                     .http_status = 502,
                     .request_line = SPAN_LITERAL("POST /charges"),
                     .answer_body = SPAN_LITERAL("<p class=\"x\">") },
    };
    static const char *const rows[][2] = {
        { "type", "exchange" },
        { "call", "send" },
        { "key", "a" },
        { "took_ms", "1.5" },
        { "worker", "41" },
        { "http_status", "502" },
        { "stale", "false" },
        { "verdict", "unknown" },
        { "request", "POST /charges" },
        { "answer_body", "<p class=\"x\">" },
    };
    buffer out = { 0 };
    render_history_entry(&out, &test_job_new(OFFERS_ALL)->job, &entry);
    json_t *exchange = parsed(keep_text(&out));
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_at(exchange, rows[i][0], rows[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_job_shows_every_field_with_both_amounts),
        SYSTEM_TEST(every_job_that_is_not_final_says_what_it_waits_for),
        SYSTEM_TEST(an_events_id_follows_from_the_job_the_state_and_how_often_it_was_entered),
        SYSTEM_TEST(an_exchange_shows_what_was_sent_and_what_came_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
