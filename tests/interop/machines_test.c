/* Several machines on one table. The gateway ignores keys, so a second send is a second payment. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/cluster.h"
#include "tests/support/relay.h"

#define CARELESS "--idempotency-window none "
#define QUERIES "query = true\nsettle_time = '300ms'\n"
#define UNFINISHED \
    "SELECT count(*) FROM bursar_jobs WHERE state NOT IN ('succeeded', 'failed', 'review')"
/* A job in review holds up its line until a person has decided. */
#define BEHIND_REVIEW "order_key IN (SELECT order_key FROM bursar_jobs WHERE state = 'review')"

static const char *insertion(const char *prefix, int count, const char *members)
{
    return formatted(
        "INSERT INTO bursar_jobs (job) SELECT json_build_object('id', '%s-' || n, "
        "'amount_minor', 1000 + n, 'currency', 'EUR'%s) FROM generate_series(1, %d) n;",
        prefix, members, count);
}

/* Every payment is of one committed row, and each row says what the books say or is in review. */
static void audit_rows(const cluster *database, sandbox bank)
{
    const char *books = dumped(rows_where(sandbox_rows(bank, "books"), "status", "succeeded"));
    assert_string_equal(
        sql(database,
            "CREATE TEMP TABLE books AS SELECT * FROM json_to_recordset('%s') "
            "AS (id text, reference text, amount_minor bigint);"
            "SELECT 'paid twice', reference FROM books GROUP BY 2 HAVING count(*) > 1 UNION ALL "
            "SELECT coalesce(j.state, 'no row'), coalesce(j.id, b.reference) "
            "FROM bursar_jobs j FULL JOIN books b ON b.reference = j.id "
            "WHERE (j.state = 'review' OR (j.state IN ('failed', 'invalid') AND b.id IS NULL) OR "
            "(j.state = 'pending' AND b.id IS NULL AND " BEHIND_REVIEW ") OR "
            "(j.state = 'succeeded' AND j.gateway_id = b.id AND b.amount_minor = "
            "coalesce((job::json->>'amount_minor')::numeric, (job::json->>'amount')::numeric * 100)"
            ")) IS NOT TRUE",
            books),
        "");
}

static void configure_pair(const cluster *database, sandbox bank)
{
    machine_configure("a", database->port, bank.url, QUERIES);
    machine_configure("b", database->port, bank.url, QUERIES);
}

static json_t *release(const char *name)
{
    return assert_exit(bursar("-c %s.conf postgres release %s --force --json", name, name), 0)
        ->json;
}

static void await_trouble(const char *name, const char *text)
{
    WAIT_UNTIL(contains(text_at(machine_status(name), "postgres.trouble"), text));
}

static pid_t bridge_of(const process *service)
{
    const char *last = NULL;
    for (const char *line = log_of(service); (line = strstr(line, " msg=\"joined")) != NULL; line++)
        last = line;
    if (last == NULL)
        give_up("no bridge has joined");
    while (last[-1] != '=')
        last--;
    return (pid_t)strtol(last, NULL, 10);
}

/* Keeps rows coming, some rolled back, until the gateway has had this many more sends. */
static void work_on(const cluster *database, sandbox bank, int sends)
{
    static int round;
    int64_t until = sandbox_count(bank, "sends") + sends;
    round++;
    sql(database, "BEGIN; %s ROLLBACK", insertion(formatted("undone%d", round), 20, ""));
    sql(database, "%s", insertion(formatted("plain%d", round), sends + 100, ""));
    sql(database, "%s", insertion(formatted("plain%d", round), 10, ""));
    sql(database, "%s", insertion(formatted("lined%d", round), 20, ", 'order_key', 'k' || n % 7"));
    WAIT_UNTIL(sandbox_count(bank, "sends") >= until);
}

