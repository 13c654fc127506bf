/* One machine on a table in PostgreSQL. */
#include <stdlib.h>

#include "tests/support/fleet.h"

typedef struct {
    cluster *database;
    sandbox mock;
    process *service;
} stage;

static stage set_up(const char *gateway_lines)
{
    stage at = { cluster_start(""), sandbox_start("--idempotency-window none"), NULL };
    machine_configure("a", at.database->port, at.mock.url, gateway_lines);
    at.service = machine_join("a");
    return at;
}

static const char *inserting(const char *id)
{
    return formatted("INSERT INTO bursar_jobs (job) VALUES "
                     "(json_build_object('id', '%s', 'amount', '1.00', 'currency', 'EUR'));",
                     id);
}

static void only_what_is_committed_is_paid_however_late(void)
{
    stage at = set_up("");
    sql(at.database, "BEGIN; %s ROLLBACK", inserting("undone"));
    PGconn *slow = cluster_begin(at.database, inserting("late"));
    insert_job(at.database, "prompt", "");
    await_row(at.database, "prompt", "succeeded");
    PQclear(PQexec(slow, "COMMIT"));
    PQfinish(slow);
    await_row(at.database, "late", "succeeded");

    assert_string_equal(paid_at(at.mock), "prompt late");
    assert_string_equal(sql(at.database, "SELECT gateway_id FROM bursar_jobs ORDER BY number DESC"),
                        column_of(sandbox_rows(at.mock, "books"), "id"));
    assert_contains(try_sql(at.database, "DELETE FROM bursar_jobs"), "cannot be deleted");
    assert_contains(try_sql(at.database, "UPDATE bursar_jobs SET job = '{}'"), "cannot be changed");
}

static void a_bad_row_is_marked_with_its_cause_and_blocks_nothing(void)
{
    static const struct {
        const char *job;
        const char *cause;
    } rows[] = {
        { "NULL", "NULL" },
        { "'not json'", "bad JSON" },
        { "'[1]'", "must be a JSON object" },
        { "'{\"id\": \"a\", \"id\": \"b\"}'", "duplicate" },
        { "'{\"id\": \"\\u0000\"}'", "bad JSON" },
        { "repeat('[', 100000)", "bad JSON" },
        { "repeat(' ', 5000000)", "over the limit" },
        { "'{\"id\": \"a\", \"currency\": \"EUR\", \"amount_minor\": 1e2}'", "an integer" },
        { "'{\"id\": \"a\", \"currency\": \"EUR\", \"amount_minor\": 99999999999999999999}'",
          "too big" },
        { "'{\"id\": \"a\", \"currency\": \"EUR\", \"amount\": 19.99}'", "major or minor" },
        { "'{\"id\": \"a\", \"currency\": \"EUR\", \"amount\": \"1\", \"gateway\": \"x\"}'",
          "no gateway named" },
        { "'{\"id\": \"good\", \"currency\": \"EUR\", \"amount\": \"101\"}'", "max_amount" },
        { "'{\"id\": \"yen\", \"currency\": \"JPY\", \"amount\": \"1\"}'", "has no amount" },
    };
    stage at = set_up("max_amount = '100 EUR'");
    buffer values = { 0 };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        buffer_printf(&values, "(%s), ", rows[i].job);
    sql(at.database, "INSERT INTO bursar_jobs (job) VALUES %s ('%s')", keep_text(&values),
        requoted("{'id': 'O\\u00e9', 'currency': 'EUR', 'amount': '19.99'}"));
    await_sql(at.database, "SELECT count(*) FROM bursar_jobs WHERE state = 'invalid'", "13");
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_contains(sql(at.database, "SELECT code FROM bursar_jobs WHERE number = %zu", i + 1),
                        rows[i].cause);
    insert_job(at.database, "good", "");
    await_sql(at.database, "SELECT count(*) FROM bursar_jobs WHERE state = 'succeeded'", "2");
    assert_string_equal(column_of(sandbox_rows(at.mock, "books"), "amount_minor"), "1999 1000");
}

static void a_repeat_shows_the_outcome_and_other_content_is_refused(void)
{
    stage at = set_up("");
    assert_status(machine_call("a", "/v1/gateways/main/pause", "{}"), 200);
    for (int i = 0; i < 2; i++)
        insert_job(at.database, "x", "");
    insert_job(at.database, "x", "'amount': '11.00'");
    assert_status(machine_call("a", "/v1/gateways/main/resume", "{}"), 200);
    await_row(at.database, "x", "succeeded");
    insert_job(at.database, "x", "'gateway': 'main'");
    await_sql(at.database, "SELECT state, gateway_id IS NULL FROM bursar_jobs ORDER BY number",
              "succeeded:f succeeded:f invalid:t succeeded:f");
    assert_string_equal(paid_at(at.mock), "x");
}

