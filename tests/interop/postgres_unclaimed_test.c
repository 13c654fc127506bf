/* Seeing and cancelling the rows that no machine has claimed. */
#include "tests/support/fleet.h"

#define LATER "'run_at': '2100-01-01T00:00:00Z'"

static const char *listed(const char *filters)
{
    return column_of(assert_exit(bursar("-c a.conf list --json %s", filters), 0)->lines, "id");
}

static void a_bad_batch_is_cancelled_wherever_its_rows_are(void)
{
    cluster *database = cluster_start("");
    sandbox mock = sandbox_start(IGNORES_KEYS);
    configure_pair(database, mock);
    process *a = machine_join("a");
    insert_job(database, "scheduled", LATER ", 'batch': 'bad', 'order_key': 'k'");
    insert_job(database, "behind", "'order_key': 'k'");
    await_sql(database, "SELECT count(id) FROM bursar_jobs", "2");
    assert_exit(bursar("-c a.conf pause"), 0);
    stop(a, SIGTERM);
    machine_join("a");
    sql(database, "%s%s", insertion("x", 1500, ", 'batch', 'bad'"),
        insertion("x", 5, ", 'batch', 'bad'"));
    insert_job(database, "good", "");
    assert_exit(bursar("-c a.conf submit %s", job_file("local", "'batch': 'bad'")), 0);

    assert_contains(assert_exit(bursar("-c a.conf cancel --batch bad --yes --reason oops"), 0)->out,
                    "Cancelled 1,502 jobs");
    assert_contains(bursar("-c a.conf cancel --batch bad --yes")->err, "0 jobs to cancel");
    assert_contains(text_at(await_job("a", "x-7", "cancelled"), "cancelled_by"), ": oops");
    assert_status(machine_call("a", "/v1/gateways/main/resume", "{}"), 200);
    await_sql(database, "SELECT state, count(*) FROM bursar_jobs GROUP BY 1 ORDER BY 1",
              "cancelled:1506 succeeded:2");
    assert_exit(bursar("-c b.conf run %s", job_file("x-9", "")), 3);
    assert_int_equal(sandbox_count(mock, "sends"), 2);
    assert_contains(try_sql(database, "DELETE FROM bursar_jobs WHERE id = 'x-1'"),
                    "cannot be deleted");
}

static void with_no_service_they_are_shown_listed_counted_and_cancelled(void)
{
    cluster *database = cluster_start("");
    sandbox mock = sandbox_start(IGNORES_KEYS);
    configure_pair(database, mock);
    process *a = machine_join("a");
    insert_job(database, "paid", "");
    insert_job(database, "later", LATER);
    await_sql(database, "SELECT state FROM bursar_jobs WHERE id IS NOT NULL ORDER BY id",
              "new succeeded");
    WAIT_UNTIL(is_at(machine_status("a"), "postgres.has_unclaimed_rows", "true"));
    assert_contains(machine_call("a", "/v1/jobs/later", NULL).body, "PostgreSQL");
    stop(a, SIGTERM);
    cluster_stop(database, SIGINT);
    cluster_resume(database);
    insert_job(database, "paid", "");
    insert_job(database, "x", "'batch': 'b'");
    insert_job(database, "x", "'batch': 'other'");
    sql(database, "INSERT INTO bursar_jobs (job) VALUES ('not json')");

    assert_string_equal(listed(""), "paid later x");
    assert_string_equal(listed("--state pending --batch b"), "x");
    assert_string_equal(listed("--batch other"), "");
    assert_contains(bursar("-c a.conf show later")->out, "its run_at");
    assert_contains(bursar("-c a.conf show x")->out, "a machine to claim its row");
    assert_contains(assert_exit(bursar("-c a.conf show none"), 1)->err, "no job");
    json_t *status = assert_exit(bursar("-c a.conf status --json"), 0)->json;
    assert_at(status, "postgres.unclaimed_rows", "4");
    assert_at(status, "postgres.later_rows", "1");
    assert_contains(bursar("-c a.conf status")->out, "4 due");
    assert_contains(bursar("-c a.conf status --batch b")->err, "1 row in PostgreSQL");

    assert_at(assert_exit(bursar("-c a.conf cancel x --json"), 0)->json, "state", "cancelled");
    assert_exit(bursar("-c a.conf cancel later"), 0);
    assert_exit(bursar("-c a.conf cancel later"), 0);
    assert_string_equal(listed("--state cancelled"), "later x");
    machine_join("a");
    await_sql(database, "SELECT state FROM bursar_jobs ORDER BY number",
              "succeeded cancelled succeeded cancelled cancelled invalid");
    assert_string_equal(paid_at(mock), "paid");
}

