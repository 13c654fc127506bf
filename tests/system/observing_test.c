/* What the console stands on: its files, and the API's ways to look at jobs and at the service. */
#include "tests/support/ledger_fixture.h"

#define TOKEN "a-token-for-everything-0123456789"
#define READ_TOKEN "a-token-only-for-reading-0123456789"

static void the_consoles_files_need_no_token_and_forbid_all_else(void)
{
    int port = free_port();
    int callback_port = free_port();
    CONFIGURE(.url = sandbox_start("").url,
              .more = formatted("api {\n listen = '127.0.0.1:%d'\n token = '" TOKEN "'\n"
                                " read_token = '" READ_TOKEN "'\n}\n"
                                "callbacks { listen = '127.0.0.1:%d' }",
                                port, callback_port));
    serve();
    const char *url = formatted("http://127.0.0.1:%d/", port);
    static const char *const files[][2] = { { "", "text/html" },
                                            { "console/main.js", "text/javascript" },
                                            { "console/frame.css", "text/css" } };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        http_reply reply = HTTP(.url = formatted("%s%s", url, files[i][0]));
        assert_status(reply, 200);
        assert_contains(text_at(reply.headers, "content-type"), files[i][1]);
        assert_contains(text_at(reply.headers, "content-security-policy"), "default-src 'none'");
        assert_lacks(text_at(reply.headers, "content-security-policy"), "unsafe");
    }
    assert_status(HTTP(.url = formatted("%sconsole/..%%2Fbursar.conf", url)), 404);
    assert_status(HTTP(.url = formatted("http://127.0.0.1:%d/", callback_port)), 404);

    const char *status = formatted("%sv1/status", url);
    assert_status(HTTP(.url = status), 401);
    assert_at(HTTP(.url = status, .token = READ_TOKEN).json, "read_only", "true");
    assert_at(HTTP(.url = status, .token = TOKEN).json, "read_only", "false");
}

static void listing_backwards_gives_the_same_jobs_under_every_filter(void)
{
    enum { JOBS = 2500 };
    ledger_fixture *at = fixture_new();
    for (int nth = 1; nth <= JOBS; nth++)
        fixture_charge(at, formatted("j%d", nth),
                       formatted("'gateway': '%s', 'batch': '%s'", nth % 2 != 0 ? "main" : "spare",
                                 nth % 1024 <= 1 ? "rare"
                                 : nth % 2 != 0  ? "odd"
                                                 : "even"));
    static const struct {
        job_filter filter;
        size_t count;
    } rows[] = {
        { { .states = STATE_BIT(STATE_PENDING) }, JOBS },
        { { .batch = { "rare" } }, 5 },
        { { .batch = { "rare" }, .gateways = { { "spare" } } }, 2 },
        { { .batch = { "odd" }, .gateways = { { "main" } } }, JOBS / 2 - 3 },
        { { .batch = { "odd" }, .gateways = { { "spare" } } }, 0 },
        { { .key = { "j77" } }, 1 },
        { { .to = { 1 } }, 0 },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const job_filter *filter = &rows[i].filter;
        size_t count = 0;
        job_number later = { 0 };
        for (job_number found; (found = jobs_previous(at->open, filter, later)).value != 0;
             later = found, count++)
            assert_int_equal(jobs_next(at->open, filter, found).value, later.value);
        assert_int_equal(jobs_next(at->open, filter, (job_number){ 0 }).value, later.value);
        assert_int_equal(count, rows[i].count);
    }
}

static const char *listed(const char *query)
{
    return column_of(value_at(assert_status(api_get("/v1/jobs?%s", query), 200), "jobs"), "id");
}

static void jobs_are_paged_newest_first_and_found_by_any_of_their_keys(void)
{
    CONFIGURE(.url = sandbox_start("").url);
    serve();
    submit("a", "'data': {'sandbox': 'decline,ok'}");
    submit("b", "");
    submit("c", "");
    await_state("a", "failed");
    const char *second_key = text_at(api_post("/v1/jobs/a/retry?wait=60s", "").json, "key");
    assert_string_not_equal(second_key, "a");

    assert_string_equal(listed("order=newest&limit=2"), "c b");
    const char *next = text_at(api_get("/v1/jobs?order=newest&limit=2").json, "next");
    assert_string_equal(listed(formatted("order=newest&after=%s", next)), "a");
    assert_status(api_get("/v1/jobs?order=sideways"), 400);
    assert_string_equal(listed("key=a"), "a");
    assert_string_equal(listed(formatted("key=%s", second_key)), "a");
    assert_string_equal(listed("key=nobody"), "");

    json_t *page = assert_status(api_get("/v1/jobs/a/events?limit=1"), 200);
    assert_string_equal(column_of(value_at(page, "events"), "type"), "job.succeeded");
    page = api_get("/v1/jobs/a/events?after=%s", text_at(page, "next")).json;
    assert_string_equal(column_of(value_at(page, "events"), "type"), "job.failed");
    assert_at(page, "events.0.data.id", "a");
    assert_at(page, "next", "null");
}

