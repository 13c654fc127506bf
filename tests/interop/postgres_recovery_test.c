/* A database that has lost commits, or may have. */
#include "tests/support/fleet.h"

static void take_snapshot(const cluster *database)
{
    sql(database, "CREATE TABLE j AS TABLE bursar_jobs; CREATE TABLE m AS TABLE bursar_machines;"
                  "CREATE TABLE d AS TABLE bursar_database");
}

/* As to a replica that has heard of nothing since. */
static void fail_over_to_snapshot(cluster *database)
{
    sql(database, "SET session_replication_role = replica; "
                  "TRUNCATE bursar_jobs, bursar_machines, bursar_database;"
                  "INSERT INTO bursar_jobs OVERRIDING SYSTEM VALUE TABLE j;"
                  "INSERT INTO bursar_machines TABLE m; INSERT INTO bursar_database TABLE d");
    cluster_stop(database, SIGINT);
    cluster_promote(database);
}

static void skip_quiet_period(const cluster *database)
{
    sql(database, "UPDATE bursar_database SET quiet_until = now()");
}

static void pay_at_b(const cluster *database, const char *id)
{
    process *b = machine_join("b");
    await_row(database, id, "succeeded");
    stop(b, SIGTERM);
}

static void a_machine_whose_release_was_lost_asks_before_it_sends(void)
{
    cluster *database = cluster_start("");
    sandbox mock = sandbox_start(IGNORES_KEYS "--outage 429 --retry-after 0s");
    configure_pair(database, mock);
    process *a = machine_join("a");
    insert_job(database, "x", "");
    WAIT_UNTIL(is_at(machine_status("a"), "ledger.jobs", "1"));
    stop(a, SIGTERM);
    take_snapshot(database);
    machine_release("a");
    sandbox_set(mock, "{'outage': 'none'}");
    process *b = machine_join("b");
    await_row(database, "x", "succeeded");
    stop(b, SIGTERM);
    fail_over_to_snapshot(database);
    machine_join("a");
    await_row(database, "x", "succeeded");
    audit_rows(database, mock);
}

static void after_a_lossy_failover_every_row_is_in_doubt_until_a_person_says(void)
{
    cluster *database = cluster_start("");
    sandbox mock = sandbox_start(IGNORES_KEYS);
    configure_pair(database, mock);
    stop(machine_join("a"), SIGTERM);
    sql(database, "%s", insertion("x", 20, ""));
    insert_job(database, "later", "'run_at': '2100-01-01T00:00:00Z'");
    sql(database, "UPDATE bursar_machines SET seen_at = now()");
    take_snapshot(database);
    process *a = machine_join("a");
    insert_job(database, "lost", "");
    await_sql(database, UNFINISHED, "1");
    stop(a, SIGTERM);

    fail_over_to_snapshot(database);
    machine_join("b");
    await_sql(database, UNFINISHED, "1");
    a = machine_start("a");
    WAIT_UNTIL(contains(log_of(a), "has lost commits"));
    machine_release("a");
    insert_job(database, "lost", "");
    insert_refund(database, "r", "lost", "1.00");
    await_row(database, "r", "review");
    await_row(database, "lost", "succeeded");
    await_sql(database, UNFINISHED, "1");
    await_failure("b", "end-recovery");
    assert_contains(assert_exit(bursar("-c b.conf postgres status"), 3)->out, "may be lost");
    assert_exit(bursar("-c b.conf postgres end-recovery"), 0);
    insert_job(database, "fresh", "");
    await_row(database, "fresh", "succeeded");
    assert_string_equal(
        sql(database, "SELECT id FROM bursar_jobs WHERE inherited IS NULL ORDER BY 1"), "fresh");
    sql(database,
        "SET session_replication_role = replica; DELETE FROM bursar_jobs WHERE id = 'later'");
    audit_rows(database, mock);
}

