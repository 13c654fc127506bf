/* When a job is sent, and in what order. */
#include "tests/support/losses.h"

static const char *order_of_execution(sandbox mock)
{
    return column_of(sandbox_rows(mock, "books"), "reference");
}

static void a_job_is_not_sent_before_its_run_at(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url);
    submit("tomorrow", formatted("'run_at': '%s'", time_from_now(DAYS(1))));
    serve();
    submit("soon", formatted("'run_at': '%s'", time_from_now(SECONDS(1))));
    json_t *paid = await_state("soon", "succeeded");
    assert_true(unix_ms_at(sandbox_rows(mock, "books"), "0.time") >= unix_ms_at(paid, "run_at"));
    assert_string_equal(order_of_execution(mock), "soon");
    assert_contains(text_at(shown("tomorrow"), "waiting_for"), "run_at");
}

static void a_job_that_expired_while_nothing_ran_is_not_sent(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url);
    submit("a", formatted("'expires_at': '%s'", time_from_now(SECONDS(1))));
    int64_t expiry_ms = unix_ms_at(shown("a"), "expires_at");
    WAIT_UNTIL(clock_wall().unix_ms > expiry_ms);
    serve();
    assert_at(await_state("a", "cancelled"), "code", "expired");
    assert_int_equal(sandbox_count(mock, "requests"), 0);
}

static void expire_after_bounds_the_wait_of_a_job_with_no_expiry_of_its_own(void)
{
    sandbox mock = sandbox_start("--outage 401");
    CONFIGURE(.url = mock.url, .gateway = "expire_after = '500ms'");
    submit("patient", formatted("'expires_at': '%s'", time_from_now(DAYS(1))));
    submit("usual", "");
    serve();
    assert_at(await_state("usual", "cancelled"), "code", "expired");
    sandbox_set(mock, "{'outage': 'none'}");
    await_state("patient", "succeeded");
    audit(mock, 2);
}

static void a_job_in_doubt_does_not_expire(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url, .gateway = "expire_after = '2s'");
    serve();
    submit("executed", "'data': {'sandbox': 'lose_answer', 'sandbox_query': '500'}");
    submit("lost", "'data': {'sandbox': 'lose_request,ok', 'sandbox_query': '500'}");
    int64_t expiry_ms = unix_ms_at(await_state("lost", "unknown"), "expires_at");
    WAIT_UNTIL(clock_wall().unix_ms > expiry_ms + 200);
    assert_int_equal(jobs_in("unknown"), 2);

    sandbox_script(mock, "executed", "'sandbox_query': 'ok'");
    sandbox_script(mock, "lost", "'sandbox_query': 'ok'");
    await_state("executed", "succeeded");
    assert_at(await_state("lost", "cancelled"), "code", "expired");
    assert_int_equal(sandbox_count(mock, "sends"), 2);
}

static void a_daily_limit_holds_over_many_workers_and_through_an_export(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url, .gateway = "max_daily_in = { '250.00 EUR' }");
    const char *rows = "id,amount,currency\n";
    for (int i = 0; i < 60; i++)
        rows = formatted("%sj%d,10.00,EUR\n", rows, i);
    write_file("jobs.csv", rows);
    int64_t day = clock_wall().unix_ms / DAYS(1).ms;
    const process *ran = bursar("run jobs.csv");
    json_t *status = bursar("status --json")->json;
    const char *shown_status = bursar("status")->out;
    /* Past midnight there is a second day's room. */
    if (clock_wall().unix_ms / DAYS(1).ms == day) {
        assert_int_equal(sandbox_count(mock, "succeeded"), 25);
        assert_contains(ran->out, "max_daily_in");
        assert_contains(shown_status, "max_daily_in");
        assert_at(status, "gateways.0.daily_totals.0.amount", "250.00");
        assert_int_equal(count_where(all_events(), "type", "gateway.limited"), 1);
    }
    write_file("ledger.jsonl", assert_exit(bursar("export"), 0)->out);
    CONFIGURE(.url = mock.url, .gateway = "max_daily_in = { '600.00 EUR' }");
    assert_exit(bursar("run"), 0);
    audit(mock, 60);
    lose_the_ledger();
    assert_exit(bursar("import ledger.jsonl"), 0);
    assert_exit(bursar("verify"), 0);
}

static void payments_that_a_restore_forgot_count_against_the_daily_limit(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url, .capabilities = "query = true\n settle_time = '100ms'\n",
              .gateway = "timeout = '1s' max_daily_in = '20'", .more = "lease_grace = '100ms'");
    write_file("jobs.csv", "id,amount,currency\na,10.00,EUR\nb,10.00,EUR\n");
    assert_exit(bursar("submit jobs.csv"), 0);
    assert_exit(bursar("backup copy"), 0);
    assert_exit(bursar("run"), 0);
    lose_the_ledger();
    int64_t day = clock_wall().unix_ms / DAYS(1).ms;
    assert_exit(bursar("restore copy"), 0);
    approve_restored();
    assert_exit(bursar("resume"), 0);
    assert_exit(bursar("run"), 0);
    write_file("more.csv", "id,amount,currency\nc,10.00,EUR\n");
    assert_exit(bursar("submit more.csv"), 3);
    approve_restored();
    finish(bursar("run"));
    if (clock_wall().unix_ms / DAYS(1).ms == day) {
        assert_int_equal(sandbox_count(mock, "succeeded"), 2);
        assert_contains(text_at(shown("c"), "waiting_for"), "max_daily_in");
    }
    assert_exit(bursar("verify"), 0);
}

