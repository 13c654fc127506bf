/* `reconcile`, on plain statements. */
#include "tests/support/statements.h"

static sandbox begin(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url);
    return mock;
}

static const char *id_of(const char *id)
{
    return text_at(shown(id), "gateway_id");
}

static const char *row_of_job(const char *id)
{
    json_t *found = shown(id);
    return formatted("%s,%s,%s,%s,EUR\n", text_at(found, "key"), text_at(found, "gateway_id"),
                     text_at(found, "kind"), text_at(found, "amount"));
}

static void the_same_file_again_changes_nothing_more(void)
{
    begin();
    submit("a", "");
    submit("b", "");
    assert_exit(bursar("cancel b"), 0);
    const char *rows = "a,g1,charge,10.00,EUR\nb,g2,charge,10.00,EUR\nc,g3,charge,1.00,EUR\n";
    assert_string_equal(differences_in(rows, "--apply --reason monthly"),
                        "missing_in_ledger:c settles_doubt:a state_mismatch:b");
    assert_at(shown("a"), "gateway_id", "g1");
    assert_at(shown("a"), "history.-1.type", "statement");
    assert_contains(text_at(shown("a"), "history.-1.reason"), "monthly");
    const char *jobs = formatted("%s%s", dumped(shown("a")), dumped(shown("b")));
    assert_string_equal(differences_in(rows, "--apply"), "missing_in_ledger:c settles_doubt:b");
    const char *events = dumped(all_events());
    differences_in(rows, "--apply");
    assert_string_equal(formatted("%s%s", dumped(shown("a")), dumped(shown("b"))), jobs);
    assert_string_equal(dumped(all_events()), events);
    assert_int_equal(count_where(all_events(), "type", "reconciliation.completed"), 2);

    /* Nor does it overturn what a person has decided in the knowledge of it. */
    assert_exit(bursar("resolve b --as failed --reason 'returned by hand'"), 0);
    assert_string_equal(differences_in(rows, "--apply"), "missing_in_ledger:c state_mismatch:b");
    assert_true(is_in("b", "failed"));
}

static void apply_moves_no_money_and_stops_a_second_charge(void)
{
    sandbox mock = begin();
    submit("a", "");
    submit("a job with spaces", "");
    const char *derived = text_at(shown("a job with spaces"), "key");
    const char *rows = formatted("a,g1,charge,10.00,EUR\n%s,g2,charge,10.00,EUR\n", derived);
    differences_in(rows, "");
    assert_string_equal(column_of(bursar("list --state review --json")->lines, "code"),
                        "on_statement on_statement");
    differences_in(rows, "--apply");
    assert_exit(bursar("run"), 0);
    assert_int_equal(jobs_in("succeeded"), 2);
    assert_int_equal(sandbox_count(mock, "sends"), 0);
}

static void a_key_twice_with_no_gateway_id_is_never_taken_for_a_repeat(void)
{
    begin();
    submit("paid", "");
    assert_exit(bursar("run"), 0);
    submit("open", "");
    for (const char *const *key = WORDS("paid", "open"); *key != NULL; key++) {
        write_file("twice.csv",
                   formatted("key,type,amount,currency\n%s,charge,10.00,EUR\n%s,charge,10.00,EUR\n",
                             *key, *key));
        assert_contains(assert_exit(bursar("reconcile twice.csv"), 1)->err,
                        "line 3: the idempotency key");
    }
}

static void a_second_id_is_a_duplicate_in_one_file_or_two(void)
{
    begin();
    submit("a", "");
    assert_exit(bursar("run"), 0);
    submit("open", "");
    const char *first =
        formatted("%sopen,g1,charge,10.00,EUR\nx,g2,charge,1.00,EUR\n", row_of_job("a"));
    const char *second = "a,h0,charge,10.00,EUR\nopen,h1,charge,10.00,EUR\nx,h2,charge,1.00,EUR\n";
    assert_string_equal(differences_in(formatted("%s%s", first, first), ""),
                        "missing_in_ledger:x settles_doubt:open");
    assert_at(last_reconciliation(), "repeated", "3");
    assert_string_equal(differences_in(second, ""), "duplicate:a duplicate:open duplicate:x");
    assert_string_equal(
        differences_in(formatted("%s%s", second, first), ""),
        "duplicate:a duplicate:open duplicate:x missing_in_ledger:x settles_doubt:open");
}

static void a_payment_under_an_earlier_key_is_found(void)
{
    begin();
    submit("a", "'data': {'sandbox': 'decline'}");
    assert_exit(bursar("run"), 3);
    assert_exit(bursar("retry a --data '{}'"), 0);
    assert_exit(bursar("run"), 0);
    const char *both = formatted("a,early,charge,10.00,EUR\n%s", row_of_job("a"));
    assert_string_equal(differences_in(row_of_job("a"), ""), "");
    assert_string_equal(differences_in(both, "--apply"), "state_mismatch:a");
    assert_at(shown("a"), "code", "second_success");
    assert_string_equal(differences_in(both, "--apply"), "state_mismatch:a");
    assert_int_equal(count_where(value_at(shown("a"), "history"), "type", "statement"), 1);
}

