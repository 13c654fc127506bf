/* Submits that only the write-ahead log has, as everything else must see them. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "tests/faults/payment_audit.h"

typedef struct {
    payment_audit all;
    process *service;
} logging_service;

/* With its gateway paused, nothing but the test brings a commit. */
static logging_service begin(void)
{
    logging_service at = { payment_audit_begin((setup){ .capabilities = CAPABILITIES_NONE }),
                           NULL };
    assert_exit(bursar("pause"), 0);
    at.service = faulty_serve();
    WAIT_UNTIL(at.all.plan->workers_started == 2);
    at.all.plan->stream = STREAM_ENDLESS;
    return at;
}

static const char *job_named(const char *id, const char *amount)
{
    return formatted("{'id': '%s', 'amount': '%s', 'currency': 'EUR', 'data': {'of': 'mr-%s'}}", id,
                     amount, id);
}

static bool file_holds(const char *path, const char *text)
{
    span bytes = read_bytes(path);
    return memmem(bytes.bytes, bytes.length, text, strlen(text)) != NULL;
}

/* The first of two may be committed, as the first write of a service is. */
static void log_job(logging_service *at, const char *id)
{
    assert_status(api_post("/v1/jobs", job_named(formatted("before-%s", id), "1.00")), 201);
    unsigned flushes = at->all.plan->log_flushes;
    assert_status(api_post("/v1/jobs", job_named(id, "1.00")), 201);
    assert_int_equal(at->all.plan->log_flushes, flushes + 1);
    at->all.jobs += 2;
}

static void repeats_conflicts_and_reads_are_exact(void)
{
    logging_service at = begin();
    log_job(&at, "a");
    assert_false(file_holds(LEDGER_FILE, "mr-a"));
    assert_status(api_post("/v1/jobs", job_named("a", "1.00")), 200);
    assert_status(api_post("/v1/jobs", job_named("a", "2.00")), 409);
    assert_false(file_holds(LEDGER_FILE, "mr-a"));
    assert_at(assert_status(api_get("/v1/jobs/a"), 200), "amount", "1.00");
    assert_true(file_holds(LEDGER_FILE, "mr-a"));
}

static void a_pause_in_the_submits_has_them_paid(void)
{
    payment_audit all = payment_audit_begin((setup){ 0 });
    faulty_serve();
    (void)payment_audit_log(&all, "first", "ok");
    all.plan->stream = STREAM_CLOSE;
    assert_status(api_post("/v1/jobs", payment_audit_batch(&all, "last", "ok")), 201);
    WAIT_UNTIL(sandbox_count(all.mock, "executions") == (int64_t)all.jobs);
}

static void a_reload_and_a_stop_commit_the_log(void)
{
    logging_service at = begin();
    log_job(&at, "a");
    send_signal(at.service->pid, SIGHUP);
    WAIT_UNTIL(contains(log_of(at.service), "reloaded"));
    assert_true(file_holds(LEDGER_FILE, "mr-a"));
    (void)payment_audit_log(&at.all, "mr-b", "ok");
    assert_int_equal(stop(at.service, SIGTERM)->status, 0);
    assert_true(file_holds(LEDGER_FILE, "mr-b"));
}

static void a_copy_beside_the_service_waits_for_what_was_acknowledged(void)
{
    logging_service at = begin();
    log_job(&at, "a");
    process *copies[] = { bursar_start("backup backup"), bursar_start("export export") };
    let_time_pass(MILLISECONDS(300));
    (void)status_now();
    for (size_t i = 0; i < COUNT_OF(copies); i++)
        assert_exit(copies[i], 0);
    assert_true(file_holds("backup", "mr-a") && file_holds("export", "mr-a"));
}

static void a_frozen_service_keeps_no_command_waiting_for_good(void)
{
    logging_service at = begin();
    log_job(&at, "a");
    send_signal(at.service->pid, SIGSTOP);
    process *commands[] = { faulty_start("backup backup"), faulty_start("export export"),
                            faulty_start("verify") };
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        WAIT_UNTIL((skip_time(SECONDS(1)), has_ended(commands[i])));
    send_signal(at.service->pid, SIGCONT);
    assert_exit(commands[0], 0);
    assert_true(file_holds("backup", "mr-a"));
    assert_contains(assert_exit(commands[1], 1)->err, "frozen");
    assert_contains(assert_exit(commands[2], 1)->err, "frozen");
}

static void nor_does_one_that_stops_while_it_replays(void)
{
    logging_service at = begin();
    log_job(&at, "a");
    kill_service(at.service);
    trap_set("replay", "decided");
    (void)faulty_start("serve");
    (void)trap_await();
    process *verify = faulty_start("verify");
    WAIT_UNTIL((skip_time(SECONDS(1)), has_ended(verify)));
    trap_release();
    assert_contains(assert_exit(verify, 1)->err, "frozen");
}

