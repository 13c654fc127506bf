/* Power loss, which kill -9 does not show: whatever was not flushed may be gone, in part or whole.
 *
 * One life of a ledger is recorded, from `init` on. Then the power is cut after each of its writes,
 * flushes and messages, and the ledger is held to all that had been said by then. */
#include <string.h>
#include <sys/stat.h>

#include "store/backup/verify.h"
#include "store/jobs/jobs.h"
#include "tests/faults/disk_model.h"
#include "tests/faults/payment_audit.h"

enum {
    FILED_JOBS = 4,
    WAVES = 5,
    QUIET_WAVES = 3,
    WAVE_JOBS = 4,
    JOBS = FILED_JOBS + WAVES * WAVE_JOBS,
    REBOOTS = 16
};

typedef struct {
    payment_audit all;
    const policies *rules;
    /* The length of the journal as each command ended. */
    size_t created_at;
    size_t filed_at;
    /* Objects, by job id. */
    json_t *acknowledged;
    json_t *sent;
    json_t *notified_outcomes; /* its outcome */
} recording;

static const char *single_job(payment_audit *all, const char *fault)
{
    const char *batch = payment_audit_batch(all, "posted", fault);
    return formatted("%.*s", (int)strlen(batch) - 2, batch + 1);
}

/* A wave's first job goes ahead of the others, so that the write-ahead log has several records. It
 * is written over by the next wave, and the last waves meet the payments of the earlier. */
static void post_waves(payment_audit *all, buffer *everything)
{
    all->plan->stream = STREAM_ENDLESS;
    for (int wave = 0; wave < WAVES; wave++) {
        int clients[WAVE_JOBS];
        if (wave < QUIET_WAVES)
            assert_int_equal(payment_audit_settle(all), 0);
        for (int i = 0; i < WAVE_JOBS; i++) {
            const char *posted = single_job(all, i == 0 ? "decline" : "ok");
            buffer_printf(everything, "%s\n", requoted(posted));
            clients[i] = post_begin("/v1/jobs", posted);
            if (i == 0)
                assert_int_equal(post_finish(clients[i]), 201);
        }
        for (int i = 1; i < WAVE_JOBS; i++)
            assert_int_equal(post_finish(clients[i]), 201);
        (void)status_now();
    }
    assert_true(all->plan->log_flushes >= QUIET_WAVES);
}

static recording begin_recording(const char *settings)
{
    mkdir("ledger", 0700);
    recording past = { .all = payment_audit_begin(
                           (setup){ .capabilities = CAPABILITIES_NONE, .more = settings }),
                       .acknowledged = parsed("{}"),
                       .sent = parsed("{}"),
                       .notified_outcomes = parsed("{}") };
    past.rules = configured_rules();
    past.all.plan->journalling = true;
    assert_exit(faulty_start("init"), 0);
    past.created_at = size_of_file(JOURNAL_FILE);
    return past;
}

static recording record_run(void)
{
    recording past = begin_recording(NULL);
    /* Long enough for whatever does not wait for a flush to get ahead of it. */
    past.all.plan->flush_ms = 3;
    buffer everything = { 0 };
    for (int i = 0; i < FILED_JOBS; i++)
        buffer_printf(&everything, "%s\n", requoted(single_job(&past.all, "ok")));
    write_file("filed.jsonl", everything.bytes);
    assert_exit(faulty_start("submit filed.jsonl"), 0);
    past.filed_at = size_of_file(JOURNAL_FILE);

    process *service = faulty_serve();
    post_waves(&past.all, &everything);
    write_file("everything.jsonl", keep_text(&everything));
    assert_int_equal(payment_audit_settle(&past.all), 0);
    assert_int_equal(stop(service, SIGTERM)->status, 0);
    past.all.plan->journalling = false;
    past.all.plan->flush_ms = 0;
    return past;
}

static void listen_to(recording *past, span said)
{
    const char *text = formatted("%.*s", SPAN_ARGUMENTS(said));
    json_t *body = contains(text, "{") ? parsed(strchr(text, '{')) : NULL;
    if (value_at(body, "reference") != NULL)
        json_object_set(past->sent, text_at(body, "reference"), json_true());
    else if (value_at(body, "data.id") != NULL)
        json_object_set(past->notified_outcomes, text_at(body, "data.id"),
                        value_at(body, "data.state"));
    else if (value_at(body, "state") != NULL)
        json_object_set(past->acknowledged, text_at(body, "id"), json_true());
}

