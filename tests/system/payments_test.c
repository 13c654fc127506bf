/* Paying a file, and what is kept of it. */
#include "tests/support/harness.h"

static void a_file_is_paid_once_however_often_it_is_run(void)
{
    /* This gateway would execute a repeat, so only the ledger stands in the way. */
    sandbox mock = sandbox_start("--idempotency-window none --query-window none");
    CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_NONE);
    write_payments("january.csv", "inv", 500);
    for (int i = 0; i < 3; i++)
        assert_exit(bursar("run january.csv"), 0);
    assert_int_equal(sandbox_count(mock, "requests"), 500);

    write_payments("longer.csv", "inv", 600);
    assert_exit(bursar("run longer.csv"), 0);
    assert_int_equal(sandbox_count(mock, "requests"), 600);
    assert_int_equal(jobs_in("succeeded"), 600);
    audit(mock, 600);
}

static void a_file_run_by_several_at_once_is_paid_once(void)
{
    sandbox mock = sandbox_start("--idempotency-window none --query-window none --latency 5ms");
    CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_NONE);
    write_payments("january.csv", "inv", 1000);
    process *runs[4];
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        runs[i] = bursar_start("run january.csv");
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        assert_exit(runs[i], 0);
    assert_int_equal(sandbox_count(mock, "requests"), 1000);
    audit(mock, 1000);
}

/* Each run is a supervisor for a moment, so the others keep meeting one that is about to end. */
static void short_runs_side_by_side_all_succeed(void)
{
    enum { ROUNDS = 10, AT_ONCE = 8 };
    sandbox mock = sandbox_start("--idempotency-window none --query-window none");
    CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_NONE);
    for (int round = 0; round < ROUNDS; round++) {
        process *runs[AT_ONCE];
        for (int i = 0; i < AT_ONCE; i++) {
            const char *file = formatted("%d-%d.csv", round, i);
            write_payments(file, file, 1);
            runs[i] = bursar_start("run %s", file);
        }
        for (int i = 0; i < AT_ONCE; i++)
            assert_exit(runs[i], 0);
    }
    audit(mock, (size_t)ROUNDS * AT_ONCE);
}

static void a_decline_is_not_tried_again_by_running_again(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url);
    submit("a", "'data': {'sandbox': 'decline,ok'}");
    assert_exit(bursar("run"), 3);
    assert_exit(bursar("run"), 3);
    assert_at(shown("a"), "state", "failed");
    assert_at(shown("a"), "code", "insufficient_funds");
    assert_int_equal(sandbox_count(mock, "sends"), 1);
}

static void an_answer_that_disagrees_is_left_to_a_person(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url);
    submit("inflated", "'data': {'sandbox': 'wrong_amount'}");
    submit_many("twin", 2, "'data': {'sandbox': 'same_id'}, 'order_key': 'k'");
    assert_exit(bursar("run"), 3);
    assert_at(shown("inflated"), "state", "review");
    assert_at(shown("twin-1"), "state", "succeeded");
    assert_at(shown("twin-2"), "state", "review");
    assert_int_equal(sandbox_count(mock, "sends"), 3);
}

static void the_history_has_every_exchange(void)
{
    sandbox mock = sandbox_start("--record --latency 30ms --retry-after 0s");
    CONFIGURE(.url = mock.url, .more = "workers = 1");
    serve();
    int64_t began_ms = clock_wall().unix_ms;
    submit("a", "'data': {'sandbox': 'throttle,error_after', 'sandbox_query': 'ok,503,ok'}");
    json_t *paid = await_state("a", "succeeded");

    json_t *exchanges = rows_where(value_at(paid, "history"), "type", "exchange");
    assert_string_equal(column_of(exchanges, "call"), "query send send query query");
    assert_string_equal(column_of(exchanges, "http_status"), "404 429 500 503 200");
    assert_string_equal(column_of(exchanges, "verdict"),
                        "not_found not_executed unknown unknown succeeded");
    assert_string_equal(column_of(exchanges, "state"),
                        "pending retrying unknown unknown succeeded");
    assert_string_equal(column_of(exchanges, "key"), "a a a a a");
    assert_at(exchanges, "2.request", "POST /charges");
    assert_at(exchanges, "4.request", "GET /charges/a");
    assert_at(exchanges, "2.request_body", text_at(sandbox_rows(mock, "requests"), "2.body"));
    assert_contains(text_at(exchanges, "4.answer_body"), text_at(paid, "gateway_id"));
    assert_int_equal(integer_at(exchanges, "4.worker"), worker_pid(0));
    assert_true(json_number_value(value_at(exchanges, "4.took_ms")) >= 25);
    assert_in_range(unix_ms_at(exchanges, "4.began_at"), began_ms, clock_wall().unix_ms);
}

static void a_request_that_is_still_on_its_way_is_not_sent_again(void)
{
    sandbox mock = sandbox_start("--idempotency-window none --late-by 1h");
    CONFIGURE(.url = mock.url, .capabilities = "query = true\n settle_time = '2h'");
    submit("a", "'data': {'sandbox': 'late,ok'}");
    serve();
    WAIT_UNTIL(sandbox_count(mock, "queries") >= 5);
    assert_at(shown("a"), "state", "unknown");

    sandbox_release(mock);
    await_state("a", "succeeded");
    assert_int_equal(sandbox_count(mock, "sends"), 1);
    audit(mock, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_file_is_paid_once_however_often_it_is_run),
        SYSTEM_TEST(a_file_run_by_several_at_once_is_paid_once),
        SYSTEM_TEST(short_runs_side_by_side_all_succeed),
        SYSTEM_TEST(a_decline_is_not_tried_again_by_running_again),
        SYSTEM_TEST(an_answer_that_disagrees_is_left_to_a_person),
        SYSTEM_TEST(the_history_has_every_exchange),
        SYSTEM_TEST(a_request_that_is_still_on_its_way_is_not_sent_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
