/* Our Standard Webhooks signatures against the reference library's. `make interop` runs this. */
#include "tests/support/harness.h"

static process *start_reference(const char *mode, const char *argument)
{
    return process_start(
        (launch){ .words = WORDS("node", node_file("webhooks.mjs"), mode, TEST_SECRET, argument) });
}

static void the_reference_verifies_deliveries_and_retries_but_not_a_tampered_one(void)
{
    static const char id[] = "Zoë 支付 🧾";
    int port = free_port();
    process *receiver = start_reference("receive", formatted("%d", port));
    CONFIGURE(.url = sandbox_start("").url,
              .more = notify_section("shop", formatted("http://127.0.0.1:%d/hook", port),
                                     "backoff_min = '1100ms'\n backoff_max = '1100ms'"));
    submit(id, "");
    serve();
    WAIT_UNTIL(!is_at(shown(id), "notified_at", "null"));

    json_t *posts = stop(receiver, SIGTERM)->lines;
    assert_int_equal(json_array_size(posts), 2);
    assert_int_equal(count_where(posts, "event.type", "job.succeeded"), 2);
    assert_int_equal(count_where(posts, "event.data.id", id), 2);
    assert_int_equal(count_where(posts, "id", text_at(posts, "0.event.id")), 2);
    assert_string_not_equal(text_at(posts, "0.timestamp"), text_at(posts, "1.timestamp"));
    assert_string_equal(column_of(posts, "tampered"), "null null");
}

static http_reply call_back(int port, json_t *signing, const char *body)
{
    return HTTP(.url = formatted("http://127.0.0.1:%d/callbacks/main", port), .body = body,
                .headers =
                    WORDS(formatted("webhook-id: %s", text_at(signing, "id")),
                          formatted("webhook-timestamp: %s", text_at(signing, "timestamp")),
                          formatted("webhook-signature: %s", text_at(signing, "signature"))));
}

static const char *success_with_id(const char *gateway_id)
{
    return requoted(formatted("{'key': 'a', 'id': '%s', 'status': 'succeeded'}", gateway_id));
}

static void a_callback_signed_by_the_reference_is_taken_but_not_a_tampered_one(void)
{
    int port = free_port();
    CONFIGURE(.url = sandbox_start("--decide-after 1h").url, .capabilities = CAPABILITIES_KEYS,
              .gateway = "callback_secret = '" TEST_SECRET "'",
              .more = formatted("callbacks { listen = '127.0.0.1:%d' }", port));
    submit("a", "'data': {'sandbox': 'accept'}");
    serve();
    const char *body = success_with_id(text_at(await_state("a", "submitted"), "gateway_id"));
    json_t *signing = assert_exit(start_reference("sign", body), 0)->json;

    assert_status(call_back(port, signing, success_with_id("tx_other")), 401);
    assert_at(shown("a"), "state", "submitted");
    assert_status(call_back(port, signing, body), 200);
    assert_at(shown("a"), "state", "succeeded");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(the_reference_verifies_deliveries_and_retries_but_not_a_tampered_one),
        SYSTEM_TEST(a_callback_signed_by_the_reference_is_taken_but_not_a_tampered_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