static void a_failover_that_is_seen_to_lose_nothing_leaves_no_doubt(void)
{
    cluster *database = cluster_start("");
    sandbox mock = sandbox_start(IGNORES_KEYS);
    machine_configure("a", database->port, mock.url, "timeout = '10m'");
    process *a = machine_join("a");
    send_signal(-a->pid, SIGSTOP);
    insert_job(database, "x", "");
    cluster_stop(database, SIGINT);
    cluster_promote(database);
    send_signal(-a->pid, SIGCONT);
    await_failure("a", "waited out");
    skip_quiet_period(database);
    await_row(database, "x", "succeeded");

    /* With no member running, another could have joined, paid and been forgotten. */
    stop(a, SIGTERM);
    cluster_stop(database, SIGINT);
    cluster_promote(database);
    machine_join("a");
    skip_quiet_period(database);
    await_failure("a", "end-recovery");
}

static void a_member_that_was_out_of_touch_does_not_confirm_a_failover(void)
{
    cluster *database = cluster_start("");
    sandbox mock = sandbox_start(IGNORES_KEYS);
    configure_pair(database, mock);
    process *a = machine_join("a");
    send_signal(-a->pid, SIGSTOP);
    await_sql(database, "SELECT seen_at + patience < now() FROM bursar_machines", "t");
    insert_job(database, "x", "");
    take_snapshot(database);
    pay_at_b(database, "x");
    fail_over_to_snapshot(database);
    send_signal(-a->pid, SIGCONT);
    await_row(database, "x", "succeeded");
    audit_rows(database, mock);
}

static void a_table_from_before_any_machine_joined_is_in_doubt_too(void)
{
    cluster *database = cluster_start("");
    sandbox mock = sandbox_start(IGNORES_KEYS);
    configure_pair(database, mock);
    insert_job(database, "x", "");
    take_snapshot(database);
    pay_at_b(database, "x");
    fail_over_to_snapshot(database);
    machine_join("a");
    await_row(database, "x", "succeeded");
    audit_rows(database, mock);
    assert_string_equal(sql(database, "SELECT doubt_since = created_at FROM bursar_database"), "t");
}

static void a_twin_on_another_server_has_another_origin(void)
{
    const char *query = "CREATE ROLE plain; SET ROLE plain; SELECT bursar_origin()";
    assert_string_not_equal(sql(cluster_start(""), "%s", query),
                            sql(cluster_start(""), "%s", query));
}

/* Leaves row "x" released, with no sign that machine "a" has cancelled it. */
static void lose_a_cancel(cluster *database, sandbox mock)
{
    configure_pair(database, mock);
    process *a = machine_join("a");
    insert_job(database, "x", "");
    WAIT_UNTIL(is_at(machine_status("a"), "ledger.jobs", "1"));
    assert_status(machine_call("a", "/v1/gateways/main/pause", "{}"), 200);
    take_snapshot(database);
    assert_exit(bursar("-c a.conf cancel x"), 0);
    stop(a, SIGKILL);
    fail_over_to_snapshot(database);

    /* Before any machine has connected, and so noticed the failover. */
    machine_release("a");
    sandbox_set(mock, "{'outage': 'none'}");
}

static void assert_only_a_fresh_row_is_paid(const cluster *database, sandbox mock)
{
    await_sql(database, UNFINISHED, "0");
    assert_string_equal(sql(database, "SELECT state, code FROM bursar_jobs"), "review:forgotten");
    insert_job(database, "fresh", "");
    await_row(database, "fresh", "succeeded");
    assert_string_equal(column_of(sandbox_rows(mock, "books"), "reference"), "fresh");
}

static void a_job_whose_cancel_was_lost_is_not_sent_unasked(void)
{
    cluster *database = cluster_start("");
    sandbox mock = sandbox_start(IGNORES_KEYS "--outage 429 --retry-after 0s");
    lose_a_cancel(database, mock);
    machine_join("b");
    assert_only_a_fresh_row_is_paid(database, mock);
}

