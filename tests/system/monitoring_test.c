/* What an operator sees from outside: metrics, traces, the log and `status --watch`. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/db/notices.h"
#include "tests/support/harness.h"

#define TRACE "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
#define OTHER_TRACE "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-00"
#define LOSE_ANSWER "'data': {'sandbox': 'lose_answer'}"

static double metric(const char *series)
{
    const char *start = formatted("\nbursar_%s ", series);
    const char *line = strstr(api_get("/metrics").body, requoted(start));
    if (line == NULL)
        give_up("there is no series %s", series);
    return strtod(line + strlen(start), NULL);
}

static void metrics_count_what_happened_and_outlast_a_worker(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_NONE,
              .more = notify_section("gone", formatted("http://127.0.0.1:%d", free_port()), ""));
    serve();
    assert_true(metric("oldest_undecided_age_seconds") == 0);
    assert_true(metric("outbox_lag_seconds{receiver='gone'}") == 0);
    submit_many("paid", 3, "");
    submit("declined", "'data': {'sandbox': 'decline'}");
    await_outcomes();
    submit("lost", LOSE_ANSWER);
    await_outcomes();
    send_signal(worker_pid(0), SIGKILL);
    WAIT_UNTIL(metric("worker_restarts_total") == 1);

    assert_contains(text_at(api_get("/metrics").headers, "content-type"),
                    "text/plain; version=0.0.4");
    assert_true(metric("jobs{gateway='main',state='succeeded'}") == 3);
    assert_true(metric("jobs{gateway='main',state='review'}") == 1);
    assert_true(metric("jobs{gateway='main',state='pending'}") == 0);
    assert_true(metric("calls_total{gateway='main',verdict='succeeded'}") == 3);
    assert_true(metric("calls_total{gateway='main',verdict='declined'}") == 1);
    double calls = (double)sandbox_count(mock, "requests");
    assert_true(metric("call_duration_seconds_count{gateway='main'}") == calls);
    assert_true(metric("call_duration_seconds_bucket{gateway='main',le='+Inf'}") == calls);
    assert_true(metric("commit_duration_seconds_count") > 0);
    assert_true(metric("oldest_undecided_age_seconds") > 0);
    assert_true(metric("outbox_backlog{receiver='gone'}") >= 5);
    assert_true(metric("outbox_lag_seconds{receiver='gone'}") > 0);
    assert_true(metric("ledger_disk_free_bytes") > 0);
    assert_true(metric("gateway_up{gateway='main'}") == 1);
    WAIT_UNTIL(metric("receiver_up{receiver='gone'}") == 0);
}

static void metrics_need_a_token_and_one_that_can_only_read_will_do(void)
{
    int port = free_port();
    const char *reader = "reader-0123456789abcdef0123456789";
    CONFIGURE(.url = sandbox_start("").url,
              .more = formatted("api {\n listen = '127.0.0.1:%d'\n token = 'all-%s'\n"
                                "read_token = '%s'\n}",
                                port, reader, reader));
    serve();
    const char *url = formatted("http://127.0.0.1:%d/metrics", port);
    assert_status(HTTP(.url = url), 401);
    assert_int_equal(HTTP(.url = url, .token = reader).status, 200);
}

static int post_traced(const char *path, const char *body, const char *trace)
{
    return HTTP(.socket = SERVICE_SOCKET, .url = formatted("http://bursar%s", path),
                .body = requoted(body), .headers = WORDS(formatted("TraceParent: %s", trace)))
        .status;
}

static const char *next_call(int gateway, const char *body)
{
    int connection = accept4(gateway, NULL, NULL, SOCK_CLOEXEC);
    assert_return_code(connection, errno);
    const char *request = read_message(connection);
    write_answer(connection, "200 OK", body);
    close(connection);
    return request;
}

static void a_trace_reaches_the_gateway_and_the_receiver_and_is_no_part_of_the_job(void)
{
    int port = free_port();
    int gateway = listen_on(port);
    sandbox shop = sandbox_start("");
    CONFIGURE(.url = formatted("http://127.0.0.1:%d", port), .capabilities = CAPABILITIES_KEYS,
              .more = notify_section("shop", formatted("%s/sandbox/hook", shop.url), ""));
    process *service = serve();
    assert_exit(bursar("pause"), 0);
    const char *charge = "{'id': 'a', 'amount': '10.00', 'currency': 'EUR'}";
    assert_int_equal(post_traced("/v1/jobs", charge, TRACE), 201);
    assert_int_equal(post_traced("/v1/jobs", charge, OTHER_TRACE), 200);
    assert_exit(stop(service, SIGTERM), 0);
    serve();
    assert_exit(bursar("resume"), 0);
    assert_contains(next_call(gateway, "{'id': 'tx_1', 'status': 'succeeded'}"),
                    "\r\ntraceparent: " TRACE "\r\n");
    WAIT_UNTIL(!is_at(shown("a"), "notified_at", "null"));
    assert_at(sandbox_rows(shop, "hooks"), "0.headers.traceparent", TRACE);

    assert_int_equal(post_traced("/v1/jobs/a/refund", "{'id': 'r', 'amount': '1'}", OTHER_TRACE),
                     201);
    assert_contains(next_call(gateway, "{'id': 'tx_2', 'status': 'succeeded'}"), OTHER_TRACE);
    await_state("r", "succeeded");
    assert_exit(bursar("compensate a"), 0);
    assert_contains(next_call(gateway, "{'id': 'tx_3', 'status': 'succeeded'}"), TRACE);
    assert_int_equal(post_traced("/v1/jobs", "[{'id': 'b', 'kind': 'call'}]", "00-junk"), 201);
    assert_lacks(next_call(gateway, "{'id': 'tx_4', 'status': 'succeeded'}"), "traceparent");
    close(gateway);
}

static void the_log_is_quiet_until_a_job_needs_review_and_then_names_it(void)
{
    CONFIGURE(.url = sandbox_start("").url, .capabilities = CAPABILITIES_NONE);
    process *service = serve();
    submit_many("paid", 50, "");
    await_outcomes();
    assert_string_equal(strchr(log_of(service), '\n'), "\n");
    submit("lost level=error", LOSE_ANSWER);
    WAIT_UNTIL(
        contains(log_of(service),
                 " msg=\"a job needs review\" job=\"lost level=error\" gateway=main reason="));
    assert_true(is_in("lost level=error", "review"));
}

static void many_reviews_are_a_few_lines_of_json(void)
{
    CONFIGURE(.url = sandbox_start("").url, .capabilities = CAPABILITIES_NONE);
    submit_many("lost", 40, LOSE_ANSWER);
    process *service = await_ready(bursar_start("serve --json"));
    await_outcomes();
    assert_int_equal(jobs_in("review"), 40);
    const char *log = stop(service, SIGTERM)->err;
    assert_lacks(log, "level=");
    json_t *named = rows_where(parsed_lines(log), "msg", "a job needs review");
    assert_int_equal(json_array_size(named), NOTICES_IN_A_PERIOD);
    assert_contains(text_at(named, "0.job"), "lost-");
    assert_at(named, "0.gateway", "main");
    assert_contains(log, "more jobs need review");

    process *refused = process_start((launch){ .words = split_words("bursar serve"),
                                               .environment = WORDS("BURSAR_LOG_FORMAT=xml") });
    assert_contains(assert_exit(refused, 2)->err, "must be logfmt or json");
}

static bool yields(int source, buffer *so_far, const char *text)
{
    char bytes[4096];
    for (ssize_t got = 0; (got = read(source, bytes, sizeof bytes)) > 0;)
        buffer_add(so_far, bytes, (size_t)got);
    return contains(buffer_text(so_far), text);
}

static void a_log_that_nobody_reads_stops_neither_the_watchdog_nor_payments(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url);
    assert_return_code(mkfifo("log", 0600), errno);
    int log = open("log", O_RDWR | O_NONBLOCK | O_CLOEXEC);
    while (write(log, "unread\n", strlen("unread\n")) > 0)
        continue;
    process *service = await_ready(process_start(
        (launch){ .words = WORDS("sh", "-c", "exec \"$0\" serve 2>log", bursar_path()) }));
    for (int i = 0; i < 2; i++) {
        WAIT_UNTIL(worker_pid(1) != 0);
        pid_t frozen = worker_pid(i);
        send_signal(frozen, SIGSTOP);
        WAIT_UNTIL(is_gone(frozen));
    }
    submit_many("job", 10, "");
    await_outcomes();
    audit(mock, 10);

    buffer text = { 0 };
    assert_false(yields(log, &text, "level="));
    assert_exit(stop(service, SIGTERM), 0);
    assert_true(yields(log, &text, "while the log was not being read\" count="));
    buffer_free(&text);
    close(log);
}

static void status_watch_follows_the_ledger_through_a_start_and_a_stop(void)
{
    CONFIGURE(.url = sandbox_start("").url);
    submit("a", "");
    process *watcher = bursar_start("status --watch --json");
    WAIT_UNTIL(is_at(parsed_lines(output_of(watcher)), "-1.jobs.pending", "1"));
    process *service = serve();
    WAIT_UNTIL(is_at(parsed_lines(output_of(watcher)), "-1.jobs.succeeded", "1"));
    stop(service, SIGTERM);
    WAIT_UNTIL(is_at(parsed_lines(output_of(watcher)), "-1.supervisor", "null"));
    assert_lacks(output_of(watcher), "\033");
}

static void status_watch_draws_in_place_and_fits_the_terminal(void)
{
    CONFIGURE(.url = sandbox_start("").url);
    int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    assert_true(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
    ioctl(terminal, TIOCSWINSZ, &(struct winsize){ .ws_row = 6, .ws_col = 200 });
    process *watcher = process_start(
        (launch){ .words = split_words("bursar status --watch"), .output = ptsname(terminal) });
    buffer screen = { 0 };
    WAIT_UNTIL(yields(terminal, &screen, "more lines\r\n\033[H"));
    assert_contains(buffer_text(&screen), "not running");
    assert_lacks(buffer_text(&screen), "GATEWAY");
    stop(watcher, SIGINT);
    buffer_free(&screen);
    close(terminal);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(metrics_count_what_happened_and_outlast_a_worker),
        SYSTEM_TEST(metrics_need_a_token_and_one_that_can_only_read_will_do),
        SYSTEM_TEST(a_trace_reaches_the_gateway_and_the_receiver_and_is_no_part_of_the_job),
        SYSTEM_TEST(the_log_is_quiet_until_a_job_needs_review_and_then_names_it),
        SYSTEM_TEST(many_reviews_are_a_few_lines_of_json),
        SYSTEM_TEST(a_log_that_nobody_reads_stops_neither_the_watchdog_nor_payments),
        SYSTEM_TEST(status_watch_follows_the_ledger_through_a_start_and_a_stop),
        SYSTEM_TEST(status_watch_draws_in_place_and_fits_the_terminal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
