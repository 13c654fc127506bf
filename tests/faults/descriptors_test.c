/* Processes that cannot open another descriptor. */
#include <errno.h>
#include <sys/resource.h>

#include "tests/faults/payment_audit.h"

/* What it has open stays open. */
static void limit_descriptors(pid_t pid, bool exhausted)
{
    struct rlimit limit;
    assert_return_code(prlimit(pid, RLIMIT_NOFILE, NULL, &limit), errno);
    limit.rlim_cur = exhausted ? 3 : limit.rlim_max;
    assert_return_code(prlimit(pid, RLIMIT_NOFILE, &limit, NULL), errno);
}

static payment_audit begin(void)
{
    return payment_audit_begin((setup){ .capabilities = CAPABILITIES_NONE, .more = "workers = 1" });
}

/* Submits a batch, and returns the worker that is held at the point. */
static pid_t catch_worker(payment_audit *all, const char *injected, const char *activity,
                          const char *step)
{
    trap_set(activity, step);
    assert_status(api_post("/v1/jobs", payment_audit_batch(all, "job", injected)), 201);
    return trap_await();
}

static void a_worker_without_descriptors_fails_nothing_and_doubts_nothing(void)
{
    payment_audit all = begin();
    process *service = faulty_serve();
    pid_t worker = catch_worker(&all, "ok ok ok ok ok ok", "lease send", "committed");
    limit_descriptors(worker, true);
    trap_release();
    WAIT_UNTIL(is_at(status_now(), "gateways.0.health", "down"));
    assert_does_not_spin(service);
    assert_int_equal(sandbox_count(all.mock, "sends"), 0);

    limit_descriptors(worker, false);
    assert_int_equal(payment_audit_settle(&all), 0);
    payment_audit_check(&all);
}

static void a_supervisor_without_descriptors_keeps_clients_waiting_and_recovers(void)
{
    payment_audit all = begin();
    process *service = faulty_serve();
    pid_t worker = catch_worker(&all, "ok", "send", "reported");
    limit_descriptors(service->pid, true);
    send_signal(worker, SIGKILL);
    send_signal(service->pid, SIGHUP);
    int client = post_begin("/v1/jobs", payment_audit_batch(&all, "late", "ok ok"));
    WAIT_UNTIL(contains(log_of(service), "cannot start a worker") &&
               contains(log_of(service), "reload failed") &&
               contains(log_of(service), "cannot accept connections"));
    assert_does_not_spin(service);

    limit_descriptors(service->pid, false);
    assert_int_equal(post_finish(client), 201);
    assert_int_equal(payment_audit_settle(&all), 0);
    payment_audit_check(&all);
}

static void a_supervisor_without_descriptors_still_kills_a_worker_frozen_at_the_lock(void)
{
    payment_audit all = begin();
    process *service = faulty_serve();
    pid_t worker = catch_worker(&all, "ok", "lease send", "writing");
    limit_descriptors(service->pid, true);
    send_signal(worker, SIGSTOP);
    WAIT_UNTIL(is_gone(worker));
    limit_descriptors(service->pid, false);
    assert_int_equal(payment_audit_settle(&all), 0);
    payment_audit_check(&all);
}

static void a_service_works_with_the_fewest_descriptors_that_it_asks_for(void)
{
    payment_audit all = begin();
    submit_many("job", 100, "");
    all.jobs = 100;
    assert_contains(assert_exit(limited_start("-n 35", "serve"), 1)->err,
                    "(ulimit -n) is 35, and at least 36 are needed");
    await_ready(limited_start("-n 36", "serve"));
    assert_int_equal(payment_audit_settle(&all), 0);
    payment_audit_check(&all);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_worker_without_descriptors_fails_nothing_and_doubts_nothing),
        SYSTEM_TEST(a_supervisor_without_descriptors_keeps_clients_waiting_and_recovers),
        SYSTEM_TEST(a_supervisor_without_descriptors_still_kills_a_worker_frozen_at_the_lock),
        SYSTEM_TEST(a_service_works_with_the_fewest_descriptors_that_it_asks_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
