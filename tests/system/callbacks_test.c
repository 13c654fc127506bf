/* Callbacks from a gateway: proved, stored, matched by our key, and harmless when repeated. */
#include "base/webhook.h"
#include "gateway/adapter.h"
#include "tests/support/harness.h"

#define OTHER_SECRET "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="

static const char *listener;

/* The gateway cannot be queried, so only a callback settles what it has accepted. */
static process *start(sandbox mock, int port)
{
    listener = formatted("http://127.0.0.1:%d", port);
    CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_KEYS,
              .gateway = "callback_secret = '" TEST_SECRET "'",
              .more = formatted("callbacks {\n listen = '127.0.0.1:%d'\n}\n%s", port,
                                gateway_section("mute", mock.url, "")));
    return serve();
}

static const char *const *signed_headers(const char *secret_text, duration age, const char *body)
{
    static const char *headers[4];
    webhook_secret secret;
    error problem;
    assert_true(webhook_secret_parse(span_of(secret_text), &secret, &problem));
    const char *time = formatted("%lld", (long long)(clock_wall().unix_ms - age.ms) / 1000);
    webhook_message message = { .id = span_of("msg_1"),
                                .timestamp = span_of(time),
                                .body = span_of(body) };
    headers[0] = "Webhook-Id: msg_1";
    headers[1] = formatted("Webhook-Timestamp: %s", time);
    headers[2] = formatted("Webhook-Signature: %s", webhook_sign(&secret, &message).text);
    return headers;
}

static http_reply post(const char *path, const char *const *headers, const char *body)
{
    return HTTP(.url = formatted("%s%s", listener, path), .headers = headers, .body = body);
}

static http_reply call_back(const char *body)
{
    return post("/callbacks/main?try=1", signed_headers(TEST_SECRET, SECONDS(0), body), body);
}

/* What the gateway would say of its first booking. */
static const char *news(sandbox mock, const char *status)
{
    json_t *booking = value_at(sandbox_rows(mock, "books"), "0");
    return requoted(formatted("{'key': '%s', 'id': '%s', 'status': '%s'}", text_at(booking, "key"),
                              text_at(booking, "id"), status));
}

static void submit_accepted(void)
{
    submit("a", "'gateway': 'main', 'data': {'sandbox': 'accept'}");
    await_state("a", "submitted");
}

static void a_gateways_own_callbacks_settle_what_it_accepted(void)
{
    int port = free_port();
    sandbox mock = sandbox_start(formatted("--decide-after 50ms --callback-secret " TEST_SECRET
                                           " --callback-url http://127.0.0.1:%d/callbacks/main",
                                           port));
    start(mock, port);
    submit_many("paid", 5, "'gateway': 'main', 'data': {'sandbox': 'accept'}");
    submit_many("declined", 3, "'gateway': 'main', 'data': {'sandbox': 'accept_decline'}");
    await_outcomes();
    assert_int_equal(jobs_in("succeeded"), 5);
    assert_int_equal(jobs_in("failed"), 3);
    audit(mock, 8);
}

static void a_callback_that_is_not_proved_changes_nothing(void)
{
    sandbox mock = sandbox_start("--decide-after 1h");
    start(mock, free_port());
    submit_accepted();
    const char *body = news(mock, "succeeded");
    const char *path = "/callbacks/main";
    assert_status(post(path, NULL, body), 401);
    assert_status(post(path, signed_headers(OTHER_SECRET, SECONDS(0), body), body), 401);
    assert_status(post(path, signed_headers(TEST_SECRET, HOURS(1), body), body), 401);
    assert_status(post(path, signed_headers(TEST_SECRET, SECONDS(0), "{}"), body), 401);
    assert_status(post("/callbacks/mute", signed_headers(TEST_SECRET, SECONDS(0), body), body),
                  401);
    assert_status(call_back(formatted("%-*s", GATEWAY_MOST_BODY_BYTES + 1, body)), 413);
    assert_at(shown("a"), "state", "submitted");
    assert_at(status_now(), "gateways.0.stray_callbacks", "0");
}

static void an_acknowledged_callback_survives_and_repeats_are_harmless(void)
{
    sandbox mock = sandbox_start("--decide-after 1h");
    process *service = start(mock, free_port());
    submit_accepted();
    assert_status(call_back(news(mock, "succeeded")), 200);
    stop(service, SIGKILL);
    serve();
    assert_at(shown("a"), "state", "succeeded");

    assert_status(call_back(news(mock, "succeeded")), 200);
    assert_status(call_back(news(mock, "processing")), 200);
    assert_at(shown("a"), "state", "succeeded");
    assert_at(shown("a"), "history.-1.answer_body", news(mock, "processing"));
    assert_string_equal(column_of(all_events(), "type"), "job.succeeded");
}

static void a_callback_may_beat_the_answer(void)
{
    sandbox mock = sandbox_start("");
    start(mock, free_port());
    submit("needs a/derived key", "'gateway': 'main', 'data': {'sandbox': 'hold'}");
    WAIT_UNTIL(sandbox_count(mock, "executions") == 1);
    assert_status(call_back(news(mock, "succeeded")), 200);
    assert_int_equal(jobs_in("succeeded"), 1);
    sandbox_release(mock);
    WAIT_UNTIL(is_at(shown("needs a/derived key"), "history.-1.type", "exchange"));
    assert_string_equal(column_of(all_events(), "type"), "job.succeeded");
    audit(mock, 1);
}

static void callbacks_that_match_no_job_are_kept_and_counted(void)
{
    start(sandbox_start(""), free_port());
    const char *unmatched = requoted("{'key': 'nobody', 'id': 'tx_1', 'status': 'succeeded'}");
    assert_status(call_back(unmatched), 200);
    assert_status(call_back("not\033 JSON"), 200);
    assert_at(status_now(), "gateways.0.stray_callbacks", "2");

    json_t *first = assert_status(api_get("/v1/gateways/main/callbacks?limit=1"), 200);
    assert_string_equal(column_of(value_at(first, "callbacks"), "body"), unmatched);
    json_t *rest = api_get("/v1/gateways/main/callbacks?after=%s", text_at(first, "next")).json;
    assert_string_equal(column_of(value_at(rest, "callbacks"), "body"), "not  JSON");
    assert_at(rest, "next", "null");
    assert_at(api_get("/v1/gateways/mute/callbacks").json, "callbacks", "[]");
}

static void the_listener_serves_nothing_but_callbacks(void)
{
    start(sandbox_start(""), free_port());
    assert_status(post("/v1/status", NULL, NULL), 404);
    assert_status(post("/healthz", NULL, NULL), 404);
    assert_status(post("/v1/jobs", NULL, "{}"), 404);
    assert_status(post("/local/jobs", NULL, ""), 404);
    assert_status(post("/callbacks/other", NULL, "{}"), 404);
    assert_status(post("/callbacks/main", NULL, NULL), 405);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_gateways_own_callbacks_settle_what_it_accepted),
        SYSTEM_TEST(a_callback_that_is_not_proved_changes_nothing),
        SYSTEM_TEST(an_acknowledged_callback_survives_and_repeats_are_harmless),
        SYSTEM_TEST(a_callback_may_beat_the_answer),
        SYSTEM_TEST(callbacks_that_match_no_job_are_kept_and_counted),
        SYSTEM_TEST(the_listener_serves_nothing_but_callbacks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