static void a_backup_has_the_log_that_cannot_be_committed(void)
{
    logging_service at = begin();
    log_job(&at, "a");
    kill_service(at.service);
    at.all.plan->failing[SIDE_OWNER].kind = INJECTION_NO_SPACE;
    at.all.plan->failing[SIDE_OWNER].countdown = 1;
    assert_exit(faulty_start("backup backup"), 0);
    at.all.plan->failing[SIDE_OWNER].countdown = 1;
    assert_contains(assert_exit(faulty_start("verify"), 1)->err, "No space left");
    assert_false(file_holds(LEDGER_FILE, "mr-a"));

    assert_return_code(rename("ledger", "old"), errno);
    assert_exit(bursar("restore backup"), 0);
    assert_at(shown("a"), "data.of", "mr-a");
}

static void a_damaged_backup_has_the_log_up_to_its_damage(void)
{
    logging_service at = begin();
    log_job(&at, "a");
    log_job(&at, "b");
    kill_service(at.service);
    span log = read_bytes(LOG_FILE);
    *(char *)must_have(memmem(log.bytes, log.length, "mr-b\"", 5)) = '?';
    write_bytes(LOG_FILE, log);
    assert_contains(assert_exit(bursar("backup backup"), 1)->err, "lost its latest commits");
    assert_contains(assert_exit(bursar("backup --accept-damage backup"), 3)->err, "may be missing");
    assert_false(file_holds(LEDGER_FILE, "mr-a"));

    assert_return_code(rename("ledger", "old"), errno);
    assert_exit(bursar("restore --accept-damage backup"), 0);
    assert_at(shown("before-b"), "code", "forgotten");
    assert_exit(bursar("show b"), 1);
}

static void every_command_finds_the_log_of_a_dead_service(void)
{
    static const struct {
        const char *command;
        const char *result;
    } rows[] = {
        { "backup backup", "backup" }, { "export export", "export" }, { "verify", LEDGER_FILE },
        { "status", LEDGER_FILE },     { "compact", LEDGER_FILE },    { "move", LEDGER_FILE },
    };
    logging_service at = begin();
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (i > 0)
            at.service = faulty_serve();
        log_job(&at, formatted("%zu", i));
        kill_service(at.service);
        assert_false(file_holds(LEDGER_FILE, formatted("mr-%zu", i)));
        assert_exit(bursar("%s", rows[i].command), 0);
        assert_true(file_holds(rows[i].result, formatted("mr-%zu", i)));
    }
}

static void compaction_leaves_no_erased_text_in_the_log(void)
{
    logging_service at = begin();
    log_job(&at, "a");
    assert_exit(bursar("cancel a --reason gone"), 0);
    assert_exit(bursar("erase --data-member of=mr-a --reason asked --yes"), 0);
    stop(at.service, SIGTERM);
    assert_true(file_holds(LOG_FILE, "mr-a"));
    assert_exit(bursar("compact"), 0);
    assert_true(access(LOG_FILE, F_OK) != 0 || !file_holds(LOG_FILE, "mr-a"));
}

static void a_log_that_cannot_grow_is_done_without(void)
{
    logging_service at = begin();
    at.all.plan->disk_full = true;
    for (int i = 0; i < 3; i++)
        assert_status(api_post("/v1/jobs", job_named(formatted("%d", i), "1.00")), 201);
    assert_int_equal(at.all.plan->log_flushes, 0);
    assert_true(file_holds(LEDGER_FILE, "mr-2"));
}

static void what_was_acknowledged_is_read_while_nothing_can_be_written(void)
{
    logging_service at = begin();
    log_job(&at, "a");
    at.all.plan->failing[SIDE_OWNER].then = INJECTION_NO_SPACE;
    assert_status(api_post("/v1/jobs", job_named("b", "1.00")), 503);
    assert_status(api_get("/v1/jobs/a"), 200);
    assert_status(api_get("/v1/jobs/b"), 404);
    assert_contains(text_at(status_now(), "supervisor.store_fault"), "No space left");
    assert_false(file_holds(LEDGER_FILE, "mr-a"));

    at.all.plan->failing[SIDE_OWNER].then = INJECTION_NONE;
    assert_exit(bursar("resume"), 0);
    assert_int_equal(payment_audit_settle(&at.all), 0);
    payment_audit_check(&at.all);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(repeats_conflicts_and_reads_are_exact),
        SYSTEM_TEST(a_pause_in_the_submits_has_them_paid),
        SYSTEM_TEST(a_reload_and_a_stop_commit_the_log),
        SYSTEM_TEST(a_copy_beside_the_service_waits_for_what_was_acknowledged),
        SYSTEM_TEST(a_frozen_service_keeps_no_command_waiting_for_good),
        SYSTEM_TEST(nor_does_one_that_stops_while_it_replays),
        SYSTEM_TEST(a_backup_has_the_log_that_cannot_be_committed),
        SYSTEM_TEST(a_damaged_backup_has_the_log_up_to_its_damage),
        SYSTEM_TEST(every_command_finds_the_log_of_a_dead_service),
        SYSTEM_TEST(compaction_leaves_no_erased_text_in_the_log),
        SYSTEM_TEST(a_log_that_cannot_grow_is_done_without),
        SYSTEM_TEST(what_was_acknowledged_is_read_while_nothing_can_be_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