static void what_a_person_does_reaches_the_table(void)
{
    stage at = set_up("");
    insert_job(at.database, "x", "'data': {'sandbox': 'decline,lose_request,ok'}");
    await_sql(at.database, "SELECT state, code FROM bursar_jobs", "failed:insufficient_funds");
    assert_status(machine_call("a", "/v1/jobs/x/retry", "{}"), 200);
    await_row(at.database, "x", "review");
    assert_status(
        machine_call("a", "/v1/jobs/x/resolve", "{'state': 'not_executed', 'reason': 'r'}"), 200);
    await_row(at.database, "x", "succeeded");
    assert_status(machine_call("a", "/v1/jobs/x/refund", "{'id': 'r', 'amount': '4.00'}"), 201);
    await_row(at.database, "r", "succeeded");
    assert_status(machine_call("a", "/v1/jobs/x/compensate", "{}"), 200);
    await_row(at.database, "x", "compensated");
    assert_string_equal(
        column_of(rows_where(sandbox_rows(at.mock, "books"), "kind", "refund"), "amount_minor"),
        "400 600");
}

static void a_cancel_is_done_once_the_row_shows_it(void)
{
    stage at = set_up("");
    insert_job(at.database, "x", "'data': {'sandbox': '429'}");
    WAIT_UNTIL(sandbox_count(at.mock, "sends") > 0);
    assert_status(machine_call("a", "/v1/gateways/main/pause", "{}"), 200);
    WAIT_UNTIL(is_at(machine_status("a"), "jobs.retrying", "1"));
    assert_exit(bursar("-c a.conf cancel x"), 0);
    assert_string_equal(sql(at.database, "SELECT state FROM bursar_jobs"), "cancelled");
}

static void a_row_dates_from_the_job_that_was_there_before_it(void)
{
    stage at = set_up("");
    const char *members = "'data': {'sandbox': 'lose_answer'}";
    json_t *first = assert_status(
        machine_call("a", "/v1/jobs?wait=60s",
                     formatted("{'id': 'x', 'amount': '10.00', 'currency': 'EUR', %s}", members)),
        201);
    insert_job(at.database, "x", members);
    await_row(at.database, "x", "review");
    assert_string_equal(
        sql(at.database, "SELECT claimed_at = '%s' FROM bursar_jobs", text_at(first, "created_at")),
        "t");
    assert_string_equal(paid_at(at.mock), "x");
}

static void a_row_may_come_from_a_mapped_entity_in_a_prepared_transaction(void)
{
    stage at = { cluster_start("-c max_prepared_transactions=1"), sandbox_start(""), NULL };
    machine_configure("a", at.database->port, at.mock.url, "");
    machine_join("a");
    sql(at.database,
        "BEGIN; INSERT INTO bursar_jobs (id, state, due_at, job) SELECT 'mine', NULL, NULL, "
        "json_build_object('id', 'x', 'amount', '1', 'currency', 'EUR') FROM generate_series(1, 2);"
        "PREPARE TRANSACTION 'order'");
    sql(at.database, "COMMIT PREPARED 'order'");
    await_sql(at.database, "SELECT id, state FROM bursar_jobs", "x:succeeded x:succeeded");
    assert_string_equal(paid_at(at.mock), "x");
}

static void a_row_that_the_application_has_locked_holds_up_no_other(void)
{
    stage at = set_up("timeout = '50s'");
    insert_job(at.database, "x", "'data': {'sandbox': 'hold'}");
    WAIT_UNTIL(sandbox_count(at.mock, "sends") == 1);
    PGconn *holder = cluster_begin(at.database, "SELECT FROM bursar_jobs FOR UPDATE");
    sandbox_release(at.mock);
    WAIT_UNTIL(is_at(machine_status("a"), "jobs.succeeded", "1"));
    insert_job(at.database, "y", "");
    await_sql(at.database, "SELECT state FROM bursar_jobs ORDER BY id", "pending succeeded");
    PQfinish(holder);
    await_row(at.database, "x", "succeeded");
}

