/* The ways in which LMDB's locks fail when a process dies or stops. */
#include <errno.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "tests/faults/payment_audit.h"

static payment_audit begin(const char *gateway, const char *more)
{
    return payment_audit_begin(
        (setup){ .capabilities = CAPABILITIES_NONE, .gateway = gateway, .more = more });
}

static void pay(payment_audit *all, const char *injected)
{
    assert_status(api_post("/v1/jobs", payment_audit_batch(all, "job", injected)), 201);
    assert_int_equal(payment_audit_settle(all), 0);
}

/* How /proc/locks shows the shared lock by which LMDB knows that the file is in use. */
static bool marks_ledger_as_in_use(pid_t pid)
{
    struct stat about;
    assert_return_code(stat(LEDGER_FILE "-lock", &about), errno);
    return contains(read_file("/proc/locks"),
                    formatted("READ %d %02x:%02x:%ju 0 0\n", (int)pid, major(about.st_dev),
                              minor(about.st_dev), (uintmax_t)about.st_ino));
}

static bool is_waiting_for_a_file_lock(pid_t pid)
{
    const char *locks = read_file("/proc/locks");
    return contains(locks, formatted("-> FLOCK  ADVISORY  WRITE %d ", (int)pid)) ||
           contains(locks, formatted("-> POSIX  ADVISORY  READ %d ", (int)pid));
}

/* Closing any descriptor of the lock file would drop that lock, and the next process to open the
 * ledger would reset the write lock under whoever holds it. */
static void no_process_lets_go_of_the_lock_file_while_it_has_the_ledger(void)
{
    payment_audit all = begin(NULL, "workers = 1");
    process *service = faulty_serve();
    all.plan->failing[SIDE_OWNER].kind = INJECTION_ERROR;
    all.plan->failing[SIDE_OWNER].countdown = 1;
    assert_status(api_post("/v1/gateways/main/pause", "{}"), 503);
    pid_t old_worker = worker_pid(0);
    send_signal(service->pid, SIGHUP);
    WAIT_UNTIL(is_gone(old_worker));
    send_signal(service->pid, SIGUSR1);
    for (const char *const *line = WORDS("init", "status", "list", "events", "run"); *line != NULL;
         line++)
        assert_exit(bursar("%s", *line), 0);
    assert_status(api_get("/healthz"), 200);
    pay(&all, "ok");
    WAIT_UNTIL(value_at(status_now(), "workers.1") == NULL);
    assert_true(marks_ledger_as_in_use(service->pid));
    assert_true(marks_ledger_as_in_use(worker_pid(0)));
}

/* Then the supervisor and the next worker each have a lock file of their own, which is behind. */
static void no_commit_is_lost_to_a_lock_file_that_was_deleted(void)
{
    payment_audit all = begin(NULL, "workers = 1");
    process *service = faulty_serve();
    pay(&all, "ok");
    assert_return_code(unlink(LEDGER_FILE "-lock"), errno);
    trap_set("worker", "reading");
    send_signal(worker_pid(0), SIGKILL);
    trap_await();
    assert_status(api_post("/v1/jobs", payment_audit_batch(&all, "job", "ok")), 201);
    trap_release();
    assert_int_equal(payment_audit_settle(&all), 0);
    payment_audit_check(&all);
    assert_contains(log_of(service), "lock file");
}

/* The first to open the ledger resets the lock file. If it dies before it has filled that in, one
 * that was waiting inside LMDB would start from the commit before last. */
static void no_commit_is_lost_when_the_first_to_open_the_ledger_dies(void)
{
    payment_audit all = begin(NULL, NULL);
    submit("earlier", "");
    for (int parity = 0; parity < 2; parity++) {
        trap_set("owner", "opening");
        process *first = faulty_start("status");
        trap_await();
        /* It stands in for a worker, which needs no leave to open the ledger. */
        assert_return_code(unlink("ledger/owner.lock"), errno);
        write_payments("jobs.csv", formatted("parity-%d", parity), 1);
        process *second = bursar_start("submit jobs.csv");
        WAIT_UNTIL(is_waiting_for_a_file_lock(second->pid));
        stop(first, SIGKILL);
        assert_exit(second, 0);
    }
    assert_exit(bursar("run"), 0);
    audit(all.mock, 3);
}