static const char *runs_listed(const char *query)
{
    json_t *page = assert_status(api_get("/v1/reconciliations?%s", query), 200);
    return column_of(value_at(page, "reconciliations"), "number");
}

static void reconciliations_are_paged_newest_first(void)
{
    CONFIGURE(.url = sandbox_start("").url);
    serve();
    assert_string_equal(runs_listed("order=newest"), "");
    for (int nth = 1; nth <= 3; nth++) {
        write_file("statement.csv", formatted("key,type,amount,currency,time\n"
                                              "k%d,charge,5.00,EUR,2020-01-01T10:00:00Z\n",
                                              nth));
        bursar("reconcile statement.csv");
    }
    assert_string_equal(runs_listed("order=newest&limit=2"), "3 2");
    assert_string_equal(runs_listed("order=newest&after=2"), "1");
    assert_string_equal(runs_listed("order=newest&after=99"), "3 2 1");
}

static void send_next(ledger_fixture *at, verdict said)
{
    fixture_answer(at, fixture_lease(at, 1), said);
    fixture_wait(at, MILLISECONDS(1));
}

static void the_oldest_undecided_job_is_the_one_sent_longest_ago(void)
{
    enum { MANY = 120 };
    ledger_fixture *at = fixture_new();
    at->rules.gateways[0].policy.backoff = (backoff){ HOURS(1), HOURS(1) };
    at->rules.gateways[0].policy.pinned.capabilities.query = false;
    for (int i = 0; i < MANY; i++)
        fixture_charge(at, formatted("early%d", i), "");
    fixture_charge(at, "urgent", "'priority': 5");
    fixture_charge(at, "lost", "'priority': -5");
    fixture_wait(at, SECONDS(100));
    assert_int_equal(jobs_oldest_undecided(at->open).any.since.unix_ms, 0);
    wall_time sent = ledger_now(at->open).wall;
    for (int i = 0; i <= MANY; i++)
        send_next(at, VERDICT_ACCEPTED);
    assert_int_equal(jobs_oldest_undecided(at->open).unknown.since.unix_ms, 0);
    send_next(at, VERDICT_UNKNOWN);
    oldest_jobs oldest = jobs_oldest_undecided(at->open);
    assert_string_equal(oldest.any.id.text, "urgent");
    assert_int_equal(oldest.any.since.unix_ms, sent.unix_ms);
    assert_string_equal(oldest.unknown.id.text, "lost");
}

static int64_t total_at(json_t *status, const char *path, size_t first_bucket)
{
    int64_t total = 0;
    json_t *counts = value_at(status, path);
    for (size_t bucket = first_bucket; bucket < json_array_size(counts); bucket++)
        total += json_integer_value(json_array_get(counts, bucket));
    return total;
}

static void counters_count_every_call_and_survive_their_workers_and_a_reload(void)
{
    CONFIGURE(.url = sandbox_start("--latency 30ms").url, .capabilities = CAPABILITIES_KEYS);
    process *service = serve();
    submit_many("paid", 20, "");
    submit_many("declined", 3, "'data': {'sandbox': 'decline'}");
    await_outcomes();
    WAIT_UNTIL(worker_pid(1) != 0);
    pid_t first = worker_pid(0);
    pid_t second = worker_pid(1);
    send_signal(first, SIGKILL);
    send_signal(second, SIGKILL);
    WAIT_UNTIL(is_at(status_now(), "supervisor.worker_restarts", "2") && worker_pid(1) != 0);
    pid_t replaced = worker_pid(0);
    send_signal(service->pid, SIGHUP);
    WAIT_UNTIL(is_gone(replaced));
    submit("last", "");
    await_state("last", "succeeded");

    json_t *status = status_now();
    assert_at(status, "supervisor.worker_restarts", "2");
    assert_at(status, "gateways.0.calls.succeeded", "21");
    assert_at(status, "gateways.0.calls.declined", "3");
    assert_at(status, "gateways.0.latency.bounds_ms.5", "25.0");
    assert_int_equal(total_at(status, "gateways.0.latency.counts", 6), 24);
    assert_true(total_at(status, "supervisor.commit_latency.counts", 0) >= 6);
    assert_at(status, "oldest_undecided", "null");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(the_consoles_files_need_no_token_and_forbid_all_else),
        SYSTEM_TEST(listing_backwards_gives_the_same_jobs_under_every_filter),
        SYSTEM_TEST(jobs_are_paged_newest_first_and_found_by_any_of_their_keys),
        SYSTEM_TEST(reconciliations_are_paged_newest_first),
        SYSTEM_TEST(the_oldest_undecided_job_is_the_one_sent_longest_ago),
        SYSTEM_TEST(counters_count_every_call_and_survive_their_workers_and_a_reload),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