static void a_row_that_is_released_again_before_it_is_written_still_needs_a_person(void)
{
    cluster *database = cluster_start("");
    sandbox mock = sandbox_start(IGNORES_KEYS "--outage 429 --retry-after 0s");
    lose_a_cancel(database, mock);
    sql(database, "ALTER TABLE bursar_jobs ADD CONSTRAINT unwritten CHECK (state <> 'review')");
    process *b = machine_join("b");
    await_sql(database, "SELECT count(*) FROM bursar_jobs WHERE due_at IS NULL", "1");
    stop(b, SIGKILL);
    machine_release("b");
    assert_exit(bursar("-c b.conf postgres end-recovery"), 0);
    sql(database, "ALTER TABLE bursar_jobs DROP CONSTRAINT unwritten");
    machine_configure("c", database->port, mock.url, QUERIES);
    machine_join("c");
    assert_only_a_fresh_row_is_paid(database, mock);
}

static void a_lost_refund_that_is_made_again_at_another_machine_is_paid_once(void)
{
    cluster *database = cluster_start("");
    sandbox mock = sandbox_start(IGNORES_KEYS);
    configure_pair(database, mock);
    process *a = machine_join("a");
    insert_job(database, "x", "");
    await_row(database, "x", "succeeded");
    take_snapshot(database);
    sql(database, "UPDATE j SET state = 'pending', gateway_id = NULL");
    const char *refund = "{'id': 'r', 'amount': '4.00'}";
    assert_status(machine_call("a", "/v1/jobs/x/refund", refund), 201);
    await_row(database, "r", "succeeded");
    stop(a, SIGKILL);
    fail_over_to_snapshot(database);
    machine_release("a");
    machine_join("b");
    await_row(database, "x", "succeeded");
    assert_status(machine_call("b", "/v1/jobs/x/refund", refund), 201);
    await_row(database, "r", "succeeded");
    audit_rows(database, mock);
}

static void every_row_is_in_doubt_however_late_its_run_at(void)
{
    cluster *database = cluster_start("");
    configure_pair(database, sandbox_start(IGNORES_KEYS));
    const char *later = "'run_at': '2100-01-01T00:00:00Z'";
    insert_job(database, "before", later);
    insert_refund(database, "early", "absent", "1.00");
    process *a = machine_join("a");
    await_sql(database, "SELECT count(id) FROM bursar_jobs", "2");
    stop(a, SIGTERM);
    cluster_stop(database, SIGINT);
    cluster_promote(database);
    insert_job(database, "after", later);
    machine_join("b");
    await_row(database, "after", "new");
    assert_contains(assert_exit(bursar("-c b.conf postgres end-recovery"), 1)->err, "release a");
    machine_release("a");
    assert_exit(bursar("-c b.conf postgres end-recovery"), 0);
    assert_string_equal(sql(database, "SELECT id FROM bursar_jobs WHERE inherited ORDER BY 1"),
                        "after before early");
}

/* A copy of the server's disk, as a cluster that is stopped. */
static cluster *copy_disk(cluster *database)
{
    cluster *copy = cluster_start("");
    cluster_stop(copy, SIGINT);
    cluster_stop(database, SIGINT);
    remove_folder(copy->folder);
    assert_exit(
        process_start((launch){ .words = WORDS("cp", "-a", database->folder, copy->folder) }), 0);
    cluster_resume(database);
    return copy;
}

static void put_back(cluster *database, const cluster *copy)
{
    cluster_stop(database, SIGINT);
    database->folder = copy->folder;
    cluster_resume(database);
}