static void weather_the_storm(const char *promises, const char *faults)
{
    cluster *database = cluster_start("");
    relay *wire = relay_start(database->port);
    sandbox bank = sandbox_start(formatted(CARELESS "--latency 20ms --jitter 20ms %s", faults));
    const char *lines = formatted("concurrency = 8\n%s", promises);
    machine_configure("a", wire->port, bank.url, lines);
    machine_configure("b", database->port, bank.url, lines);
    machine_configure("c", database->port, bank.url, lines);
    process *a = machine_join("a");
    process *b = machine_join("b");
    process *c = machine_join("c");

    work_on(database, bank, 100);
    send_signal(bridge_of(b), SIGKILL);
    send_signal((pid_t)integer_at(machine_status("c"), "workers.0.pid"), SIGKILL);
    work_on(database, bank, 100);
    stop(a, SIGKILL);
    a = machine_join("a");

    work_on(database, bank, 100);
    send_signal(-b->pid, SIGSTOP);
    WAIT_UNTIL(is_at(machine_status("c"), "postgres.silent_names", "b"));
    work_on(database, bank, 100);
    send_signal(-b->pid, SIGCONT);

    work_on(database, bank, 100);
    wire->is_cut = true;
    WAIT_UNTIL(is_at(machine_status("a"), "postgres.member", "false"));
    work_on(database, bank, 100);
    wire->is_cut = false;

    work_on(database, bank, 100);
    cluster_stop(database, SIGQUIT);
    cluster_resume(database);
    WAIT_UNTIL(is_at(machine_status("c"), "postgres.trouble", "null") &&
               is_at(machine_status("c"), "postgres.member", "true"));

    work_on(database, bank, 200);
    send_signal(-c->pid, SIGKILL);
    finish(c);
    remove_folder("c");
    machine_configure("c", database->port, bank.url, lines);
    machine_start("c");
    await_trouble("c", "another ledger is a member");
    assert_true(integer_at(release("c"), "rows") > 0);

    /* Released while frozen, with calls in flight and rows in hand, and then back. */
    work_on(database, bank, 100);
    send_signal(-a->pid, SIGSTOP);
    assert_true(integer_at(release("a"), "rows") > 0);
    send_signal(-a->pid, SIGCONT);
    work_on(database, bank, 100);

    await_sql(database, UNFINISHED " AND (state = 'pending' AND " BEHIND_REVIEW ") IS NOT TRUE",
              "0");
    WAIT_UNTIL(sandbox_count(bank, "late_pending") == 0);
    audit_rows(database, bank);
    print_message("%s\n", sql(database, "SELECT state, count(*) FROM bursar_jobs GROUP BY 1"));
    if (promises[0] != '\0')
        assert_string_equal(sql(database, "SELECT id FROM bursar_jobs WHERE state = 'review'"), "");
}

static void every_committed_row_is_paid_once_whatever_befalls_three_machines(void)
{
    weather_the_storm(QUERIES,
                      "--decline 3 --lose-answer 2 --lose-request 2 --late 1 --late-by 50ms");
}

static void or_is_in_review_if_the_gateway_promises_nothing(void)
{
    weather_the_storm("", "--decline 3");
}

static void a_machine_that_is_cut_off_stops_and_once_released_sends_none_of_its_rows(void)
{
    cluster *database = cluster_start("");
    relay *wire = relay_start(database->port);
    sandbox bank = sandbox_start(CARELESS "--latency 100ms");
    machine_configure("a", wire->port, bank.url, QUERIES);
    machine_configure("b", database->port, bank.url, QUERIES);
    process *a = machine_join("a");
    sql(database, "%s", insertion("x", 60, ", 'order_key', 'k'"));
    WAIT_UNTIL(is_at(machine_status("a"), "ledger.jobs", "60"));
    wire->is_cut = true;
    assert_contains(assert_exit(bursar("-c b.conf postgres release b"), 1)->err, "no machine");
    process *interrupted = bursar_start("-c b.conf postgres release a --force");
    WAIT_UNTIL(contains(log_of(interrupted), "Waiting"));
    stop(interrupted, SIGINT);
    assert_exit(bursar("-c b.conf postgres release a"), 0);
    assert_contains(assert_exit(bursar("-c b.conf postgres release a"), 0)->out, "already");
    int64_t sends = sandbox_count(bank, "sends");
    assert_contains(machine_call("a", "/v1/jobs?state=pending&limit=1", NULL).body, "membership");

    wire->is_cut = false;
    WAIT_UNTIL(contains(log_of(a), "was released"));
    insert_job(database, "fresh", "");
    await_row(database, "fresh", "succeeded");
    assert_int_equal(sandbox_count(bank, "sends"), sends + 1);
    assert_contains(assert_exit(bursar("-c b.conf postgres release a"), 1)->err, "is renewing");

    sandbox_set(bank, "{'latency': '0ms'}");
    machine_join("b");
    await_sql(database, UNFINISHED, "0");
    audit_rows(database, bank);
    assert_int_equal(sandbox_count(bank, "sends"), 61);
    assert_at(machine_call("a", "/v1/jobs/x-60", NULL).json, "code", "released");
}

static void a_send_that_was_leased_in_time_does_not_leave_late(void)
{
    cluster *database = cluster_start("");
    int port = free_port();
    make_certificates();
    sandbox_start(formatted("--listen 127.0.0.1:%d --tls-cert cert.pem --tls-key key.pem", port));
    relay *to_database = relay_start(database->port);
    relay *to_gateway = relay_start(port);
    machine_configure("a", to_database->port, formatted("https://127.0.0.1:%d", to_gateway->port),
                      "ca_file = 'ca.pem'\ntimeout = '50s'");
    machine_join("a");
    to_gateway->is_cut = true;
    insert_job(database, "x", "");
    WAIT_UNTIL(to_gateway->accepted > 0);
    to_database->is_cut = true;
    WAIT_UNTIL(is_at(machine_status("a"), "postgres.member", "false"));
    to_gateway->is_cut = false;
    WAIT_UNTIL(is_at(machine_status("a"), "jobs.processing", "0"));
    to_database->is_cut = false;
    assert_at(machine_status("a"), "gateways.0.calls.succeeded", "0");
    await_row(database, "x", "succeeded");
}