static void a_pruned_job_is_still_known_by_each_of_its_keys(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url);
    submit("a", "'data': {'sandbox': 'decline'}");
    submit("b", "");
    assert_exit(bursar("run"), 3);
    assert_exit(bursar("retry a --data '{}'"), 0);
    CONFIGURE(.url = mock.url, .more = "retention = '1s'");
    serve();
    WAIT_UNTIL(is_at(shown("a"), "pruned", "true") && is_at(shown("b"), "pruned", "true"));
    assert_string_equal(
        differences_in(formatted("%sa,early,charge,10.00,EUR\n", row_of_job("a")), ""),
        "missing_in_statement:b state_mismatch:a");
}

static void refunds_and_rows_with_only_an_id_are_matched(void)
{
    begin();
    submit("a", "");
    submit("c", "'kind': 'call', 'amount': null, 'currency': null");
    assert_exit(bursar("refund a --id r --amount 4.00"), 0);
    assert_exit(bursar("run"), 0);
    const char *charge = formatted(",%s,charge,10.00,EUR\n", id_of("a"));
    assert_string_equal(differences_in(charge, ""), "missing_in_statement:r");
    assert_string_equal(
        differences_in(formatted("%s,%s,refund,-4.00,EUR\n,,fee,-0.30,EUR\n", charge, id_of("r")),
                       ""),
        "");
    json_t *totals = value_at(last_reconciliation(), "totals");
    assert_string_equal(column_of(totals, "type"), "charge refund fee");
    assert_string_equal(column_of(totals, "amount"), "10.00 4.00 -0.30");
    assert_string_equal(differences_in("a,,charge,10.00,USD\nr,,refund,4.00,EUR\n", ""),
                        "amount_mismatch:a");
}

/* Adopted jobs are paid whenever their rows say. */
static void a_job_at_the_edge_waits_and_is_then_reported_once(void)
{
    begin();
    write_file("paid.csv", "id,amount,currency,state,gateway_id,time\n"
                           "noon,1,EUR,succeeded,g1,2020-03-01T12:00:00Z\n"
                           "late,1,EUR,succeeded,g2,2020-03-01T23:59:00Z\n"
                           "lost,1,EUR,succeeded,g3,2020-03-01T23:59:30Z\n"
                           "undated,1,EUR,succeeded,g4,\n");
    assert_exit(bursar("adopt paid.csv"), 0);
    assert_string_equal(differences_in("", "--from 2020-03-01 --to 2020-03-01"),
                        "missing_in_statement:noon");
    const char *late = "late,g2,charge,1,EUR\n";
    assert_string_equal(differences_in(late, "--from 2020-03-02 --to 2020-03-02"),
                        "missing_in_statement:lost");
    assert_string_equal(differences_in("", "--from 2020-03-03 --to 2020-03-03"), "");
    assert_at(last_reconciliation(), "waiting", "0");
    assert_at(bursar("reconciliations 1 --json")->json, "waiting", "2");
    /* In China, the first of March ended at 16:00. */
    assert_string_equal(differences_in("", "--from 2020-03-01 --to 2020-03-01 --zone +08:00"),
                        "missing_in_statement:noon");
    assert_at(last_reconciliation(), "to", "2020-03-01T16:00:00.000Z");
}

static void a_bad_file_changes_nothing(void)
{
    begin();
    submit("a", "");
    write_file("s.csv",
               "key,gateway_id,type,amount,currency\na,g1,charge,10.00,EUR\nb,g2,charge,1.");
    assert_contains(assert_exit(bursar("reconcile s.csv --apply"), 2)->err, "s.csv, line 3");
    assert_true(is_in("a", "pending"));
    assert_null(last_reconciliation());
    assert_exit(bursar("reconcile s.csv --gateway other"), 2);
    assert_exit(bursar("reconcile"), 2);
}