static void a_disk_that_is_put_back_pays_nothing_again_though_the_payer_is_away(void)
{
    cluster *database = cluster_start("");
    sandbox mock = sandbox_start(IGNORES_KEYS);
    configure_pair(database, mock);
    stop(machine_join("a"), SIGTERM);
    stop(machine_join("b"), SIGTERM);
    sql(database, "%s", insertion("x", 20, ""));
    cluster *snapshot = copy_disk(database);
    process *both[] = { machine_start("a"), machine_join("b") };
    await_sql(database, UNFINISHED, "0");
    for (size_t i = 0; i < COUNT_OF(both); i++)
        stop(both[i], SIGTERM);
    assert_string_equal(sql(database, "SELECT recoveries FROM bursar_database"), "0");

    put_back(database, snapshot);
    machine_configure("c", database->port, mock.url, QUERIES);
    machine_join("c");
    await_sql(database, UNFINISHED, "0");
    assert_string_equal(sql(database, "SELECT count(*) FROM bursar_jobs WHERE inherited"), "20");
    audit_rows(database, mock);
}

static void a_plain_restart_leaves_no_doubt(void)
{
    cluster *database = cluster_start("");
    sandbox mock = sandbox_start(IGNORES_KEYS);
    configure_pair(database, mock);
    stop(machine_join("b"), SIGTERM);
    process *a = machine_join("a");
    send_signal(-a->pid, SIGSTOP);
    cluster_stop(database, SIGINT);
    cluster_resume(database);
    /* However slow the restart was, it counts as having been in touch. */
    sql(database, "UPDATE bursar_machines SET seen_at = now() + interval '1min' WHERE name = 'a'");
    send_signal(-a->pid, SIGCONT);
    insert_job(database, "x", "");
    await_row(database, "x", "succeeded");
    assert_string_equal(sql(database, "SELECT recoveries FROM bursar_database"), "0");

    /* With nobody in touch, doubt lasts until the last member has looked. */
    stop(a, SIGTERM);
    cluster_stop(database, SIGINT);
    cluster_resume(database);
    machine_start("a");
    await_sql(database, "SELECT doubt_since IS NOT NULL FROM bursar_database", "t");
    machine_join("b");
    await_sql(database, "SELECT doubt_since IS NOT NULL FROM bursar_database", "f");
}

static void what_was_lost_and_comes_again_after_the_recovery_is_not_paid_again(void)
{
    cluster *database = cluster_start("");
    sandbox mock = sandbox_start(IGNORES_KEYS);
    configure_pair(database, mock);
    cluster *snapshot = copy_disk(database);
    process *a = machine_join("a");
    insert_job(database, "row", "");
    await_row(database, "row", "succeeded");
    assert_exit(bursar("-c a.conf run %s", job_file("file", "")), 0);
    stop(a, SIGTERM);

    put_back(database, snapshot);
    a = machine_join("a");
    stop(a, SIGTERM);
    machine_release("a");
    assert_exit(bursar("-c b.conf postgres end-recovery"), 0);
    machine_join("b");
    insert_job(database, "row", "");
    await_row(database, "row", "succeeded");
    assert_exit(bursar("-c b.conf run %s", job_file("file", "")), 3);
    assert_string_equal(paid_at(mock), "row file");
}

static void two_primaries_do_not_both_pay_a_scheduled_row(void)
{
    cluster *old = cluster_start("");
    sandbox mock = sandbox_start(IGNORES_KEYS);
    machine_configure("a", old->port, mock.url, QUERIES);
    stop(machine_join("a"), SIGTERM);
    insert_job(old, "x", "'run_at': '2100-01-01T00:00:00Z'");
    process *a = machine_join("a");
    await_row(old, "x", "new");
    stop(a, SIGTERM);
    cluster *promoted = copy_disk(old);
    cluster_promote(promoted);
    machine_configure("b", promoted->port, mock.url, QUERIES);
    process *b = machine_join("b");
    stop(b, SIGTERM);

    const char *time_passes = "SET session_replication_role = replica; UPDATE bursar_jobs SET "
                              "due_at = now(), job = (job::jsonb - 'run_at')::text";
    sql(old, "%s", time_passes);
    machine_join("a");
    await_row(old, "x", "succeeded");
    machine_release("b");
    assert_exit(bursar("-c b.conf postgres release a"), 0);
    assert_exit(bursar("-c b.conf postgres end-recovery"), 0);
    assert_string_equal(sql(promoted, "SELECT inherited FROM bursar_jobs"), "t");
    sql(promoted, "%s", time_passes);
    machine_join("b");
    await_row(promoted, "x", "succeeded");
    assert_string_equal(paid_at(mock), "x");
}