static void deleting_one_of_two_rows_neither_loses_nor_hides_their_job(void)
{
    stage at = set_up("");
    wall_time later = { clock_wall().unix_ms + HOURS(1).ms };
    for (int i = 0; i < 3; i++)
        insert_job(at.database, "x", formatted("'run_at': '%s'", wall_time_format(later).text));
    const char *owners = "SELECT number FROM bursar_jobs WHERE id = 'x' AND repeat = 0";
    await_sql(at.database, "SELECT count(id) FROM bursar_jobs", "3");
    sql(at.database, "DELETE FROM bursar_jobs WHERE number = 1");
    await_sql(at.database, owners, "2");
    await_sql(at.database, "SELECT count(id) FROM bursar_jobs", "2");
    sql(at.database, "UPDATE bursar_jobs SET claimed_at = now() WHERE number = 2");
    assert_contains(try_sql(at.database, "DELETE FROM bursar_jobs WHERE number = 3"),
                    "cannot be deleted");
}

static void rows_that_must_wait_hold_up_no_others(void)
{
    stage at = set_up("concurrency = 2");
    sql(at.database, "INSERT INTO bursar_jobs (job) SELECT json_build_object('id', 'later-' || n, "
                     "'amount', '1', 'currency', 'EUR', 'run_at', '2100-01-01T00:00:00Z') "
                     "FROM generate_series(1, 5000) n");
    insert_refund(at.database, "early", "x", "4.00");
    await_sql(at.database, "SELECT code FROM bursar_jobs WHERE id = 'early'", "awaiting_charge");
    /* It is not looked at again until its charge comes. */
    const char *version = "SELECT xmin FROM bursar_jobs WHERE id = 'early'";
    const char *parked = sql(at.database, "%s", version);
    await_sql(at.database,
              "SELECT seen_at > inserted_at + interval '2s' FROM bursar_machines, bursar_jobs "
              "WHERE id = 'early'",
              "t");
    assert_string_equal(sql(at.database, "%s", version), parked);
    insert_job(at.database, "x", formatted("'run_at': '%s'", time_from_now(MILLISECONDS(500))));
    await_row(at.database, "early", "succeeded");
    assert_string_equal(paid_at(at.mock), "x early");
    assert_at(machine_status("a"), "ledger.jobs", "2");
}

static void placing_a_row_does_not_read_the_whole_of_its_line(void)
{
    stage at = set_up("");
    for (int last = 500; last <= 1000; last += 500) {
        sql(at.database,
            "INSERT INTO bursar_jobs (job) SELECT json_build_object('id', 'x-' || n, "
            "'amount', '1', 'currency', 'EUR', 'order_key', 'k') FROM generate_series(%d, %d) n; "
            "ANALYZE",
            last - 499, last);
        await_row(at.database, formatted("x-%d", last), "succeeded");
    }
    assert_exit(stop(at.service, SIGTERM), 0);
    const char *from = "FROM pg_stat_user_tables WHERE relname = 'bursar_jobs'";
    await_sql(at.database, formatted("SELECT n_tup_upd >= 2000 %s", from), "t");
    assert_string_equal(sql(at.database, "SELECT idx_tup_fetch + seq_tup_read < 100000 %s", from),
                        "t");
}

static void a_drain_writes_the_last_outcomes_and_a_reload_goes_on(void)
{
    stage at = set_up("");
    send_signal(at.service->pid, SIGHUP);
    WAIT_UNTIL(contains(log_of(at.service), "reloaded"));
    insert_job(at.database, "x", "'data': {'sandbox': 'hold'}");
    WAIT_UNTIL(sandbox_count(at.mock, "sends") == 1);
    send_signal(at.service->pid, SIGTERM);
    WAIT_UNTIL(contains(log_of(at.service), "draining"));
    sandbox_release(at.mock);
    assert_exit(at.service, 0);
    assert_string_equal(sql(at.database, "SELECT state FROM bursar_jobs"),
                        text_at(bursar("-c a.conf show --json x")->json, "state"));

    insert_job(at.database, "y", "");
    assert_contains(bursar("-c a.conf run")->err, "Only `serve`");
    assert_string_equal(paid_at(at.mock), "x");
}

static void failure_is_shown_and_the_password_is_not(void)
{
    stage at = set_up("");
    assert_contains(bursar("-c a.conf check")->out, "has bursar's tables");
    assert_at(assert_exit(bursar("-c a.conf postgres status --json"), 0)->json, "machines.0.state",
              "up");
    assert_contains(machine_call("a", "/metrics", NULL).body, "bursar_postgres_member 1");
    cluster_stop(at.database, SIGINT);
    WAIT_UNTIL(contains(machine_call("a", "/metrics", NULL).body, "bursar_postgres_member 0"));
    const char *shown[] = { bursar("-c a.conf status")->out,
                            assert_exit(bursar("-c a.conf check"), 3)->out, log_of(at.service) };
    for (size_t i = 0; i < COUNT_OF(shown); i++) {
        assert_contains(shown[i], "connection");
        assert_lacks(shown[i], "s3cret");
    }
}

