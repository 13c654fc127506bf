/* Sudden death at every crash point. */
#include <unistd.h>

#include "tests/faults/crash_points.h"

static void kill_workers(const trapped_service *at)
{
    signal_workers(at->service, SIGKILL);
    trap_release();
}

static void kill_supervisor(const trapped_service *at)
{
    /* Its workers are left to notice. */
    stop(at->service, SIGKILL);
    trap_release();
}

static void kill_both(const trapped_service *at)
{
    kill_service(at->service);
    trap_release();
}

static void workers_may_be_killed_at_any_point(void)
{
    visit_crash_points(kill_workers);
}

static void the_supervisor_may_be_killed_at_any_point(void)
{
    visit_crash_points(kill_supervisor);
}

static void both_may_be_killed_at_any_point(void)
{
    visit_crash_points(kill_both);
}

static void a_dead_worker_leaves_in_doubt_only_what_may_have_left(void)
{
    static const struct {
        const char *activity;
        const char *step;
        const char *state;
        size_t charges;
    } rows[] = {
        { "lease send", "flushed", "succeeded", 1 }, { "lease send", "durable", "succeeded", 1 },
        { "send", "connected", "succeeded", 1 },     { "send", "marked", "review", 0 },
        { "send", "answered", "review", 1 },         { "send", "reported", "succeeded", 1 },
    };
    payment_audit all = payment_audit_begin((setup){ .capabilities = CAPABILITIES_NONE });
    faulty_serve();
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        skip_time(SECONDS(2));
        trap_set(rows[i].activity, rows[i].step);
        submit(rows[i].step, "");
        send_signal(trap_await(), SIGKILL);
        await_outcomes();
        assert_at(shown(rows[i].step), "state", rows[i].state);
        assert_int_equal(count_where(sandbox_rows(all.mock, "books"), "reference", rows[i].step),
                         rows[i].charges);
    }
}

static void a_killed_submit_stores_all_or_nothing(void)
{
    static const struct {
        const char *step;
        int64_t stored;
    } rows[] = {
        { "decided", 0 },  { "writing", 0 },    { "flushed", 0 },
        { "durable", 50 }, { "committed", 50 },
    };
    payment_audit_begin((setup){ 0 });
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        int64_t before = jobs_in("pending");
        write_payments("jobs.csv", rows[i].step, 50);
        trap_set("submit", rows[i].step);
        process *command = faulty_start("submit jobs.csv");
        trap_await();
        stop(command, SIGKILL);
        assert_int_equal(jobs_in("pending") - before, rows[i].stored);
    }
}

static void a_killed_init_leaves_no_ledger(void)
{
    payment_audit_begin((setup){ 0 });
    const char *const *steps = WORDS("opening", "writing", "flushed", "durable", "committed");
    for (; *steps != NULL; steps++) {
        unlink(LEDGER_FILE);
        trap_set("owner", *steps);
        process *command = faulty_start("init");
        trap_await();
        stop(command, SIGKILL);
        assert_contains(assert_exit(bursar("status"), 1)->err, "there is no ledger");
    }
    assert_exit(bursar("init"), 0);
    submit("first", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(workers_may_be_killed_at_any_point),
        SYSTEM_TEST(the_supervisor_may_be_killed_at_any_point),
        SYSTEM_TEST(both_may_be_killed_at_any_point),
        SYSTEM_TEST(a_dead_worker_leaves_in_doubt_only_what_may_have_left),
        SYSTEM_TEST(a_killed_submit_stores_all_or_nothing),
        SYSTEM_TEST(a_killed_init_leaves_no_ledger),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
