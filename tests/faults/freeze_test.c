/* Processes that stop at every crash point, for longer than any lease. */
#include "tests/faults/crash_points.h"

static void outlast_leases(void)
{
    let_time_pass(MILLISECONDS(10));
    skip_time(MINUTES(1));
}

static void freeze_worker(const trapped_service *at)
{
    if (at->caught != at->service->pid) {
        /* Nothing but the watchdog will end this. */
        send_signal(at->caught, SIGSTOP);
        outlast_leases();
        WAIT_UNTIL(is_gone(at->caught));
        return;
    }
    signal_workers(at->service, SIGSTOP);
    trap_release();
    outlast_leases();
    signal_workers(at->service, SIGCONT);
}

static void freeze_supervisor(const trapped_service *at)
{
    send_signal(at->service->pid, SIGSTOP);
    if (at->caught != at->service->pid)
        trap_release();
    outlast_leases();
    trap_release();
    send_signal(at->service->pid, SIGCONT);
}

static void freeze_both(const trapped_service *at)
{
    send_signal(-at->service->pid, SIGSTOP);
    outlast_leases();
    trap_release();
    send_signal(-at->service->pid, SIGCONT);
}

static void a_worker_may_freeze_at_any_point(void)
{
    visit_crash_points(freeze_worker);
}

static void the_supervisor_may_freeze_at_any_point(void)
{
    visit_crash_points(freeze_supervisor);
}

static void both_may_freeze_at_any_point(void)
{
    visit_crash_points(freeze_both);
}

static void a_worker_that_wakes_after_its_lease_does_not_send(void)
{
    payment_audit all =
        payment_audit_begin((setup){ .capabilities = CAPABILITIES_NONE, .more = "workers = 1" });
    process *service = faulty_serve();
    trap_set("send", "connected");
    submit("late", "");
    trap_await();
    /* With the supervisor stopped, nobody kills it and nobody else can lease the job. */
    send_signal(service->pid, SIGSTOP);
    skip_time(MINUTES(1));
    trap_set("send", "reported");
    trap_await();
    assert_int_equal(sandbox_count(all.mock, "sends"), 0);
    trap_release();
    send_signal(service->pid, SIGCONT);
    await_state("late", "succeeded");
    audit(all.mock, 1);
}

static void a_worker_that_hangs_without_a_signal_loses_its_leases(void)
{
    payment_audit all =
        payment_audit_begin((setup){ .capabilities = CAPABILITIES_NONE, .more = "workers = 1" });
    faulty_serve();
    trap_set("lease send", "committed");
    submit("stuck", "");
    trap_await();
    skip_time(MINUTES(1));
    await_state("stuck", "succeeded");
    audit(all.mock, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_worker_may_freeze_at_any_point),
        SYSTEM_TEST(the_supervisor_may_freeze_at_any_point),
        SYSTEM_TEST(both_may_freeze_at_any_point),
        SYSTEM_TEST(a_worker_that_wakes_after_its_lease_does_not_send),
        SYSTEM_TEST(a_worker_that_hangs_without_a_signal_loses_its_leases),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