static void the_result_is_kept_told_and_safe_in_a_spreadsheet(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url,
              .more = notify_section("shop", formatted("%s/sandbox/hook", mock.url), ""));
    serve();
    write_file("s.csv", "key,gateway_id,type,amount,currency\n@SUM(1),+g1,charge,1234.50,EUR\n");
    const char *report = assert_exit(bursar("reconcile s.csv"), 3)->out;
    assert_contains(report, "1,234.50 EUR");
    assert_contains(report, "1 row: 0 matched, 1 difference.");
    assert_string_equal(assert_exit(bursar("reconciliations 1"), 0)->out, report);
    assert_contains(assert_exit(bursar("reconcile s.csv --csv"), 3)->out,
                    "\"'@SUM(1)\",\"'@SUM(1)\",\"charge\",\"1234.50\",\"EUR\",\"main\",\"'+g1\"");
    assert_at(assert_status(api_get("/v1/reconciliations/1"), 200), "differences.0.gateway_id",
              "+g1");
    assert_at(assert_status(api_get("/v1/reconciliations?gateway=none"), 200), "reconciliations",
              "[]");
    assert_status(api_get("/v1/reconciliations/2"), 404);
    WAIT_UNTIL(json_array_size(sandbox_rows(mock, "hooks")) == 1);
    json_t *told = parsed(text_at(sandbox_rows(mock, "hooks"), "0.body"));
    assert_at(told, "type", "reconciliation.completed");
    assert_at(told, "data.counts.missing_in_ledger", "1");
}

static void what_statements_have_shown_survives_an_export_and_ends_a_recovery(void)
{
    begin();
    write_file(
        "paid.csv",
        "id,amount,currency,state,gateway_id,time\na,1,EUR,succeeded,g1,2020-03-01T12:00:00Z\n");
    assert_exit(bursar("adopt paid.csv"), 0);
    differences_in("a,g1,charge,1,EUR\nx,g2,charge,1,EUR\n", "--from 2020-03-02 --to 2020-03-02");
    assert_exit(bursar("verify"), 0);
    assert_exit(bursar("export ledger.jsonl"), 0);
    assert_exit(process_start((launch){ .words = WORDS("mv", "ledger", "lost") }), 0);
    assert_exit(bursar("import ledger.jsonl"), 0);
    assert_at(last_reconciliation(), "matched", "1");
    assert_string_equal(differences_in("x,g3,charge,1,EUR\n", "--from 2020-03-01 --to 2020-03-01"),
                        "duplicate:x");
    assert_exit(bursar("end-recovery"), 1);
    assert_string_equal(differences_in("", "--from 2021-01-01"), "");
    assert_exit(bursar("end-recovery"), 0);
    assert_exit(bursar("verify"), 0);
}

static void a_statement_of_many_chunks_is_compared_while_payments_flow(void)
{
    enum { PAID = 20000, UNKNOWN_ROWS = 1500 };
    begin();
    buffer paid = { 0 };
    buffer rows = { 0 };
    buffer_add_text(&paid, "id,amount,currency,state,gateway_id\n");
    for (int i = 0; i < PAID; i++)
        buffer_printf(&paid, "p%d,1.00,EUR,succeeded,g%d\n", i, i);
    for (int i = PAID + UNKNOWN_ROWS - 1; i >= 0; i--)
        if (i % 4 != 0 || i >= PAID)
            buffer_printf(&rows, "p%d,g%d,charge,1.00,EUR\n", i, i);
    write_file("paid.csv", keep_text(&paid));
    assert_exit(bursar("adopt paid.csv"), 0);
    time_text end = wall_time_format((wall_time){ clock_wall().unix_ms + 2 });
    write_file("s.csv", formatted("key,gateway_id,type,amount,currency\n%s", keep_text(&rows)));
    const char *command = formatted("reconcile s.csv --lag 1ms --to %s", end.text);
    serve();
    submit_many("live", 500, "");
    assert_exit(bursar("%s", command), 3);
    json_t *result = last_reconciliation();
    assert_int_equal(integer_at(result, "matched"), PAID / 4 * 3);
    assert_int_equal(integer_at(result, "counts.missing_in_ledger"), UNKNOWN_ROWS);
    assert_int_equal(integer_at(result, "counts.missing_in_statement"), PAID / 4);
    WAIT_UNTIL(jobs_in("succeeded") == PAID + 500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(the_same_file_again_changes_nothing_more),
        SYSTEM_TEST(apply_moves_no_money_and_stops_a_second_charge),
        SYSTEM_TEST(a_key_twice_with_no_gateway_id_is_never_taken_for_a_repeat),
        SYSTEM_TEST(a_second_id_is_a_duplicate_in_one_file_or_two),
        SYSTEM_TEST(a_payment_under_an_earlier_key_is_found),
        SYSTEM_TEST(a_pruned_job_is_still_known_by_each_of_its_keys),
        SYSTEM_TEST(refunds_and_rows_with_only_an_id_are_matched),
        SYSTEM_TEST(a_job_at_the_edge_waits_and_is_then_reported_once),
        SYSTEM_TEST(a_bad_file_changes_nothing),
        SYSTEM_TEST(the_result_is_kept_told_and_safe_in_a_spreadsheet),
        SYSTEM_TEST(what_statements_have_shown_survives_an_export_and_ends_a_recovery),
        SYSTEM_TEST(a_statement_of_many_chunks_is_compared_while_payments_flow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