static void one_amount_over_max_amount_refuses_the_whole_file(void)
{
    CONFIGURE(.url = sandbox_start("").url, .gateway = "max_amount = '50.00'");
    write_file("over.csv", "id,amount,currency\na,50.00,EUR\nb,50.01,EUR\n");
    assert_contains(assert_exit(bursar("run over.csv"), 2)->err, "max_amount");
    assert_int_equal(integer_at(status_now(), "ledger.jobs"), 0);

    write_file("within.csv", "id,amount,currency\na,50.00,EUR\n");
    assert_exit(bursar("run within.csv"), 0);
}

static void higher_priority_goes_first_and_equals_keep_their_order(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url, .gateway = "concurrency = 1", .more = "workers = 1");
    submit_many("low", 2, "'priority': -9");
    submit_many("usual", 2, "");
    submit_many("high", 2, "'priority': 9");
    assert_exit(bursar("run"), 0);
    assert_string_equal(order_of_execution(mock), "high-1 high-2 usual-1 usual-2 low-1 low-2");
}

static void an_order_key_holds_through_doubt_and_a_restart(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url);
    submit("first",
           "'order_key': 'k', 'data': {'sandbox': 'lose_request,ok', 'sandbox_query': '500'}");
    submit("second", "'order_key': 'k', 'priority': 9, 'data': {'sandbox': 'decline'}");
    submit("third", "'order_key': 'k'");
    process *service = serve();
    await_state("first", "unknown");
    stop(service, SIGKILL);

    serve();
    submit("unrelated", "'order_key': 'other'");
    await_state("unrelated", "succeeded");
    assert_contains(text_at(shown("second"), "waiting_for"), "\"first\"");
    sandbox_script(mock, "first", "'sandbox_query': 'ok'");
    await_outcomes();
    assert_string_equal(order_of_execution(mock), "unrelated first second third");
}

static void a_review_holds_its_line_and_a_retry_joins_the_tail(void)
{
    sandbox mock = sandbox_start("--idempotency-window none --query-window none");
    CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_NONE);
    submit("declined", "'order_key': 'k', 'data': {'sandbox': 'decline,ok'}");
    submit("doubtful", "'order_key': 'k', 'data': {'sandbox': 'lose_answer'}");
    submit("last", "'order_key': 'k'");
    assert_exit(bursar("run"), 3);
    assert_exit(bursar("retry declined"), 0);
    assert_exit(bursar("run"), 3);
    assert_string_equal(order_of_execution(mock), "declined doubtful");

    assert_exit(bursar("resolve doubtful --as succeeded --reason 'on the statement'"), 0);
    assert_exit(bursar("run"), 0);
    assert_string_equal(order_of_execution(mock), "declined doubtful last declined");
}

static void query_first_finds_what_another_system_has_paid(void)
{
    sandbox mock = sandbox_start("--idempotency-window none --record");
    const char *body = requoted("{'key': 'paid', 'reference': 'paid', 'amount_minor': 1000, "
                                "'currency': 'EUR', 'data': {}}");
    assert_status(HTTP(.url = formatted("%s/charges", mock.url), .body = body,
                       .headers = WORDS("Idempotency-Key: paid")),
                  200);
    CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_QUERIES,
              .gateway = "query_first = true");
    submit("paid", "");
    submit("fresh", "");
    assert_exit(bursar("run"), 0);

    json_t *requests = sandbox_rows(mock, "requests");
    assert_string_equal(column_of(rows_where(requests, "key", "paid"), "method"), "POST GET");
    assert_string_equal(column_of(rows_where(requests, "key", "fresh"), "method"), "GET POST");
    audit(mock, 2);
}

static void a_pause_under_load_stops_sends_and_survives_a_kill(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url, .gateway = "rate = 20");
    submit_many("job", 1000, "");
    process *service = serve();
    WAIT_UNTIL(jobs_in("succeeded") > 0);
    assert_exit(bursar("pause main"), 0);
    WAIT_UNTIL(jobs_in("processing") == 0);
    int64_t sends = sandbox_count(mock, "sends");
    stop(service, SIGKILL);

    CONFIGURE(.url = mock.url);
    serve();
    let_time_pass(MILLISECONDS(300));
    assert_int_equal(sandbox_count(mock, "sends"), sends);
    assert_exit(bursar("resume main"), 0);
    WAIT_UNTIL(jobs_in("succeeded") == 1000);
    audit(mock, 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_job_is_not_sent_before_its_run_at),
        SYSTEM_TEST(a_job_that_expired_while_nothing_ran_is_not_sent),
        SYSTEM_TEST(expire_after_bounds_the_wait_of_a_job_with_no_expiry_of_its_own),
        SYSTEM_TEST(a_job_in_doubt_does_not_expire),
        SYSTEM_TEST(a_daily_limit_holds_over_many_workers_and_through_an_export),
        SYSTEM_TEST(payments_that_a_restore_forgot_count_against_the_daily_limit),
        SYSTEM_TEST(one_amount_over_max_amount_refuses_the_whole_file),
        SYSTEM_TEST(higher_priority_goes_first_and_equals_keep_their_order),
        SYSTEM_TEST(an_order_key_holds_through_doubt_and_a_restart),
        SYSTEM_TEST(a_review_holds_its_line_and_a_retry_joins_the_tail),
        SYSTEM_TEST(query_first_finds_what_another_system_has_paid),
        SYSTEM_TEST(a_pause_under_load_stops_sends_and_survives_a_kill),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