static void a_frozen_writer_is_killed_and_those_behind_it_are_spared(void)
{
    payment_audit all = begin("concurrency = 2", NULL);
    process *service = faulty_serve();
    trap_set("worker", "holding");
    assert_status(api_post("/v1/jobs", payment_audit_batch(&all, "job", "ok ok ok ok")), 201);
    pid_t frozen = trap_await();
    int client = post_begin("/v1/jobs", payment_audit_batch(&all, "behind", "ok"));
    send_signal(frozen, SIGSTOP);
    assert_int_equal(post_finish(client), 201);
    assert_int_equal(payment_audit_settle(&all), 0);
    payment_audit_check(&all);
    WAIT_UNTIL(
        contains(log_of(service), formatted("worker=%d reason=\"it is frozen at", (int)frozen)));
    WAIT_UNTIL(all.plan->workers_started >= 3);
    assert_int_equal(all.plan->workers_started, 3);
}

/* A waiter that is frozen or killed just as it is woken takes the wake-up with it. */
static void the_supervisor_gets_the_write_lock_though_its_wake_up_is_lost(void)
{
    payment_audit all = begin(NULL, "workers = 1");
    faulty_serve();
    trap_set("lease send", "decided");
    assert_status(api_post("/v1/jobs", payment_audit_batch(&all, "job", "ok")), 201);
    trap_await();
    int client = post_begin("/v1/jobs", payment_audit_batch(&all, "behind", "ok"));
    all.plan->lose_wake_up = true;
    trap_release();
    assert_int_equal(post_finish(client), 201);
    assert_false(all.plan->lose_wake_up);
    assert_int_equal(payment_audit_settle(&all), 0);
}

static void a_worker_gets_the_write_lock_though_its_wake_up_is_lost(void)
{
    payment_audit all = begin(NULL, "workers = 1");
    faulty_serve();
    trap_set("worker", "waiting");
    assert_status(api_post("/v1/jobs", payment_audit_batch(&all, "job", "ok")), 201);
    pid_t worker = trap_await();
    all.plan->lose_wake_up = true;
    /* The supervisor takes the lock, and gives it up only once the worker waits for it. */
    int client = post_begin("/v1/jobs", payment_audit_batch(&all, "ahead", "ok"));
    WAIT_UNTIL(!all.plan->lose_wake_up);
    trap_release();
    assert_int_equal(post_finish(client), 201);
    assert_int_equal(payment_audit_settle(&all), 0);
    assert_false(is_gone(worker));
}

/* While a reader stands, no page that was freed after it began is used again. */
static void check_that_pages_are_reused_after(int signal_number)
{
    payment_audit all = begin(NULL, "workers = 1");
    trap_set("worker", "reading");
    faulty_serve();
    pid_t reader = trap_await();
    send_signal(reader, signal_number);
    WAIT_UNTIL(is_gone(reader) && all.plan->workers_started == 2);
    pay(&all, "ok ok");
    int64_t used_before = integer_at(status_now(), "ledger.used_bytes");
    for (int i = 0; i < 200; i++)
        assert_status(
            api_post(i % 2 == 0 ? "/v1/gateways/main/pause" : "/v1/gateways/main/resume", "{}"),
            200);
    assert_in_range(integer_at(status_now(), "ledger.used_bytes") - used_before, 0, 200 * 4096);
}

static void a_dead_reader_does_not_make_the_ledger_grow(void)
{
    check_that_pages_are_reused_after(SIGKILL);
}

static void a_frozen_reader_does_not_make_the_ledger_grow(void)
{
    check_that_pages_are_reused_after(SIGSTOP);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(no_process_lets_go_of_the_lock_file_while_it_has_the_ledger),
        SYSTEM_TEST(no_commit_is_lost_to_a_lock_file_that_was_deleted),
        SYSTEM_TEST(no_commit_is_lost_when_the_first_to_open_the_ledger_dies),
        SYSTEM_TEST(a_frozen_writer_is_killed_and_those_behind_it_are_spared),
        SYSTEM_TEST(the_supervisor_gets_the_write_lock_though_its_wake_up_is_lost),
        SYSTEM_TEST(a_worker_gets_the_write_lock_though_its_wake_up_is_lost),
        SYSTEM_TEST(a_dead_reader_does_not_make_the_ledger_grow),
        SYSTEM_TEST(a_frozen_reader_does_not_make_the_ledger_grow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
