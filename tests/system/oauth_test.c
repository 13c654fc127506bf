/* Gateways that want an OAuth access token on each request. */
#include <sys/socket.h>
#include <unistd.h>

#include "tests/support/harness.h"

#define CLIENT_FLAGS "--client-id shop --api-key hush-secret "
#define CLIENT "auth = oauth2\n api_user = shop\n api_key = hush-secret\n"
#define OAUTH CLIENT "token_url = '/oauth/token'\n"

static void a_workers_calls_share_one_token_which_is_never_stored(void)
{
    sandbox mock = sandbox_start(CLIENT_FLAGS "--lose-answer 10 --seed 1");
    CONFIGURE(.url = mock.url, .gateway = OAUTH);
    submit_many("a", 100, "");
    assert_lacks(assert_exit(bursar("run"), 0)->err, "sandbox-token");
    audit(mock, 100);
    assert_int_equal(jobs_in("succeeded"), 100);
    assert_in_range(sandbox_count(mock, "tokens"), 1, 2);
    assert_not_stored("sandbox-token");
    assert_not_stored("hush-secret");
}

static void a_token_is_renewed_before_it_expires(void)
{
    sandbox mock = sandbox_start(CLIENT_FLAGS "--token-lifetime 3s");
    CONFIGURE(.url = mock.url, .gateway = OAUTH "token_auth = form\n rate = 10",
              .more = "workers = 1");
    submit_many("a", 35, "");
    assert_exit(bursar("run"), 0);
    audit(mock, 35);
    assert_true(sandbox_count(mock, "tokens") >= 2);
    assert_int_equal(sandbox_count(mock, "sends"), 35);
}

static void a_401_drops_the_token(void)
{
    sandbox mock = sandbox_start(CLIENT_FLAGS);
    CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_NONE, .gateway = OAUTH,
              .more = "workers = 1");
    serve();
    submit("a", "");
    await_state("a", "succeeded");
    assert_status(HTTP(.url = formatted("%s/sandbox/revoke", mock.url), .body = ""), 204);
    submit("b", "");
    await_state("b", "succeeded");
    assert_int_equal(sandbox_count(mock, "tokens"), 2);
    assert_int_equal(sandbox_count(mock, "sends"), 3);
    audit(mock, 2);
}

/* With no capabilities, any doubt would put the job in review. */
static void without_a_token_nothing_is_sent_and_nothing_is_in_doubt(void)
{
    sandbox mock = sandbox_start(CLIENT_FLAGS);
    const char *const rows[][2] = {
        { "auth = oauth2\n api_user = shop\n api_key = wrong-secret\n token_url = '/oauth/token'",
          "token_url answered 401: invalid_client" },
        { formatted(CLIENT "token_url = 'http://127.0.0.1:%d/token'", free_port()),
          "token_url gave no answer" },
        { CLIENT "token_url = '/sandbox/hook/lose_answer'", "token_url gave no answer" },
        { CLIENT "token_url = '/sandbox/hook'", "token_url answered 200" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const char *id = formatted("a%zu", i);
        CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_NONE,
                  .gateway = formatted("max_sends = 1\n %s", rows[i][0]));
        assert_contains(assert_exit(bursar("check"), 3)->out, rows[i][1]);
        submit(id, "");
        process *service = serve();
        WAIT_UNTIL(contains(dumped(shown(id)), rows[i][1]));
        stop(service, SIGTERM);
        assert_contains(dumped(shown(id)), "no_token");
    }
    assert_int_equal(sandbox_count(mock, "requests"), 0);
    CONFIGURE(.url = mock.url, .gateway = OAUTH);
    assert_contains(assert_exit(bursar("check"), 0)->out, "It takes our requests");
    assert_exit(bursar("run"), 0);
    assert_int_equal(jobs_in("succeeded"), COUNT_OF(rows));
    audit(mock, COUNT_OF(rows));
}

static void a_stop_does_not_wait_for_a_token(void)
{
    sandbox mock = sandbox_start(CLIENT_FLAGS);
    CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_NONE,
              .gateway = CLIENT "token_url = '/sandbox/hook/hang_before'\n timeout = 1h",
              .more = "drain_timeout = 1h");
    submit("a", "");
    process *service = serve();
    WAIT_UNTIL(sandbox_count(mock, "hooks") > 0);
    assert_exit(stop(service, SIGTERM), 0);
    assert_at(shown("a"), "state", "pending");
}

static void a_token_that_the_gateway_repeats_is_masked(void)
{
    int port = free_port();
    int listener = listen_on(port);
    CONFIGURE(.url = formatted("http://127.0.0.1:%d", port), .capabilities = CAPABILITIES_NONE,
              .gateway = OAUTH "token_scope = 'pay refund'", .more = "workers = 1");
    submit("a", "");
    serve();
    int asking = accept(listener, NULL, NULL);
    const char *request = read_message(asking);
    assert_contains(request, "Authorization: Basic c2hvcDpodXNoLXNlY3JldA==\r\n");
    assert_contains(request, "\r\n\r\ngrant_type=client_credentials&scope=pay%20refund");
    write_answer(asking, "200 OK", "{'access_token': 'Zq/x+Wv', 'expires_in': '600'}");
    int paying = accept(listener, NULL, NULL);
    assert_contains(read_message(paying), "Authorization: Bearer Zq/x+Wv\r\n");
    write_answer(paying, "400 Bad Request", "{'code': 'by Zq/x+Wv', 'seen': 'Zq\\/x+Wv'}");
    assert_contains(text_at(await_state("a", "failed"), "code"), "by ");
    assert_not_stored("x+Wv");
    close(asking);
    close(paying);
    close(listener);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_workers_calls_share_one_token_which_is_never_stored),
        SYSTEM_TEST(a_token_is_renewed_before_it_expires),
        SYSTEM_TEST(a_401_drops_the_token),
        SYSTEM_TEST(without_a_token_nothing_is_sent_and_nothing_is_in_doubt),
        SYSTEM_TEST(a_stop_does_not_wait_for_a_token),
        SYSTEM_TEST(a_token_that_the_gateway_repeats_is_masked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
