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

static void skip_the_quiet(const cluster *database)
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
    sandbox bank = sandbox_start(CARELESS "--outage 429 --retry-after 0s");
    configure_pair(database, bank);
    process *a = machine_join("a");
    insert_job(database, "x", "");
    WAIT_UNTIL(sandbox_count(bank, "sends") > 0);
    stop(a, SIGTERM);
    take_snapshot(database);
    machine_release("a");
    sandbox_set(bank, "{'outage': 'none'}");
    process *b = machine_join("b");
    await_row(database, "x", "succeeded");
    stop(b, SIGTERM);
    fail_over_to_snapshot(database);
    machine_join("a");
    await_row(database, "x", "succeeded");
    audit_rows(database, bank);
}

static void after_a_lossy_failover_every_row_is_in_doubt_until_a_person_says(void)
{
    cluster *database = cluster_start("");
    sandbox bank = sandbox_start(CARELESS);
    configure_pair(database, bank);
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
    await_trouble("b", "end-recovery");
    assert_contains(assert_exit(bursar("-c b.conf postgres status"), 3)->out, "may be lost");
    assert_exit(bursar("-c b.conf postgres end-recovery"), 0);
    insert_job(database, "fresh", "");
    await_row(database, "fresh", "succeeded");
    assert_string_equal(
        sql(database, "SELECT id FROM bursar_jobs WHERE inherited IS NULL ORDER BY 1"),
        "fresh later");
    sql(database, "DELETE FROM bursar_jobs WHERE id = 'later'");
    audit_rows(database, bank);
}

static void a_failover_that_is_seen_to_lose_nothing_leaves_no_doubt(void)
{
    cluster *database = cluster_start("");
    sandbox bank = sandbox_start(CARELESS);
    machine_configure("a", database->port, bank.url, "timeout = '10m'");
    process *a = machine_join("a");
    send_signal(-a->pid, SIGSTOP);
    insert_job(database, "x", "");
    cluster_stop(database, SIGINT);
    cluster_promote(database);
    send_signal(-a->pid, SIGCONT);
    await_trouble("a", "waited out");
    skip_the_quiet(database);
    await_row(database, "x", "succeeded");

    /* With no member running, another could have joined, paid and been forgotten. */
    stop(a, SIGTERM);
    cluster_stop(database, SIGINT);
    cluster_promote(database);
    machine_join("a");
    skip_the_quiet(database);
    await_trouble("a", "end-recovery");
}

static void a_member_that_was_out_of_touch_does_not_vouch_for_a_failover(void)
{
    cluster *database = cluster_start("");
    sandbox bank = sandbox_start(CARELESS);
    configure_pair(database, bank);
    process *a = machine_join("a");
    send_signal(-a->pid, SIGSTOP);
    await_sql(database, "SELECT seen_at + patience < now() FROM bursar_machines", "t");
    insert_job(database, "x", "");
    take_snapshot(database);
    pay_at_b(database, "x");
    fail_over_to_snapshot(database);
    send_signal(-a->pid, SIGCONT);
    await_row(database, "x", "succeeded");
    audit_rows(database, bank);
}

static void a_table_from_before_any_machine_joined_is_in_doubt_too(void)
{
    cluster *database = cluster_start("");
    sandbox bank = sandbox_start(CARELESS);
    configure_pair(database, bank);
    insert_job(database, "x", "");
    take_snapshot(database);
    pay_at_b(database, "x");
    fail_over_to_snapshot(database);
    machine_join("a");
    await_row(database, "x", "succeeded");
    audit_rows(database, bank);
    assert_string_equal(sql(database, "SELECT doubt_since = created_at FROM bursar_database"), "t");
}

static void a_twin_on_another_server_has_another_origin(void)
{
    const char *query = "CREATE ROLE plain; SET ROLE plain; SELECT bursar_origin()";
    assert_string_not_equal(sql(cluster_start(""), "%s", query),
                            sql(cluster_start(""), "%s", query));
}

static void a_job_whose_cancel_was_lost_is_not_sent_unasked(void)
{
    cluster *database = cluster_start("");
    sandbox bank = sandbox_start(CARELESS "--outage 429 --retry-after 0s");
    configure_pair(database, bank);
    process *a = machine_join("a");
    insert_job(database, "x", "");
    WAIT_UNTIL(sandbox_count(bank, "sends") > 0);
    assert_status(machine_call("a", "/v1/gateways/main/pause", "{}"), 200);
    WAIT_UNTIL(is_at(machine_status("a"), "jobs.retrying", "1"));
    take_snapshot(database);
    assert_exit(bursar("-c a.conf cancel x"), 0);
    stop(a, SIGKILL);
    fail_over_to_snapshot(database);

    /* Before any machine has connected, and so noticed the failover. */
    machine_release("a");
    sandbox_set(bank, "{'outage': 'none'}");
    machine_join("b");
    await_sql(database, UNFINISHED, "0");
    assert_string_equal(sql(database, "SELECT state, code FROM bursar_jobs"), "review:forgotten");
    insert_job(database, "fresh", "");
    await_row(database, "fresh", "succeeded");
    assert_string_equal(column_of(sandbox_rows(bank, "books"), "reference"), "fresh");
}

static void a_lost_refund_that_is_made_again_at_another_machine_is_paid_once(void)
{
    cluster *database = cluster_start("");
    sandbox bank = sandbox_start(CARELESS);
    configure_pair(database, bank);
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
    audit_rows(database, bank);
}

static void a_row_inserted_again_is_in_doubt_however_late_its_run_at(void)
{
    cluster *database = cluster_start("");
    configure_pair(database, sandbox_start(CARELESS));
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
    assert_exit(bursar("-c b.conf postgres end-recovery"), 0);
    assert_string_equal(sql(database, "SELECT id FROM bursar_jobs WHERE inherited ORDER BY 1"),
                        "after early");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_machine_whose_release_was_lost_asks_before_it_sends),
        SYSTEM_TEST(after_a_lossy_failover_every_row_is_in_doubt_until_a_person_says),
        SYSTEM_TEST(a_failover_that_is_seen_to_lose_nothing_leaves_no_doubt),
        SYSTEM_TEST(a_member_that_was_out_of_touch_does_not_vouch_for_a_failover),
        SYSTEM_TEST(a_table_from_before_any_machine_joined_is_in_doubt_too),
        SYSTEM_TEST(a_twin_on_another_server_has_another_origin),
        SYSTEM_TEST(a_job_whose_cancel_was_lost_is_not_sent_unasked),
        SYSTEM_TEST(a_lost_refund_that_is_made_again_at_another_machine_is_paid_once),
        SYSTEM_TEST(a_row_inserted_again_is_in_doubt_however_late_its_run_at),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
