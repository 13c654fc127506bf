/* Limits hold over all workers, and nothing starves anything else. */
#include "tests/support/harness.h"

static void the_rate_holds_over_all_workers_with_no_burst(void)
{
    enum { JOBS = 60, INTERVAL_MS = 20, SLACK_MS = 10 };
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url, .gateway = "rate = 50", .more = "workers = 4");
    assert_exit(bursar("pause"), 0);
    submit_many("job", JOBS, "");
    serve();
    /* A limit that saved up while idle would now let a burst through. */
    let_time_pass(MILLISECONDS(300));
    int64_t resumed_ms = clock_wall().unix_ms;
    assert_status(api_post("/v1/gateways/main/resume", "{}"), 200);
    await_outcomes();

    json_t *books = sandbox_rows(mock, "books");
    for (int64_t i = 0; i < JOBS; i++)
        assert_in_range(unix_ms_at(json_array_get(books, (size_t)i), "time"),
                        resumed_ms + i * INTERVAL_MS - SLACK_MS, INT64_MAX);
}

static void concurrency_is_reached_and_never_passed_over_all_workers(void)
{
    sandbox mock = sandbox_start("--latency 5ms");
    CONFIGURE(.url = mock.url, .gateway = "concurrency = 5", .more = "workers = 3");
    submit_many("held", 5, "'data': {'sandbox': 'hold'}");
    serve();
    WAIT_UNTIL(sandbox_count(mock, "fates.hold") == 5);
    submit_many("job", 300, "");
    sandbox_release(mock);
    await_outcomes();
    assert_int_equal(sandbox_count(mock, "peak_in_flight"), 5);
    audit(mock, 305);
}

/* Queues many urgent jobs for `stuck`, and then pays a few through another gateway. */
static void pay_beside(sandbox stuck, bool paused)
{
    sandbox other = sandbox_start("");
    CONFIGURE(.url = stuck.url, .capabilities = CAPABILITIES_KEYS,
              .gateway = "timeout = '1h'\n concurrency = 500",
              .more = formatted("workers = 1\n%s", gateway_section("other", other.url, "")));
    if (paused)
        assert_exit(bursar("pause main"), 0);
    submit_many("stuck", 3000, "'gateway': 'main', 'priority': 9");
    serve();
    WAIT_UNTIL(sandbox_count(stuck, "in_flight") == (paused ? 0 : 500));
    submit_many("free", 100, "'gateway': 'other', 'priority': -9");
    WAIT_UNTIL(jobs_in("succeeded") == 100);
    audit_gateway(other, "other", 100);
    assert_int_equal(sandbox_count(stuck, "executions"), 0);
}

static void a_gateway_that_hangs_does_not_starve_another(void)
{
    pay_beside(sandbox_start("--outage hang_before"), false);
}

static void a_paused_gateway_does_not_starve_another(void)
{
    pay_beside(sandbox_start(""), true);
}

static void a_backlog_does_not_starve_its_own_queries_and_refunds(void)
{
    enum { BACKLOG = 10000 };
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url, .gateway = "rate = 50");
    submit("doubtful", "'priority': 9, 'data': {'sandbox': 'lose_answer'}");
    submit_many("backlog", BACKLOG, "'priority': 9");
    serve();
    await_state("doubtful", "succeeded");
    submit("refund", "'kind': 'refund', 'charge': 'doubtful'");
    await_state("refund", "succeeded");
    assert_in_range(jobs_in("pending"), BACKLOG / 2, BACKLOG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(the_rate_holds_over_all_workers_with_no_burst),
        SYSTEM_TEST(concurrency_is_reached_and_never_passed_over_all_workers),
        SYSTEM_TEST(a_gateway_that_hangs_does_not_starve_another),
        SYSTEM_TEST(a_paused_gateway_does_not_starve_another),
        SYSTEM_TEST(a_backlog_does_not_starve_its_own_queries_and_refunds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
