/* What each signal does to a supervisor. */
#include "tests/support/harness.h"

enum { IN_FLIGHT = 4, JOBS = 10 };

/* Starts `command` with some calls in flight, which the sandbox holds, and more jobs waiting. */
static process *start_with_held_calls(sandbox mock, const char *command, const char *drain_timeout)
{
    CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_KEYS,
              .gateway = formatted("concurrency = %d\n timeout = '1h'", IN_FLIGHT),
              .more = formatted("drain_timeout = '%s'", drain_timeout));
    submit_many("job", JOBS, "'data': {'sandbox': 'hold'}");
    process *service = await_ready(bursar_start("%s", command));
    WAIT_UNTIL(sandbox_count(mock, "in_flight") == IN_FLIGHT);
    return service;
}

static void await_draining(void)
{
    WAIT_UNTIL(is_at(status_now(), "supervisor.draining", "true"));
}

static void assert_ends_with(sandbox mock, const char *state_of_calls)
{
    assert_int_equal(jobs_in(state_of_calls), IN_FLIGHT);
    assert_int_equal(jobs_in("pending"), JOBS - IN_FLIGHT);
    assert_int_equal(sandbox_count(mock, "requests"), IN_FLIGHT);
    audit(mock, JOBS);
}

static void assert_drains(sandbox mock, process *service, int status)
{
    await_draining();
    sandbox_release(mock);
    assert_exit(service, status);
    assert_ends_with(mock, "succeeded");
}

static void sigterm_finishes_the_calls_in_flight_and_starts_no_more(void)
{
    sandbox mock = sandbox_start("");
    process *service = start_with_held_calls(mock, "serve", "1h");
    send_signal(service->pid, SIGTERM);
    assert_drains(mock, service, 0);
}

static void sigterm_to_the_whole_group_drains_too(void)
{
    sandbox mock = sandbox_start("");
    process *service = start_with_held_calls(mock, "serve", "1h");
    send_signal(-service->pid, SIGTERM);
    assert_drains(mock, service, 0);
}

static void control_c_drains_a_run_which_says_that_jobs_are_left(void)
{
    sandbox mock = sandbox_start("");
    process *run = start_with_held_calls(mock, "run", "1h");
    send_signal(-run->pid, SIGINT);
    assert_drains(mock, run, 3);
}

static void calls_that_outlast_drain_timeout_are_left_unknown(void)
{
    sandbox mock = sandbox_start("");
    assert_exit(stop(start_with_held_calls(mock, "serve", "200ms"), SIGTERM), 0);
    assert_ends_with(mock, "unknown");
}

static void a_second_signal_stops_at_once(void)
{
    sandbox mock = sandbox_start("");
    process *service = start_with_held_calls(mock, "serve", "1h");
    send_signal(service->pid, SIGTERM);
    await_draining();
    assert_exit(stop(service, SIGINT), 0);
    assert_ends_with(mock, "unknown");
}

static void sigusr1_writes_the_status_once_and_disturbs_nothing(void)
{
    sandbox mock = sandbox_start("");
    process *service = start_with_held_calls(mock, "serve", "1h");
    WAIT_UNTIL(integer_at(status_now(), "gateways.0.in_flight") == IN_FLIGHT);
    send_signal(-service->pid, SIGUSR1);
    WAIT_UNTIL(json_array_size(parsed_lines(log_of(service))) > 0);
    send_signal(service->pid, SIGTERM);
    assert_drains(mock, service, 0);

    json_t *dumps = parsed_lines(service->err);
    assert_int_equal(json_array_size(dumps), 1);
    assert_int_equal(integer_at(dumps, "0.supervisor.pid"), service->pid);
    assert_int_equal(integer_at(dumps, "0.jobs.processing"), IN_FLIGHT);
    assert_int_equal(integer_at(dumps, "0.workers.0.in_flight") +
                         integer_at(dumps, "0.workers.1.in_flight"),
                     IN_FLIGHT);
}

static void sighup_takes_a_new_gateway_and_a_new_number_of_workers(void)
{
    sandbox mock = sandbox_start("");
    sandbox other = sandbox_start("");
    CONFIGURE(.url = mock.url);
    process *service = serve();
    CONFIGURE(.url = mock.url,
              .more = formatted("workers = 3\n%s", gateway_section("other", other.url, "")));
    send_signal(-service->pid, SIGHUP);
    WAIT_UNTIL(contains(log_of(service), "reloaded"));

    submit("a", "'gateway': 'other'");
    await_state("a", "succeeded");
    WAIT_UNTIL(json_array_size(value_at(status_now(), "workers")) == 3);
    audit_gateway(other, "other", 1);
}

static void sighup_with_a_bad_file_keeps_the_old_even_for_new_workers(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url, .more = "workers = 1");
    process *service = serve();
    write_file("bursar.conf", "data_dir = 'ledger'\nworkers = many\n");
    send_signal(service->pid, SIGHUP);
    WAIT_UNTIL(contains(log_of(service), "bursar.conf:2"));

    send_signal(worker_pid(0), SIGKILL);
    assert_status(api_post("/v1/jobs", "{'id': 'a', 'amount': '1.00', 'currency': 'EUR'}"), 201);
    await_state("a", "succeeded");
}

static void reloads_under_load_put_nothing_in_doubt_and_keep_the_limit(void)
{
    enum { MANY = 1200, RELOADS = 8 };
    sandbox mock = sandbox_start("--idempotency-window none --query-window none --latency 10ms");
    CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_NONE, .gateway = "concurrency = 8");
    submit_many("job", MANY, "");
    process *service = serve();
    for (int64_t nth = 1; nth <= RELOADS; nth++) {
        WAIT_UNTIL(sandbox_count(mock, "sends") >= nth * 100);
        if (nth % 2 == 1)
            write_file("bursar.conf", "gateway {");
        else
            CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_NONE,
                      .gateway = "concurrency = 8",
                      .more = formatted("workers = %d", (int)nth / 2));
        send_signal(service->pid, SIGHUP);
    }
    await_outcomes();
    assert_int_equal(jobs_in("succeeded"), MANY);
    assert_in_range(sandbox_count(mock, "peak_in_flight"), 1, 8);
    audit(mock, MANY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(sigterm_finishes_the_calls_in_flight_and_starts_no_more),
        SYSTEM_TEST(sigterm_to_the_whole_group_drains_too),
        SYSTEM_TEST(control_c_drains_a_run_which_says_that_jobs_are_left),
        SYSTEM_TEST(calls_that_outlast_drain_timeout_are_left_unknown),
        SYSTEM_TEST(a_second_signal_stops_at_once),
        SYSTEM_TEST(sigusr1_writes_the_status_once_and_disturbs_nothing),
        SYSTEM_TEST(sighup_takes_a_new_gateway_and_a_new_number_of_workers),
        SYSTEM_TEST(sighup_with_a_bad_file_keeps_the_old_even_for_new_workers),
        SYSTEM_TEST(reloads_under_load_put_nothing_in_doubt_and_keep_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