static void lines_keep_their_order_and_refunds_find_their_charges(void)
{
    cluster *database = cluster_start("");
    sandbox bank = sandbox_start(CARELESS "--jitter 5ms");
    static const char *const names[] = { "a", "b", "c" };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        machine_configure(names[i], database->port, bank.url, "concurrency = 2");
        machine_join(names[i]);
    }
    sql(database, "%s", insertion("x", 300, ", 'order_key', 'k' || (n - 1) / 10 % 15"));
    sql(database, "%s",
        insertion("r", 30,
                  ", 'kind', 'refund', 'charge', 'x-' || n * 10, 'order_key', 'j' || n % 10"));
    await_sql(database, UNFINISHED, "0");
    audit_rows(database, bank);
    assert_string_equal(
        sql(database,
            "SELECT id FROM (SELECT j.id, state, number, lag(number) OVER (PARTITION BY order_key "
            "ORDER BY place) AS before FROM json_array_elements('%s') WITH ORDINALITY b (e, place) "
            "RIGHT JOIN bursar_jobs j ON j.id = e->>'reference') paid "
            "WHERE before > number OR state <> 'succeeded'",
            dumped(sandbox_rows(bank, "books"))),
        "");
    assert_string_equal(sql(database, "SELECT count(DISTINCT tenure) > 1 FROM bursar_jobs"), "t");
}

static void a_new_owner_knows_the_refunds_and_retries_of_the_old(void)
{
    cluster *database = cluster_start("");
    sandbox bank = sandbox_start(CARELESS);
    configure_pair(database, bank);
    process *a = machine_join("a");
    insert_job(database, "x", "");
    insert_refund(database, "r1", "x", "3.00");
    insert_job(database, "y", "'data': {'sandbox': 'decline,hold'}");
    await_sql(database, UNFINISHED, "0");
    assert_status(machine_call("a", "/v1/jobs/x/refund?wait=60s", "{'id': 'r2', 'amount': '4.00'}"),
                  201);
    assert_status(machine_call("a", "/v1/jobs/y/retry", "{}"), 200);
    WAIT_UNTIL(sandbox_count(bank, "sends") == 5);
    stop(a, SIGKILL);
    release("a");

    machine_join("b");
    insert_refund(database, "r3", "x", "3.01");
    insert_refund(database, "r4", "x", "3.00");
    await_row(database, "r4", "succeeded");
    await_row(database, "y", "succeeded");
    assert_contains(sql(database, "SELECT state, code FROM bursar_jobs WHERE id = 'r3'"),
                    "invalid:only 3.00 EUR");
    audit_rows(database, bank);
}

static void machines_whose_keys_differ_do_not_share_rows(void)
{
    cluster *database = cluster_start("");
    sandbox bank = sandbox_start(CARELESS);
    machine_configure("a", database->port, bank.url, QUERIES);
    machine_configure("b", database->port, bank.url, QUERIES "key_prefix = 'other'");
    process *a = machine_join("a");
    machine_start("b");
    await_trouble("b", "machine \"a\" has another account, key_prefix");
    insert_job(database, "x", "'data': {'sandbox': 'hold'}");
    WAIT_UNTIL(sandbox_count(bank, "sends") == 1);
    stop(a, SIGKILL);
    release("a");
    await_sql(database, "SELECT state, code FROM bursar_jobs", "review:inherited");
    audit_rows(database, bank);
}

static void a_copied_or_restored_ledger_has_no_rows_until_the_original_is_released(void)
{
    cluster *database = cluster_start("");
    sandbox bank = sandbox_start(CARELESS "--latency 50ms");
    machine_configure("a", database->port, bank.url, QUERIES);
    process *a = machine_join("a");
    sql(database, "%s", insertion("x", 20, ", 'order_key', 'k'"));
    await_row(database, "x-1", "succeeded");
    stop(a, SIGTERM);
    assert_exit(bursar("-c a.conf backup saved"), 0);
    assert_exit(process_start((launch){ .words = WORDS("cp", "-a", "a", "copy") }), 0);
    a = machine_join("a");
    machine_configure("copy", database->port, bank.url, QUERIES);
    process *copy = machine_start("copy");
    WAIT_UNTIL(contains(log_of(copy), "is a copy"));
    stop(copy, SIGTERM);
    await_row(database, "x-10", "succeeded");
    send_signal(-a->pid, SIGKILL);
    finish(a);

    remove_folder("a");
    assert_true(bursar("-c a.conf restore saved")->status != 1);
    machine_start("a");
    await_trouble("a", "another ledger is a member");
    release("a");
    assert_status(machine_call("a", "/v1/gateways/main/resume", "{}"), 200);
    await_sql(database, UNFINISHED, "0");
    audit_rows(database, bank);
    assert_int_equal(sandbox_count(bank, "sends"), 20);
}