/* Its state; or "" if the ledger does not have it. */
static const char *state_in(transaction *open, const char *id)
{
    job_id wanted;
    job found;
    error problem;
    TEXT_COPY(wanted.text, span_of(id));
    if (jobs_find(open, &wanted, &found, &problem))
        return job_state_name(found.status.state);
    if (problem.kind != ERROR_NOT_FOUND)
        give_up("a power cut damaged the ledger: %s", problem.text);
    return "";
}

static void hold_ledger_to_its_word(const recording *past)
{
    error problem;
    ledger *book = ledger_open("ledger", past->rules, &problem);
    transaction *open = book != NULL ? ledger_begin(book, LEDGER_READ, &problem) : NULL;
    if (open == NULL)
        give_up("a power cut ruined the ledger: %s", problem.text);
    for (int nth = 1; nth <= JOBS; nth++) {
        const char *id = formatted("posted %d", nth);
        const char *state = state_in(open, id);
        if (value_at(past->acknowledged, id) != NULL && state[0] == '\0')
            give_up("job \"%s\" was acknowledged, and is lost", id);
        if (value_at(past->sent, id) != NULL && contains("pending retrying", state))
            give_up("job \"%s\" was sent, and the ledger does not know", id);
        if (value_at(past->notified_outcomes, id) != NULL &&
            !is_at(past->notified_outcomes, id, state))
            give_up("job \"%s\" was announced, and is now %s", id, state);
    }
    assert_true(ledger_end(open, &problem));
    ledger_close(book);
}

/* Returns whether the ledger is refused for it. */
static bool delete_log(const recording *past)
{
    error problem;
    (void)unlink(LOG_FILE);
    ledger *book = ledger_open("ledger", past->rules, &problem);
    ledger_close(book);
    if (book == NULL)
        assert_contains(problem.text, "`bursar recover`");
    else
        hold_ledger_to_its_word(past);
    return book == NULL;
}

/* The client, who has lost its own records too, submits everything again. */
static void finish_after_reboot(const recording *past)
{
    size_t old_lines = (size_t)sandbox_count(past->all.mock, "executions");
    TEXT_COPY(past->all.plan->boot_id, SPAN_LITERAL("another boot"));
    process *run = finish(faulty_start("run everything.jsonl"));
    assert_int_equal(run->status, 3);

    json_t *executed = parsed(dumped(past->sent));
    json_t *books = sandbox_rows(past->all.mock, "books");
    for (size_t i = old_lines; i < json_array_size(books); i++) {
        const char *id = text_at(json_array_get(books, i), "reference");
        if (value_at(executed, id) != NULL)
            give_up("job \"%s\" was charged twice", id);
        json_object_set(executed, id, json_true());
    }
    json_t *records = assert_exit(bursar("list --json"), 0)->lines;
    assert_int_equal(json_array_size(records), JOBS);
    for (size_t i = 0; i < JOBS; i++) {
        json_t *record = json_array_get(records, i);
        if (is_at(record, "state", "review"))
            continue;
        assert_at(record, "state", is_at(record, "data.sandbox", "ok") ? "succeeded" : "failed");
        assert_non_null(value_at(executed, text_at(record, "id")));
    }
}

static void a_power_cut_takes_back_nothing_that_was_said(void)
{
    recording past = record_run();
    disk_model *disk = disk_model_load();
    size_t reboot_at = past.filed_at;
    bool misses_log = false;
    for (span said; disk_model_advance(disk, &said);) {
        if (disk->position < past.created_at)
            continue;
        assert_false(disk->name_unflushed);
        listen_to(&past, said);
        for (int nth = 1; nth <= FILED_JOBS && disk->position == past.filed_at; nth++)
            json_object_set(past.acknowledged, formatted("posted %d", nth), json_true());

        static const unsigned percents[] = { 0, 100, 90, 50 };
        bool is_flushed = disk->files[DISK_LEDGER].unflushed.count == 0 &&
                          disk->files[DISK_LOG].unflushed.count == 0;
        for (size_t i = 0; i < (is_flushed ? 1 : COUNT_OF(percents)); i++) {
            disk_model_cut_power(disk, percents[i]);
            hold_ledger_to_its_word(&past);
        }
        disk_model_cut_power(disk, 0);
        misses_log = delete_log(&past);
        if (disk->position >= reboot_at) {
            disk_model_cut_power(disk, 50);
            finish_after_reboot(&past);
            reboot_at += size_of_file(JOURNAL_FILE) / REBOOTS;
        }
    }
    assert_false(misses_log); /* after the stop */
    assert_int_equal(json_object_size(past.acknowledged), JOBS);
    assert_int_equal(json_object_size(past.sent), JOBS);
    assert_int_equal(json_object_size(past.notified_outcomes), JOBS);
}