static void a_row_whose_retry_was_lost_is_not_called_failed(void)
{
    cluster *database = cluster_start("");
    sandbox mock = sandbox_start(IGNORES_KEYS);
    configure_pair(database, mock);
    stop(machine_join("a"), SIGTERM);
    insert_job(database, "x", "'data': {'sandbox': 'decline,ok'}");
    take_snapshot(database);
    process *a = machine_join("a");
    await_row(database, "x", "failed");
    assert_status(machine_call("a", "/v1/jobs/x/retry", "{}"), 200);
    await_row(database, "x", "succeeded");
    stop(a, SIGTERM);
    fail_over_to_snapshot(database);
    machine_join("b");
    await_sql(database, UNFINISHED, "0");
    assert_string_equal(sql(database, "SELECT state, attempt FROM bursar_jobs"), "succeeded:2");
    audit_rows(database, mock);
}

/* No ledger that the table knows is ahead of it, so only the gateway can tell. */
static void after_each_new_connection_the_gateway_is_asked_first(void)
{
    cluster *database = cluster_start("");
    sandbox mock = sandbox_start(IGNORES_KEYS);
    configure_pair(database, mock);
    process *a = machine_join("a");
    sql(database, "%s", insertion("x", 20, ""));
    await_sql(database, UNFINISHED, "0");
    assert_exit(bursar("-c b.conf run %s", job_file("lost", "")), 0);
    sql(database, "DELETE FROM bursar_reservations");
    const char *joined = sql(database, "SELECT joined FROM bursar_machines");
    sql(database,
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'bursar'");
    await_sql(database, formatted("SELECT joined > %s FROM bursar_machines", joined), "t");
    insert_job(database, "lost", "");
    WAIT_UNTIL(contains(log_of(a), "never sent"));
    assert_int_equal(sandbox_count(mock, "sends"), 21);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_machine_whose_release_was_lost_asks_before_it_sends),
        SYSTEM_TEST(after_a_lossy_failover_every_row_is_in_doubt_until_a_person_says),
        SYSTEM_TEST(a_failover_that_is_seen_to_lose_nothing_leaves_no_doubt),
        SYSTEM_TEST(a_member_that_was_out_of_touch_does_not_confirm_a_failover),
        SYSTEM_TEST(a_table_from_before_any_machine_joined_is_in_doubt_too),
        SYSTEM_TEST(a_twin_on_another_server_has_another_origin),
        SYSTEM_TEST(a_job_whose_cancel_was_lost_is_not_sent_unasked),
        SYSTEM_TEST(a_row_that_is_released_again_before_it_is_written_still_needs_a_person),
        SYSTEM_TEST(a_lost_refund_that_is_made_again_at_another_machine_is_paid_once),
        SYSTEM_TEST(every_row_is_in_doubt_however_late_its_run_at),
        SYSTEM_TEST(a_disk_that_is_put_back_pays_nothing_again_though_the_payer_is_away),
        SYSTEM_TEST(a_plain_restart_leaves_no_doubt),
        SYSTEM_TEST(what_was_lost_and_comes_again_after_the_recovery_is_not_paid_again),
        SYSTEM_TEST(two_primaries_do_not_both_pay_a_scheduled_row),
        SYSTEM_TEST(a_row_whose_retry_was_lost_is_not_called_failed),
        SYSTEM_TEST(after_each_new_connection_the_gateway_is_asked_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
