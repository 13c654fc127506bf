/* What leaves a worker, how often, and for whom. */
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/support/harness.h"

static bool has_a_caller(int listener)
{
    return poll(&(struct pollfd){ .fd = listener, .events = POLLIN }, 1, 0) > 0;
}

/* Plays a gateway that promises nothing. Returns its listener. */
static int play_gateway(const char *settings)
{
    int port = free_port();
    CONFIGURE(.url = formatted("http://127.0.0.1:%d", port), .capabilities = CAPABILITIES_NONE,
              .gateway = settings, .more = "workers = 1");
    return listen_on(port);
}

/* Left to itself, libcurl sends a POST again when a connection that it reused dies unanswered. */
static void break_a_reused_connection(const char *last_words, bool reset)
{
    int listener = play_gateway("concurrency = 1");
    submit_many("job", 2, "");
    process *run = bursar_start("run");
    int connection = accept(listener, NULL, NULL);
    assert_contains(read_message(connection), "job-1");
    write_answer(connection, "200 OK", "{'id': 'tx_1', 'status': 'succeeded'}");
    assert_contains(read_message(connection), "job-2");
    write_text(connection, last_words);
    struct linger abruptly = { .l_onoff = reset };
    assert_int_equal(setsockopt(connection, SOL_SOCKET, SO_LINGER, &abruptly, sizeof abruptly), 0);
    close(connection);

    assert_exit(run, 3);
    assert_at(shown("job-1"), "state", "succeeded");
    assert_at(shown("job-2"), "state", "review");
    /* libcurl may connect again before it is stopped, but not a byte may follow. */
    while (has_a_caller(listener)) {
        connection = accept(listener, NULL, NULL);
        assert_int_equal(read(connection, &(char){ 0 }, 1), 0);
        close(connection);
    }
    close(listener);
}

static void a_request_is_not_repeated_when_its_connection_closes(void)
{
    break_a_reused_connection("", false);
}

static void a_request_is_not_repeated_when_its_connection_is_reset(void)
{
    break_a_reused_connection("", true);
}

static void a_request_is_not_repeated_after_half_a_status_line(void)
{
    break_a_reused_connection("HTTP/1.1 2", false);
}

static void a_redirect_is_not_followed(void)
{
    sandbox elsewhere = sandbox_start("");
    int listener = play_gateway("");
    submit("a", "");
    process *run = bursar_start("run");
    int connection = accept(listener, NULL, NULL);
    read_message(connection);
    write_answer(connection, formatted("307 Moved\r\nLocation: %s/charges", elsewhere.url), "");
    assert_exit(run, 3);
    assert_at(shown("a"), "state", "review");
    assert_int_equal(sandbox_count(elsewhere, "requests"), 0);
    close(connection);
    close(listener);
}

static sandbox start_tls_sandbox(void)
{
    make_certificates();
    return sandbox_start("--tls-cert cert.pem --tls-key key.pem");
}

static void assert_nothing_is_sent(sandbox mock)
{
    submit("a", "");
    serve();
    json_t *history = value_at(await_state("a", "retrying"), "history");
    assert_at(history, "-1.verdict", "not_executed");
    assert_contains(text_at(history, "-1.reason"), "certificate");
    assert_int_equal(sandbox_count(mock, "requests"), 0);
}

static void a_private_authority_is_trusted_through_ca_file(void)
{
    sandbox mock = start_tls_sandbox();
    CONFIGURE(.url = mock.url, .gateway = "ca_file = 'ca.pem'");
    submit_many("job", 20, "");
    assert_exit(bursar("run"), 0);
    audit(mock, 20);
}

static void nothing_is_sent_under_an_unknown_authority(void)
{
    sandbox mock = start_tls_sandbox();
    CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_KEYS);
    assert_nothing_is_sent(mock);
}

static void nothing_is_sent_under_a_certificate_for_another_name(void)
{
    sandbox mock = start_tls_sandbox();
    CONFIGURE(.url = formatted("https://localhost%s", strrchr(mock.url, ':')),
              .capabilities = CAPABILITIES_KEYS, .gateway = "ca_file = 'ca.pem'");
    assert_nothing_is_sent(mock);
}

static void proxies_and_key_logs_in_the_environment_are_ignored(void)
{
    sandbox plain = sandbox_start("");
    sandbox secure = start_tls_sandbox();
    CONFIGURE(.url = plain.url, .more = gateway_section("tls", secure.url, "ca_file = 'ca.pem'"));
    submit("a", "'gateway': 'main'");
    submit("b", "'gateway': 'tls'");
    int port = free_port();
    int proxy = listen_on(port);
    const char *const *environment = WORDS(formatted("http_proxy=http://127.0.0.1:%d", port),
                                           formatted("https_proxy=http://127.0.0.1:%d", port),
                                           formatted("all_proxy=http://127.0.0.1:%d", port),
                                           "no_proxy=", "NO_PROXY=", "SSLKEYLOGFILE=keys.log");
    assert_exit(process_start((launch){ split_words("bursar run"), environment, NULL, NULL }), 0);
    assert_false(has_a_caller(proxy));
    assert_true(access("keys.log", F_OK) != 0 || read_bytes("keys.log").length == 0);
    close(proxy);
}

static void the_api_key_reaches_the_gateway_and_nothing_else(void)
{
    static const char key[] = "sk_test_4f9a1c77e2b05d63";
    int listener = play_gateway(formatted("api_key = '%s'", key));
    submit("a", "");
    process *service = serve();
    int connection = accept(listener, NULL, NULL);
    assert_contains(read_message(connection), formatted("Authorization: Bearer %s\r\n", key));
    /* Gateways do quote the credentials that they refuse. */
    write_answer(connection, "401 No", formatted("{'error': 'bad key %s'}", key));
    read_message(connection);
    write_answer(connection, "402 No", formatted("{'status': 'failed', 'code': '%s'}", key));

    const char *record = dumped(await_state("a", "failed"));
    assert_contains(record, "bad key");
    assert_lacks(record, key);
    assert_lacks(dumped(status_now()), key);
    assert_lacks(stop(service, SIGTERM)->err, key);
    span ledger = read_bytes("ledger/ledger.mdb");
    assert_non_null(memmem(ledger.bytes, ledger.length, "bad key", 7));
    assert_null(memmem(ledger.bytes, ledger.length, key, strlen(key)));
    close(connection);
    close(listener);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_request_is_not_repeated_when_its_connection_closes),
        SYSTEM_TEST(a_request_is_not_repeated_when_its_connection_is_reset),
        SYSTEM_TEST(a_request_is_not_repeated_after_half_a_status_line),
        SYSTEM_TEST(a_redirect_is_not_followed),
        SYSTEM_TEST(a_private_authority_is_trusted_through_ca_file),
        SYSTEM_TEST(nothing_is_sent_under_an_unknown_authority),
        SYSTEM_TEST(nothing_is_sent_under_a_certificate_for_another_name),
        SYSTEM_TEST(proxies_and_key_logs_in_the_environment_are_ignored),
        SYSTEM_TEST(the_api_key_reaches_the_gateway_and_nothing_else),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