/* LMDB takes such a commit back in memory. On the disk it would make the log's records void. */
static void a_commit_that_failed_and_reached_the_disk_takes_back_no_submit(void)
{
    enum { CUTS = 40 };
    recording past = begin_recording("workers = 1\n");
    fault_plan *plan = past.all.plan;
    process *service = faulty_serve();
    trap_set("lease send", "flushed");
    assert_status(api_post("/v1/jobs", single_job(&past.all, "ok")), 201);
    (void)trap_await();

    plan->failing[SIDE_WORKER].kind = INJECTION_ERROR_AFTER;
    plan->failing[SIDE_WORKER].countdown = 1;
    /* So that the worker keeps the lock until the next submit waits for it. */
    plan->lose_wake_up = true;
    plan->stream = STREAM_ENDLESS;
    trap_release();
    assert_status(api_post("/v1/jobs", single_job(&past.all, "ok")), 201);
    kill_service(service);

    disk_model *disk = disk_model_load();
    /* Up to the log's first flush, on which the reply rests. */
    span said;
    while (disk->files[DISK_LOG].unflushed.count == 0)
        assert_true(disk_model_advance(disk, &said));
    while (disk->files[DISK_LOG].unflushed.count > 0)
        assert_true(disk_model_advance(disk, &said));
    json_object_set(past.acknowledged, "posted 2", json_true());
    for (int i = 0; i < CUTS; i++) {
        disk_model_cut_power(disk, 50);
        hold_ledger_to_its_word(&past);
    }
}

static void assert_sound(const recording *past)
{
    error problem;
    verification found = { 0 };
    ledger *book = ledger_open("ledger", past->rules, &problem);
    if (book == NULL || !verify_ledger(book, &found, &problem))
        give_up("a power cut ruined the ledger: %s", problem.text);
    ledger_close(book);
    if (!verification_is_clean(&found))
        give_up("a power cut damaged the ledger: %s", found.damage.sentences[0]);
}

/* The next commit takes the same pages, to which the meta page on the disk still points. */
static void cut_power_after_a_failed_meta_page(side failing, const char *activity)
{
    enum { CUTS = 16 };
    recording past = begin_recording("workers = 1\n");
    fault_plan *plan = past.all.plan;
    process *service = faulty_serve();
    WAIT_UNTIL(plan->workers_started == 1);
    trap_set(activity, "flushed");
    int first = post_begin("/v1/jobs", single_job(&past.all, "ok"));
    (void)trap_await();
    size_t failed_at = size_of_file(JOURNAL_FILE);
    plan->failing[failing].kind = INJECTION_ERROR_AFTER;
    plan->failing[failing].countdown = 1;
    trap_release();
    assert_int_equal(post_finish(first), failing == SIDE_OWNER ? 503 : 201);
    assert_status(api_post("/v1/jobs", payment_audit_batch(&past.all, "next", "ok ok ok")), 201);
    kill_service(service);

    disk_model *disk = disk_model_load();
    for (span said; disk_model_advance(disk, &said);)
        for (int i = 0; i < CUTS && disk->position > failed_at; i++) {
            disk_model_cut_power(disk, 50);
            assert_sound(&past);
        }
}

static void a_power_cut_after_a_failed_commit_of_the_supervisor_damages_nothing(void)
{
    cut_power_after_a_failed_meta_page(SIDE_OWNER, "submit");
}

static void a_power_cut_after_a_failed_commit_of_a_worker_damages_nothing(void)
{
    cut_power_after_a_failed_meta_page(SIDE_WORKER, "lease send");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_power_cut_takes_back_nothing_that_was_said),
        SYSTEM_TEST(a_commit_that_failed_and_reached_the_disk_takes_back_no_submit),
        SYSTEM_TEST(a_power_cut_after_a_failed_commit_of_the_supervisor_damages_nothing),
        SYSTEM_TEST(a_power_cut_after_a_failed_commit_of_a_worker_damages_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
