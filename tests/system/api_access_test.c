/* Who gets into the API on TCP: tokens, TLS, and how a reload changes them. */
#include <sys/stat.h>

#include "tests/support/harness.h"

#define TOKEN "full-0123456789abcdef0123456789abcdef"
#define READ_TOKEN "read-0123456789abcdef0123456789abcdef"
#define TOKENS "token = '" TOKEN "'\n read_token = '" READ_TOKEN "'\n"
#define TLS "tls_cert = 'cert.pem'\n tls_key = 'key.pem'\n"
#define JOB "{\"id\": \"a\", \"kind\": \"call\", \"run_at\": \"2999-01-01T00:00:00Z\"}"

static void configure_api(int port, const char *lines)
{
    static const char section[] = "api {\n listen = '127.0.0.1:%d'\n %s}\n";
    CONFIGURE(.url = formatted("http://127.0.0.1:%d", free_port()),
              .more = formatted(section, port, lines));
}

static const char *at(int port, const char *path)
{
    return formatted("http://127.0.0.1:%d%s", port, path);
}

static void nothing_but_the_whole_token_gets_in(void)
{
    const char *const wrong[] = {
        "Accept: */*",
        "Authorization: Bearer",
        "Authorization: Bearer  ",
        "Authorization: " TOKEN,
        "Authorization: Basic " TOKEN,
        "Authorization: Bearer " TOKEN "x",
        formatted("Authorization: Bearer %.20s", TOKEN),
        formatted("Authorization: Bearer %s%0600d", TOKEN, 0),
    };
    int port = free_port();
    configure_api(port, "token = '" TOKEN "'\n");
    process *service = serve();
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        http_reply reply =
            HTTP(.url = at(port, "/v1/jobs"), .headers = WORDS(wrong[i]), .body = JOB);
        assert_status(reply, 401);
        assert_at(reply.headers, "www-authenticate", "Bearer");
    }
    assert_status(HTTP(.url = at(port, "/v1/openapi.json")), 401);
    assert_status(HTTP(.url = at(port, "/nowhere")), 401);
    assert_status(HTTP(.url = at(port, "/healthz")), 200);
    assert_status(HTTP(.url = at(port, "/v1/jobs"), .token = TOKEN, .body = JOB), 201);
    assert_status(
        HTTP(.url = at(port, "/v1/jobs/a"), .headers = WORDS("authorization: bearer " TOKEN)), 200);
    assert_lacks(log_of(service), TOKEN);
}

static void the_read_token_changes_nothing(void)
{
    static const char *const changes[] = { "/v1/jobs", "/v1/jobs/a/cancel", "/v1/actions",
                                           "/v1/gateways/main/pause" };
    int port = free_port();
    configure_api(port, TOKENS);
    serve();
    assert_status(HTTP(.url = at(port, "/v1/jobs"), .token = TOKEN, .body = JOB), 201);
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        assert_status(HTTP(.url = at(port, changes[i]), .token = READ_TOKEN, .body = "{}"), 403);
    assert_at(HTTP(.url = at(port, "/v1/jobs/a"), .token = READ_TOKEN).json, "state", "pending");
}

static void a_caller_cannot_hide_behind_the_actor_that_it_names(void)
{
    int port = free_port();
    configure_api(port, TOKENS);
    serve();
    assert_status(api_post("/v1/jobs", JOB), 201);
    assert_status(
        HTTP(.url = at(port, "/v1/jobs/a/cancel"), .token = TOKEN, .body = "{\"actor\": \"root\"}"),
        200);
    assert_at(shown("a"), "history.-1.actor", "api@127.0.0.1 (for root)");
}

static void packed_jobs_are_for_the_owner_of_the_socket_alone(void)
{
    int port = free_port();
    configure_api(port, TOKENS);
    process *service = serve();
    assert_status(HTTP(.url = at(port, "/local/jobs"), .token = TOKEN, .body = ""), 404);
    assert_status(api_post("/local/jobs", "not packed"), 400);
    struct stat socket;
    assert_int_equal(stat(SERVICE_SOCKET, &socket), 0);
    assert_int_equal(socket.st_mode & 0777, 0600);
    assert_exit(stop(service, SIGTERM), 0);
    assert_int_equal(stat(SERVICE_SOCKET, &socket), -1);
}

static void a_restart_takes_its_port_at_once(void)
{
    int port = free_port();
    configure_api(port, TOKENS);
    process *service = serve();
    /* The side that closes first keeps the port for a minute. */
    assert_status(HTTP(.url = at(port, "/healthz"), .headers = WORDS("Connection: close")), 200);
    stop(service, SIGKILL);
    serve();
    assert_status(HTTP(.url = at(port, "/healthz")), 200);
}

static void a_reload_changes_tokens_and_addresses_or_nothing(void)
{
    int first = free_port();
    int second = free_port();
    configure_api(first, TOKENS);
    process *service = serve();

    write_file("cert.pem", "not a certificate");
    write_file("key.pem", "not a key");
    configure_api(second, "token = '" READ_TOKEN "'\n" TLS);
    send_signal(service->pid, SIGHUP);
    WAIT_UNTIL(contains(log_of(service), "tls_cert"));
    assert_status(HTTP(.url = at(first, "/v1/status"), .token = TOKEN), 200);
    assert_status(HTTP(.url = at(second, "/healthz")), 0);

    configure_api(second, "token = '" READ_TOKEN "'\n");
    send_signal(service->pid, SIGHUP);
    WAIT_UNTIL(HTTP(.url = at(second, "/healthz")).status == 200);
    assert_status(HTTP(.url = at(first, "/healthz")), 0);
    assert_status(HTTP(.url = at(second, "/v1/status"), .token = TOKEN), 401);
    assert_status(HTTP(.url = at(second, "/v1/jobs"), .token = READ_TOKEN, .body = JOB), 201);
}

static void a_new_certificate_is_taken_without_dropping_a_request(void)
{
    int port = free_port();
    const char *url = formatted("https://127.0.0.1:%d", port);
    make_certificates();
    configure_api(port, TOKENS TLS);
    process *service = serve();
    assert_status(HTTP(.url = formatted("%s/v1/jobs", url), .token = TOKEN, .body = JOB), 201);
    assert_status(HTTP(.url = at(port, "/healthz")), 0);
    process *waiting = process_start((launch){
        .words = WORDS("curl", "-sv", "--noproxy", "*", "--cacert", "ca.pem", "--oauth2-bearer",
                       TOKEN, formatted("%s/v1/jobs/a?wait=120s", url)) });
    WAIT_UNTIL(contains(log_of(waiting), "> Accept"));

    make_certificates();
    assert_status(HTTP(.url = formatted("%s/healthz", url)), 0);
    send_signal(service->pid, SIGHUP);
    WAIT_UNTIL(HTTP(.url = formatted("%s/healthz", url)).status == 200);
    assert_status(api_post("/v1/jobs/a/cancel", ""), 200);
    assert_at(assert_exit(waiting, 0)->json, "state", "cancelled");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(nothing_but_the_whole_token_gets_in),
        SYSTEM_TEST(the_read_token_changes_nothing),
        SYSTEM_TEST(a_caller_cannot_hide_behind_the_actor_that_it_names),
        SYSTEM_TEST(packed_jobs_are_for_the_owner_of_the_socket_alone),
        SYSTEM_TEST(a_restart_takes_its_port_at_once),
        SYSTEM_TEST(a_reload_changes_tokens_and_addresses_or_nothing),
        SYSTEM_TEST(a_new_certificate_is_taken_without_dropping_a_request),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
