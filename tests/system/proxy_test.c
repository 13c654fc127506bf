/* Calls through a proxy, which the test plays. tests/interop/tinyproxy_test.c has a real one. */
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/support/harness.h"

#define PASSWORD "hush@hush"
#define BASIC "Ym9iOmh1c2hAaHVzaA==" /* bob, and that password */

static int gateway_port;
static int proxy_port;

/* The gateway promises nothing, and nothing listens at its address. Returns the listener. */
static int play_proxy(void)
{
    proxy_port = free_port();
    gateway_port = free_port();
    CONFIGURE(.url = formatted("http://127.0.0.1:%d", gateway_port),
              .capabilities = CAPABILITIES_NONE, .more = "workers = 1",
              .gateway = formatted("api_key = gateway-key concurrency = 1\n"
                                   "proxy = 'http://bob:hush%%40hush@127.0.0.1:%d'",
                                   proxy_port));
    return listen_on(proxy_port);
}

static int take_connect(int listener)
{
    int connection = accept(listener, NULL, NULL);
    const char *asked = read_message(connection);
    assert_contains(asked, formatted("CONNECT 127.0.0.1:%d ", gateway_port));
    assert_contains(asked, "Proxy-Authorization: Basic " BASIC);
    assert_false(contains(asked, "gateway-key"));
    return connection;
}

/* Returns the tunnel in which that job has been sent. */
static int take_send(int listener, const char *id)
{
    for (;;) {
        int connection = take_connect(listener);
        write_text(connection, "HTTP/1.1 200 Connection established\r\n\r\n");
        const char *request = read_message(connection);
        assert_false(contains(request, BASIC));
        if (contains(request, id))
            return connection;
        assert_contains(request, "HEAD ");
        write_answer(connection, "404 Not Found\r\nConnection: close", "");
        close(connection);
    }
}

static void assert_password_is_nowhere(const process *run)
{
    assert_false(contains(run->err, "hush") || contains(run->out, "hush"));
    assert_not_stored("hush");
    assert_not_stored(BASIC);
}

static void a_refused_tunnel_is_no_verdict_and_no_send(void)
{
    static const char *const refusals[] = { "407 Who", "402 Pay", "400 Bad", "403 No", "502 Down" };
    int listener = play_proxy();
    submit("job-1", "");
    process *run = bursar_start("run");
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        int connection = take_connect(listener);
        write_answer(connection, refusals[i], "{'id': 'tx_0', 'status': 'declined'}");
        close(connection);
    }
    int tunnel = take_send(listener, "job-1");
    write_answer(tunnel, "200 OK", "{'id': 'tx_1', 'status': 'succeeded'}");
    assert_password_is_nowhere(assert_exit(run, 0));
    assert_at(shown("job-1"), "gateway_id", "tx_1");
    assert_contains(dumped(shown("job-1")), "proxy_refused");
    close(tunnel);
    close(listener);
}

static void a_request_is_not_repeated_when_its_tunnel_closes(void)
{
    int listener = play_proxy();
    submit_many("job", 2, "");
    process *run = bursar_start("run");
    int tunnel = take_send(listener, "job-1");
    write_answer(tunnel, "200 OK", "{'id': 'tx_1', 'status': 'succeeded'}");
    assert_contains(read_message(tunnel), "job-2");
    close(tunnel);

    /* libcurl opens another tunnel for its repeat, but not a byte may follow. */
    tunnel = take_connect(listener);
    write_text(tunnel, "HTTP/1.1 200 Connection established\r\n\r\n");
    assert_int_equal(read(tunnel, &(char){ 0 }, 1), 0);
    assert_exit(run, 3);
    assert_at(shown("job-2"), "state", "review");
    close(tunnel);
    close(listener);
}

/* From the gateway itself, each of these statuses would mean that nothing was executed. */
static void a_page_inside_the_tunnel_leaves_the_job_in_doubt(void)
{
    static const char *const pages[][2] = {
        { "403 Blocked\r\nContent-Type: text/html", "<p>bob " PASSWORD " " BASIC "</p>" },
        { "403 Blocked", "" },
        { "429 Slow\r\nContent-Type: text/plain", "quota" },
        { "404 Gone\r\nX-Squid-Error: ERR_ACCESS_DENIED 0", "" },
        { "400 Bad\r\nProxy-Status: edge; error=http_response_incomplete", "{'code': 'bad'}" },
    };
    close(play_proxy());
    for (size_t i = 0; i < COUNT_OF(pages); i++) {
        int listener = listen_on(proxy_port);
        const char *id = formatted("job-%zu", i);
        submit(id, "");
        process *run = bursar_start("run");
        int tunnel = take_send(listener, id);
        close(listener);
        write_answer(tunnel, pages[i][0], pages[i][1]);
        assert_password_is_nowhere(assert_exit(run, 3));
        assert_at(shown(id), "state", "review");
        assert_contains(dumped(shown(id)), "may be the proxy");
        close(tunnel);
    }
}

/* The sandbox refuses a tunnel, which it can do only once its certificate has been trusted. */
static void an_https_proxy_is_trusted_through_its_own_authority(void)
{
    make_certificates();
    sandbox mock = sandbox_start("--tls-cert cert.pem --tls-key key.pem");
    const char *url = formatted("http://127.0.0.1:%d", free_port());
    CONFIGURE(.url = url, .gateway = formatted("proxy = '%s' ca_file = ca.pem", mock.url));
    assert_contains(assert_exit(bursar("check --json"), 3)->out, "certificate");
    CONFIGURE(.url = url, .gateway = formatted("proxy = '%s' proxy_ca_file = ca.pem", mock.url));
    assert_contains(assert_exit(bursar("check --json"), 3)->out, "CONNECT");
}

static void a_bad_proxy_is_refused_without_being_repeated(void)
{
    static const char *const cases[][2] = {
        { "proxy = 'socks5://bob:hush@127.0.0.1:9'", "must begin with https:// or http://" },
        { "proxy = 'bob:hush@127.0.0.1:9'", "proxy: " },
        { "proxy = 'http://bob:hush@127.0.0.1:9/path'", "must end with the host and port" },
        { "proxy = 'http://bob:12#hush@127.0.0.1:9'", "%23" },
        { "proxy = 'http://bob:hush%0a@127.0.0.1:9'", "must be printable" },
        { "proxy = 'http://127.0.0.1:9' proxy_ca_file = bursar.conf", "begins with https://" },
        { "proxy = 'http://bob:hush@proxy.invalid'", "allow_plain_http" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_file("bursar.conf",
                   formatted("gateway main { url = 'http://127.0.0.1:9' %s }", cases[i][0]));
        const char *complaint = assert_exit(bursar("check --offline"), 2)->err;
        assert_contains(complaint, cases[i][1]);
        assert_false(contains(complaint, "hush"));
    }
}

int main(void)
{
    /* It must not take a call past the proxy. */
    setenv("no_proxy", "*", true);
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_refused_tunnel_is_no_verdict_and_no_send),
        SYSTEM_TEST(a_request_is_not_repeated_when_its_tunnel_closes),
        SYSTEM_TEST(a_page_inside_the_tunnel_leaves_the_job_in_doubt),
        SYSTEM_TEST(an_https_proxy_is_trusted_through_its_own_authority),
        SYSTEM_TEST(a_bad_proxy_is_refused_without_being_repeated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
