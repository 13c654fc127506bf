/* Three machines on one table, while everything that can fail does. */
#include <stdlib.h>
#include <string.h>

#include "tests/support/fleet.h"
#include "tests/support/relay.h"

static pid_t db_client_of(const process *service)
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
static void work_on(const cluster *database, sandbox mock, int sends)
{
    static int round;
    int64_t until = sandbox_count(mock, "sends") + sends;
    round++;
    sql(database, "BEGIN; %s ROLLBACK", insertion(formatted("undone%d", round), 20, ""));
    sql(database, "%s", insertion(formatted("plain%d", round), sends + 100, ""));
    sql(database, "%s", insertion(formatted("plain%d", round), 10, ""));
    sql(database, "%s", insertion(formatted("lined%d", round), 20, ", 'order_key', 'k' || n % 7"));
    WAIT_UNTIL(sandbox_count(mock, "sends") >= until);
}

static void weather_the_storm(const char *capabilities, const char *faults)
{
    cluster *database = cluster_start("");
    relay *wire = relay_start(database->port);
    sandbox mock = sandbox_start(formatted(CARELESS "--latency 20ms --jitter 20ms %s", faults));
    const char *lines = formatted("concurrency = 8\n%s", capabilities);
    machine_configure("a", wire->port, mock.url, lines);
    machine_configure("b", database->port, mock.url, lines);
    machine_configure("c", database->port, mock.url, lines);
    process *a = machine_join("a");
    process *b = machine_join("b");
    process *c = machine_join("c");

    work_on(database, mock, 100);
    send_signal(db_client_of(b), SIGKILL);
    send_signal((pid_t)integer_at(machine_status("c"), "workers.0.pid"), SIGKILL);
    work_on(database, mock, 100);
    stop(a, SIGKILL);
    a = machine_join("a");

    work_on(database, mock, 100);
    send_signal(-b->pid, SIGSTOP);
    WAIT_UNTIL(is_at(machine_status("c"), "postgres.silent_names", "b"));
    work_on(database, mock, 100);
    send_signal(-b->pid, SIGCONT);

    work_on(database, mock, 100);
    wire->is_cut = true;
    WAIT_UNTIL(is_at(machine_status("a"), "postgres.member", "false"));
    work_on(database, mock, 100);
    wire->is_cut = false;

    work_on(database, mock, 100);
    cluster_stop(database, SIGQUIT);
    cluster_resume(database);
    WAIT_UNTIL(is_at(machine_status("c"), "postgres.trouble", "null") &&
               is_at(machine_status("c"), "postgres.member", "true"));

    work_on(database, mock, 200);
    send_signal(-c->pid, SIGKILL);
    finish(c);
    remove_folder("c");
    machine_configure("c", database->port, mock.url, lines);
    machine_start("c");
    await_failure("c", "another ledger is a member");
    assert_true(integer_at(machine_release("c"), "rows") > 0);

    /* Released while frozen, with calls in flight and rows in hand, and then back. */
    work_on(database, mock, 100);
    send_signal(-a->pid, SIGSTOP);
    assert_true(integer_at(machine_release("a"), "rows") > 0);
    send_signal(-a->pid, SIGCONT);
    work_on(database, mock, 100);

    await_sql(database, UNFINISHED " AND (state = 'pending' AND " BEHIND_REVIEW ") IS NOT TRUE",
              "0");
    WAIT_UNTIL(sandbox_count(mock, "late_pending") == 0);
    audit_rows(database, mock);
    print_message("%s\n", sql(database, "SELECT state, count(*) FROM bursar_jobs GROUP BY 1"));
    if (capabilities[0] != '\0')
        assert_string_equal(sql(database, "SELECT id FROM bursar_jobs WHERE state = 'review'"), "");
}

static void every_committed_row_is_paid_once_whatever_befalls_three_machines(void)
{
    weather_the_storm(QUERIES,
                      "--decline 3 --lose-answer 2 --lose-request 2 --late 1 --late-by 50ms");
}

static void or_is_in_review_if_the_gateway_capabilities_nothing(void)
{
    weather_the_storm("", "--decline 3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(every_committed_row_is_paid_once_whatever_befalls_three_machines),
        SYSTEM_TEST(or_is_in_review_if_the_gateway_capabilities_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