static void take_snapshot(const cluster *database)
{
    sql(database, "CREATE TABLE j AS TABLE bursar_jobs; CREATE TABLE m AS TABLE bursar_machines");
}

/* As to a replica that has heard of nothing since. */
static void fail_over_to_snapshot(cluster *database)
{
    sql(database, "SET session_replication_role = replica; TRUNCATE bursar_jobs, bursar_machines;"
                  "INSERT INTO bursar_jobs OVERRIDING SYSTEM VALUE TABLE j;"
                  "INSERT INTO bursar_machines TABLE m");
    cluster_stop(database, SIGINT);
    cluster_promote(database);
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
    release("a");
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
    release("a");
    insert_job(database, "lost", "");
    insert_refund(database, "r", "lost", "1.00");
    await_row(database, "r", "review");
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
    machine_configure("a", database->port, bank.url, "");
    process *a = machine_join("a");
    send_signal(-a->pid, SIGSTOP);
    insert_job(database, "x", "");
    cluster_stop(database, SIGINT);
    cluster_promote(database);
    send_signal(-a->pid, SIGCONT);
    await_row(database, "x", "succeeded");

    /* With no member running, another could have joined, paid and been forgotten. */
    stop(a, SIGTERM);
    cluster_stop(database, SIGINT);
    cluster_promote(database);
    machine_join("a");
    await_trouble("a", "end-recovery");
}

static void a_lone_machine_can_refund_what_it_paid_before_a_release(void)
{
    cluster *database = cluster_start("");
    sandbox bank = sandbox_start(CARELESS);
    machine_configure("a", database->port, bank.url, QUERIES);
    process *a = machine_join("a");
    insert_job(database, "x", "");
    await_row(database, "x", "succeeded");
    insert_job(database, "open", "'data': {'sandbox': '429'}");
    await_row(database, "open", "pending");
    release("a");
    WAIT_UNTIL(contains(log_of(a), "was released"));
    insert_refund(database, "r", "x", "1.00");
    await_row(database, "r", "succeeded");
    assert_string_equal(sql(database, "SELECT code FROM bursar_jobs WHERE id = 'open'"),
                        "awaiting_another_machine");
    assert_at(assert_exit(bursar("-c a.conf postgres status --json"), 3)->json, "stranded_rows",
              "1");
}

static void a_refund_keeps_its_place_in_line_through_a_release(void)
{
    cluster *database = cluster_start("");
    sandbox bank = sandbox_start(CARELESS "--outage 503");
    configure_pair(database, bank);
    process *a = machine_join("a");
    sql(database, "%s", insertion("x", 2, ", 'order_key', 'k'"));
    sql(database, "%s", insertion("r", 1, ", 'order_key', 'k', 'kind', 'refund', 'charge', 'x-1'"));
    await_row(database, "r-1", "pending");
    stop(a, SIGKILL);
    release("a");
    sandbox_set(bank, "{'outage': 'none'}");
    machine_join("b");
    await_sql(database, UNFINISHED, "0");
    assert_string_equal(column_of(sandbox_rows(bank, "books"), "reference"), "x-1 x-2 r-1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(every_committed_row_is_paid_once_whatever_befalls_three_machines),
        SYSTEM_TEST(or_is_in_review_if_the_gateway_promises_nothing),
        SYSTEM_TEST(a_machine_that_is_cut_off_stops_and_once_released_sends_none_of_its_rows),
        SYSTEM_TEST(a_send_that_was_leased_in_time_does_not_leave_late),
        SYSTEM_TEST(lines_keep_their_order_and_refunds_find_their_charges),
        SYSTEM_TEST(a_new_owner_knows_the_refunds_and_retries_of_the_old),
        SYSTEM_TEST(machines_whose_keys_differ_do_not_share_rows),
        SYSTEM_TEST(a_copied_or_restored_ledger_has_no_rows_until_the_original_is_released),
        SYSTEM_TEST(a_machine_whose_release_was_lost_asks_before_it_sends),
        SYSTEM_TEST(after_a_lossy_failover_every_row_is_in_doubt_until_a_person_says),
        SYSTEM_TEST(a_failover_that_is_seen_to_lose_nothing_leaves_no_doubt),
        SYSTEM_TEST(a_lone_machine_can_refund_what_it_paid_before_a_release),
        SYSTEM_TEST(a_refund_keeps_its_place_in_line_through_a_release),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
