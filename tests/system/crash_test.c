/* Processes that are killed or frozen with calls in flight. */
#include "tests/support/harness.h"

enum { HELD = 8 };

/* Returns a service with one worker, whose calls have been executed but not answered. */
static process *serve_held_calls(sandbox mock, const char *capabilities, const char *settings)
{
    CONFIGURE(.url = mock.url, .capabilities = capabilities, .gateway = settings,
              .more = "workers = 1\n lease_grace = '500ms'");
    submit_many("held", HELD, "'data': {'sandbox': 'hold,ok'}");
    process *service = serve();
    WAIT_UNTIL(sandbox_count(mock, "executions") == HELD);
    return service;
}

static void assert_settled_by_asking(sandbox mock)
{
    WAIT_UNTIL(jobs_in("succeeded") == HELD);
    assert_int_equal(sandbox_count(mock, "sends"), HELD);
    assert_int_equal(count_where(value_at(shown("held-1"), "history"), "type", "lease_lost"), 1);
    audit(mock, HELD);
}

static void a_killed_workers_jobs_do_not_wait_for_their_leases(void)
{
    sandbox mock = sandbox_start("");
    serve_held_calls(mock, CAPABILITIES_BOTH, "timeout = '1h'");
    send_signal(worker_pid(0), SIGKILL);
    assert_settled_by_asking(mock);
}

static void a_killed_supervisors_jobs_are_settled_by_the_next(void)
{
    sandbox mock = sandbox_start("");
    stop(serve_held_calls(mock, CAPABILITIES_BOTH, "timeout = '1h'"), SIGKILL);
    serve();
    assert_settled_by_asking(mock);
}

static void a_kill_puts_only_the_calls_that_began_in_doubt(void)
{
    sandbox mock = sandbox_start("--idempotency-window none --query-window none");
    serve_held_calls(mock, CAPABILITIES_NONE, formatted("concurrency = %d", HELD));
    submit_many("waiting", 50, "");
    send_signal(worker_pid(0), SIGKILL);
    await_outcomes();
    assert_int_equal(jobs_in("review"), HELD);
    assert_int_equal(jobs_in("succeeded"), 50);
    audit(mock, HELD + 50);
}

static void a_frozen_worker_is_replaced_and_its_jobs_settle(void)
{
    sandbox mock = sandbox_start("");
    serve_held_calls(mock, CAPABILITIES_BOTH, "timeout = '3s'");
    pid_t frozen = worker_pid(0);
    send_signal(frozen, SIGSTOP);
    assert_settled_by_asking(mock);
    assert_true(is_gone(frozen));
    assert_int_not_equal(worker_pid(0), frozen);
}

static void a_worker_frozen_while_idle_holds_up_nothing(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url, .more = "workers = 1");
    serve();
    send_signal(worker_pid(0), SIGSTOP);
    submit("a", "");
    await_state("a", "succeeded");
}

/* At full speed a worker is often at the ledger's write lock, which everyone else needs. */
static void workers_frozen_at_full_speed_hold_up_nothing(void)
{
    enum { JOBS = 6000, FREEZES = 3 };
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url, .gateway = "timeout = '1s'\n concurrency = 4\n max_sends = 100",
              .more = "lease_grace = '200ms'");
    submit_many("job", JOBS, "");
    serve();
    for (int i = 0; i < FREEZES && jobs_in("pending") > 0; i++) {
        pid_t frozen = 0;
        WAIT_UNTIL((frozen = worker_pid(i % 2)) != 0);
        send_signal(frozen, SIGSTOP);
    }
    WAIT_UNTIL(jobs_in("succeeded") == JOBS);
    audit(mock, JOBS);
}

static void workers_die_with_their_supervisor_even_when_frozen(void)
{
    CONFIGURE(.url = sandbox_start("").url);
    process *service = serve();
    WAIT_UNTIL(worker_pid(1) != 0);
    pid_t workers[] = { worker_pid(0), worker_pid(1) };
    /* A child can ask to die with its parent only once it runs. By its name it has done so. */
    WAIT_UNTIL(contains(read_file(formatted("/proc/%d/comm", (int)workers[1])), "worker"));
    send_signal(workers[1], SIGSTOP);
    stop(service, SIGKILL);
    WAIT_UNTIL(is_gone(workers[0]) && is_gone(workers[1]));
    assert_at(status_now(), "supervisor", "null");
}

static void a_job_that_was_acknowledged_survives_a_kill(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url);
    for (int i = 0; i < 5; i++) {
        process *service = serve();
        const char *body = formatted("{'id': 'job-%d', 'amount': '1.00', 'currency': 'EUR'}", i);
        assert_status(api_post("/v1/jobs", body), 201);
        send_signal(-service->pid, SIGKILL);
        finish(service);
    }
    assert_exit(bursar("run"), 0);
    assert_int_equal(jobs_in("succeeded"), 5);
    audit(mock, 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_killed_workers_jobs_do_not_wait_for_their_leases),
        SYSTEM_TEST(a_killed_supervisors_jobs_are_settled_by_the_next),
        SYSTEM_TEST(a_kill_puts_only_the_calls_that_began_in_doubt),
        SYSTEM_TEST(a_frozen_worker_is_replaced_and_its_jobs_settle),
        SYSTEM_TEST(a_worker_frozen_while_idle_holds_up_nothing),
        SYSTEM_TEST(workers_frozen_at_full_speed_hold_up_nothing),
        SYSTEM_TEST(workers_die_with_their_supervisor_even_when_frozen),
        SYSTEM_TEST(a_job_that_was_acknowledged_survives_a_kill),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