static void a_url_whose_password_libpq_would_quote_is_refused(void)
{
    static const char *const urls[] = { "postgresql://u:s3cret/x@127.0.0.1/d",
                                        "postgresql://u:x@s3cret@127.0.0.1/d", "password=s3cret" };
    for (size_t i = 0; i < COUNT_OF(urls); i++) {
        write_file("bursar.conf", formatted("postgres { url = '%s' }", urls[i]));
        const char *complaint = assert_exit(bursar("check --offline"), 2)->err;
        assert_contains(complaint, "url");
        assert_lacks(complaint, "s3cret");
        assert_lacks(complaint, "gateway");
    }
}

static const char *connected_with(sandbox mock, const char *url, const char *variable)
{
    write_file("bursar.conf",
               formatted("postgres { url = '%s' }\ngateway 'main' { url = '%s' }", url, mock.url));
    const process *asked = finish(process_start(
        (launch){ .words = split_words("bursar postgres status"),
                  .environment = WORDS("PGSERVICEFILE=services", "PGUSER=bursar", variable) }));
    return formatted("%s with %s: %s%s", url, variable, asked->out, asked->err);
}

/* The server has no TLS. A list of hosts counts as being beyond this machine. */
static void what_libpq_is_told_elsewhere_is_not_overridden(void)
{
    static const char no_tls[] = "does not support SSL";
    static const char answers[] = "0 rows due";
    static const struct {
        const char *url;
        const char *variable;
        const char *outcome;
    } rows[] = {
        { "?host=127.0.0.1", "NOTHING=", answers },
        { "?host=127.0.0.1", "PGSSLMODE=verify-full", no_tls },
        { "?host=127.0.0.1", "PGREQUIRESSL=1", no_tls },
        { "?service=strict", "NOTHING=", no_tls },
        { "", "PGSERVICE=strict", no_tls },
        { "?service=strict&sslmode=disable", "NOTHING=", answers },
        { "", "PGHOST=127.0.0.1,127.0.0.1", no_tls },
        { "?service=far", "NOTHING=", no_tls },
        { "?service=far", "PGSSLMODE=prefer", answers },
        { "?service=lax", "NOTHING=", answers },
        { "?host=127.0.0.1", "PGTARGETSESSIONATTRS=standby", "not in hot standby" },
        { "?service=absent", "NOTHING=", "\"absent\" not found" },
    };
    cluster *database = cluster_start("");
    sandbox mock = sandbox_start("");
    write_file("services", "[strict]\nhost=127.0.0.1\nsslmode=require\n"
                           "[far]\nhost=127.0.0.1,127.0.0.1\n"
                           "[lax]\nhost=127.0.0.1,127.0.0.1\nsslmode=prefer\n");
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const char *url = formatted("postgresql:///postgres%s%cport=%d", rows[i].url,
                                    rows[i].url[0] != '\0' ? '&' : '?', database->port);
        assert_contains(connected_with(mock, url, rows[i].variable), rows[i].outcome);
    }
}

static void a_ledger_sends_nothing_for_another_database(void)
{
    stage at = set_up("rate = 1");
    for (int i = 0; i < 3; i++)
        insert_job(at.database, formatted("x%d", i), "'order_key': 'k'");
    await_row(at.database, "x0", "succeeded");
    stop(at.service, SIGTERM);
    cluster *other = cluster_start("");
    insert_job(other, "y", "");
    machine_configure("a", other->port, at.mock.url, "rate = 1");
    process *astray = machine_start("a");
    WAIT_UNTIL(contains(text_at(machine_status("a"), "postgres.trouble"), "another database"));
    stop(astray, SIGTERM);

    machine_configure("a", at.database->port, at.mock.url, "");
    machine_join("a");
    await_row(at.database, "x2", "succeeded");
    assert_string_equal(paid_at(at.mock), "x0 x1 x2");
}