static void every_filter_applies_to_rows(void)
{
    cluster *database = cluster_start("");
    configure_pair(database, sandbox_start(""));
    stop(machine_join("a"), SIGTERM);
    insert_job(database, "x", "'batch': 'b', 'data': {'customer': 'c1'}");
    insert_job(database, "y", "'data': {'customer': 'c2'}");
    static const char *const none[] = {
        "--state failed,review", "--kind refund,call", "--gateway p,q",
        "--gateway-id g",        "--batch other",      "--code p,q",
        "--from 2999-01-01",     "--to 2000-01-01",    "--data-member customer=c",
    };
    for (size_t i = 0; i < COUNT_OF(none); i++) {
        assert_string_equal(listed(none[i]), "");
        assert_contains(bursar("-c a.conf cancel --yes %s", none[i])->err, "0 jobs to cancel");
    }
    assert_string_equal(listed("--state failed,pending --kind call,charge --gateway p,main "
                               "--from 2000-01-01 --to 2999-01-01"),
                        "x y");
    assert_exit(bursar("-c a.conf cancel --yes --data-member customer=c2"), 0);
    assert_string_equal(listed("--state cancelled"), "y");
}

static void a_job_is_not_chosen_by_what_its_row_still_says(void)
{
    cluster *database = cluster_start("");
    configure_pair(database, sandbox_start(IGNORES_KEYS "--retry-after 60s"));
    process *a = machine_join("a");
    insert_job(database, "tried", "'data': {'sandbox': '429,429,429'}");
    await_job("a", "tried", "retrying");
    stop(a, SIGTERM);
    await_row(database, "tried", "pending");
    assert_contains(bursar("-c a.conf cancel --yes --state pending")->err, "0 jobs to cancel");
    assert_contains(bursar("-c a.conf cancel --yes --state retrying")->err, "1 job to cancel");
}

static void what_cannot_be_cancelled_here_is_said(void)
{
    cluster *database = cluster_start("");
    sandbox mock = sandbox_start(IGNORES_KEYS "--outage 429 --retry-after 0s");
    configure_pair(database, mock);
    process *b = machine_join("b");
    insert_job(database, "theirs", "'batch': 'bad'");
    await_row(database, "theirs", "pending");
    stop(b, SIGTERM);
    insert_job(database, "locked", "'batch': 'bad'");
    PGconn *holder = cluster_begin(database, "SELECT FROM bursar_jobs FOR UPDATE");
    insert_job(database, "free", "'batch': 'bad'");
    assert_contains(assert_exit(bursar("-c a.conf cancel locked"), 1)->err, "is locked");
    PQfinish(holder);
    process *bulk = assert_exit(bursar("-c a.conf cancel --batch bad --yes"), 3);
    assert_contains(bulk->out, "Cancelled 2 jobs; 1 refused");
    assert_contains(bulk->err, "machine b has job \"theirs\"");

    /* Once its machine is released it may have been sent, and so is only kept from being sent. */
    machine_release("b");
    assert_at(assert_exit(bursar("-c a.conf cancel theirs --json"), 3)->json, "state", "review");
    sandbox_set(mock, "{'outage': 'none'}");
    machine_join("a");
    WAIT_UNTIL(is_at(machine_status("a"), "jobs.review", "1"));
    insert_job(database, "fresh", "");
    await_row(database, "fresh", "succeeded");
    assert_string_equal(paid_at(mock), "fresh");
}

static void a_database_that_cannot_be_reached_is_not_taken_for_empty(void)
{
    cluster *database = cluster_start("");
    configure_pair(database, sandbox_start(""));
    assert_exit(bursar("-c a.conf submit %s", job_file("local", "'batch': 'bad'")), 0);
    cluster_stop(database, SIGINT);
    static const struct {
        const char *command;
        int status;
    } rows[] = { { "list", 3 },
                 { "show x", 1 },
                 { "cancel x", 1 },
                 { "cancel --batch bad --yes", 3 },
                 { "status --batch bad", 3 } };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_contains(assert_exit(bursar("-c a.conf %s", rows[i].command), rows[i].status)->err,
                        "cannot be read");
    assert_contains(bursar("-c a.conf status")->out, "cannot be read");
    assert_at(bursar("-c a.conf show local --json")->json, "state", "cancelled");
}

static void a_job_that_is_cancelled_here_is_not_paid_elsewhere_as_a_row(void)
{
    cluster *database = cluster_start("");
    sandbox mock = sandbox_start(IGNORES_KEYS);
    configure_pair(database, mock);
    assert_exit(bursar("-c a.conf submit %s", job_file("x", "")), 0);
    insert_job(database, "x", "");
    assert_exit(bursar("-c a.conf cancel x"), 0);
    machine_join("b");
    await_sql(database, "SELECT code FROM bursar_jobs", "awaiting_its_machine");
    machine_join("a");
    await_row(database, "x", "cancelled");
    assert_int_equal(sandbox_count(mock, "sends"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_bad_batch_is_cancelled_wherever_its_rows_are),
        SYSTEM_TEST(with_no_service_they_are_shown_listed_counted_and_cancelled),
        SYSTEM_TEST(every_filter_applies_to_rows),
        SYSTEM_TEST(a_job_is_not_chosen_by_what_its_row_still_says),
        SYSTEM_TEST(what_cannot_be_cancelled_here_is_said),
        SYSTEM_TEST(a_database_that_cannot_be_reached_is_not_taken_for_empty),
        SYSTEM_TEST(a_job_that_is_cancelled_here_is_not_paid_elsewhere_as_a_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