static void a_row_that_differs_only_in_its_batch_is_a_repeat(void)
{
    static const char *const rows[][2] = {
        { "'batch': 'june'", "succeeded" },
        { "", "succeeded" },
        { "'batch': 'june', 'amount': '10', 'currency': 'eur', 'kind': 'charge', 'data': {}, "
          "'priority': 0, 'run_at': null, 'gateway': 'main'",
          "succeeded" },
        { "'batch': 'june', 'amount': '10.01'", "invalid" },
        { "'batch': 'june', 'currency': 'USD'", "invalid" },
        { "'batch': 'june', 'gateway': 'other'", "invalid" },
        { "'batch': 'june', 'kind': 'refund', 'charge': 'y'", "invalid" },
        { "'batch': 'june', 'run_at': '2020-01-01T00:00:00Z'", "invalid" },
        { "'batch': 'june', 'expires_at': '2090-01-01T00:00:00Z'", "invalid" },
        { "'batch': 'june', 'priority': 1", "invalid" },
        { "'batch': 'june', 'order_key': 'k'", "invalid" },
        { "'batch': 'june', 'data': {'batch': 1}", "invalid" },
        { "'batch': 'june', 'retry_declines': null", "succeeded" },
        { "'batch': 'june', 'retry_declines': []", "invalid" },
        { "'batch': 'june', 'retry_declines': ['1d']", "invalid" },
        { "'batch': 'may', 'retry_declines': ['1d']", "invalid" },
    };
    stage at = set_up("");
    insert_job(at.database, "x", "'batch': 'may'");
    await_row(at.database, "x", "succeeded");
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        insert_job(at.database, "x", rows[i][0]);
        await_sql(at.database, "SELECT state FROM bursar_jobs ORDER BY number DESC LIMIT 1",
                  rows[i][1]);
    }
    assert_exit(bursar("-c a.conf submit %s", job_file("y", "'batch': 'may'")), 0);
    insert_job(at.database, "y", "'batch': 'june'");
    await_sql(at.database, "SELECT state FROM bursar_jobs WHERE id = 'y'", "succeeded");
    assert_at(await_job("a", "y", "succeeded"), "batch", "may");
    insert_job(at.database, "z", "'batch': 'may', 'retry_declines': ['1d', '2d']");
    insert_job(at.database, "z", "'batch': 'june', 'retry_declines': [ '1d','2d' ]");
    insert_job(at.database, "z", "'batch': 'june', 'retry_declines': ['2d', '1d']");
    insert_job(at.database, "z", "'batch': 'june'");
    await_sql(at.database, "SELECT state FROM bursar_jobs WHERE id = 'z' ORDER BY number",
              "succeeded succeeded invalid invalid");
    assert_string_equal(paid_at(at.mock), "x y z");
}

static void a_row_must_have_its_jobs_batch_if_the_gateway_is_sent_that(void)
{
    stage at = set_up("operation 'charge' { headers = { 'X-Batch: {batch}' } }");
    assert_exit(bursar("-c a.conf submit %s", job_file("x", "'batch': 'may'")), 0);
    await_job("a", "x", "succeeded");
    insert_job(at.database, "x", "'batch': 'june'");
    await_sql(at.database, "SELECT state FROM bursar_jobs", "invalid");
    assert_contains(sql(at.database, "SELECT code FROM bursar_jobs"), "another batch");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(only_what_is_committed_is_paid_however_late),
        SYSTEM_TEST(a_bad_row_is_marked_with_its_cause_and_blocks_nothing),
        SYSTEM_TEST(a_repeat_shows_the_outcome_and_other_content_is_refused),
        SYSTEM_TEST(what_a_person_does_reaches_the_table),
        SYSTEM_TEST(a_cancel_is_done_once_the_row_shows_it),
        SYSTEM_TEST(a_row_dates_from_the_job_that_was_there_before_it),
        SYSTEM_TEST(a_row_may_come_from_a_mapped_entity_in_a_prepared_transaction),
        SYSTEM_TEST(a_row_that_the_application_has_locked_holds_up_no_other),
        SYSTEM_TEST(deleting_one_of_two_rows_neither_loses_nor_hides_their_job),
        SYSTEM_TEST(rows_that_must_wait_hold_up_no_others),
        SYSTEM_TEST(placing_a_row_does_not_read_the_whole_of_its_line),
        SYSTEM_TEST(a_drain_writes_the_last_outcomes_and_a_reload_goes_on),
        SYSTEM_TEST(failure_is_shown_and_the_password_is_not),
        SYSTEM_TEST(a_url_whose_password_libpq_would_quote_is_refused),
        SYSTEM_TEST(what_libpq_is_told_elsewhere_is_not_overridden),
        SYSTEM_TEST(a_ledger_sends_nothing_for_another_database),
        SYSTEM_TEST(a_row_that_differs_only_in_its_batch_is_a_repeat),
        SYSTEM_TEST(a_row_must_have_its_jobs_batch_if_the_gateway_is_sent_that),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
