/* A difference is open until it is settled, or a person closes it. */
#include <stdio.h>
#include <string.h>

#include "store/differences/differences.h"
#include "tests/support/ledger_fixture.h"
#include "tests/support/statements.h"

static const char *listed(const char *options)
{
    return column_of(bursar("differences --json %s", options)->lines, "difference");
}

static void a_double_charge_stays_open_past_a_clean_statement_until_it_is_closed(void)
{
    CONFIGURE(.url = sandbox_start("").url);
    const char *row = pay_for_row("a");
    const char *twice = formatted("%sa,second,charge,10.00,EUR\n", row);
    assert_string_equal(differences_in(twice, ""), "duplicate:a");
    assert_string_equal(differences_in(row, "--apply"), "");
    assert_string_equal(differences_in(twice, "--apply"), "duplicate:a");
    assert_string_equal(listed("--job a"), "duplicate");
    assert_at(status_now(), "headline.findings.0.code", "differences");
    assert_contains(assert_exit(bursar("differences"), 3)->err, "paid twice");

    assert_exit(bursar("differences close 1"), 2);
    assert_exit(bursar("differences apply 1"), 1);
    assert_exit(bursar("differences close 1 --reason 'returned by hand'"), 0);
    assert_contains(assert_exit(bursar("differences close 1 --reason again"), 1)->err, "closed");
    differences_in(twice, "");
    assert_exit(bursar("differences"), 0);
    assert_at(status_now(), "headline.findings", "[]");
    assert_at(bursar("differences --json --status closed")->json, "close_reason",
              "returned by hand");
    assert_contains(bursar("audit")->out, "difference 1, duplicate of a");
    differences_in(formatted("%sa,third,charge,10.00,EUR\n", twice), "");
    assert_at(bursar("differences --json")->json, "gateway_id", "third");
}

static void each_kind_is_settled_by_what_removes_it(void)
{
    CONFIGURE(.url = sandbox_start("").url);
    const char *row = pay_for_row("late");
    submit("open", "");
    submit("gone", "");
    assert_exit(bursar("cancel gone"), 0);
    differences_in("open,g1,charge,10.00,EUR\ngone,g2,charge,10.00,EUR\n"
                   "ours,g3,charge,1.00,EUR\n",
                   "");
    assert_string_equal(listed(""), "settles_doubt state_mismatch missing_in_ledger "
                                    "missing_in_statement");
    assert_exit(bursar("differences apply 1 2"), 0);
    assert_true(is_in("open", "succeeded") && is_in("gone", "review"));
    assert_string_equal(differences_in(formatted("%sopen,g1,charge,10.00,EUR\n", row), ""), "");
    assert_string_equal(listed(""), "missing_in_ledger");
    write_file("ours.csv", bursar("differences --csv")->out);
    assert_exit(bursar("adopt ours.csv"), 0);
    assert_string_equal(listed(""), "");
    assert_string_equal(listed("--status settled --job ours"), "missing_in_ledger");
}

static void reconcile_as_declined(const char *id)
{
    write_file(
        "declined.csv",
        formatted("key,gateway_id,type,amount,currency,status\n%s,%s,charge,10.00,EUR,failed\n", id,
                  text_at(shown(id), "gateway_id")));
    bursar("reconcile declined.csv --format csv");
}

static void giving_back_a_charge_that_a_statement_denies_settles_nothing(void)
{
    CONFIGURE(.url = sandbox_start("").url);
    pay_for_row("a");
    reconcile_as_declined("a");
    const char *open = "--difference state_mismatch";
    assert_string_equal(listed(open), "state_mismatch");
    assert_exit(bursar("compensate a"), 0);
    assert_exit(bursar("run"), 0);
    assert_true(is_in("a", "compensated"));
    assert_string_equal(listed(open), "state_mismatch");
    reconcile_as_declined("a");
    assert_string_equal(listed(open), "state_mismatch");
}

static void a_denial_is_raised_until_its_job_is_in_review_for_it(void)
{
    CONFIGURE(.url = sandbox_start("").url);
    pay_for_row("a");
    reconcile_as_declined("a");
    const char *open = "--difference state_mismatch";
    assert_exit(bursar("differences apply 1"), 0);
    assert_true(is_in("a", "review"));
    assert_string_equal(listed(open), "");
}

static void take_row(ledger_fixture *at, row_status status, const char *id)
{
    statement_row row = { .status = status, .key = { "k" }, .amount = { 100, { "USD" } } };
    TEXT_COPY(row.id.text, span_of(id));
    buffer packed = { 0 };
    buffer reply = { 0 };
    statement_row_pack(&row, &packed);
    statement_step step = { .gateway = { "main" }, .items = buffer_span(&packed) };
    assert_true(statements_match(at->open, &step, SPAN_LITERAL("test"), &reply, &at->problem));
    buffer_free(&packed);
    buffer_free(&reply);
}

static void a_reversal_settles_only_the_payment_that_it_names(void)
{
    ledger_fixture *at = fixture_new();
    difference_filter still_open = { .has_status = true, .status = DIFFERENCE_OPEN };
    take_row(at, ROW_SETTLED, "first");
    take_row(at, ROW_SETTLED, "second");
    take_row(at, ROW_REVERSAL, "third");
    assert_int_equal(differences_count(at->open, &still_open), 2);
    take_row(at, ROW_REVERSAL, "second");
    assert_int_equal(differences_count(at->open, &still_open), 1);
    assert_int_equal(differences_next(at->open, &still_open, 0), 1);
}

static void every_difference_is_paged_survives_an_export_and_can_be_closed_at_once(void)
{
    CONFIGURE(.url = sandbox_start("").url);
    buffer rows = { 0 };
    for (int i = 0; i < 1500; i++)
        buffer_printf(&rows, "k%d,g%d,charge,1.00,EUR\n", i, i);
    differences_in(keep_text(&rows), "");
    differences_in("other,g,charge,1.00,EUR\n", "");
    assert_exit(bursar("verify"), 0);
    assert_exit(bursar("export ledger.jsonl"), 0);
    assert_int_equal(rename("ledger", "lost"), 0);
    assert_exit(bursar("import ledger.jsonl --reason test"), 0);
    assert_int_equal(json_array_size(bursar("differences --json --reconciliation 1")->lines), 1500);
    serve();
    json_t *page = assert_status(api_get("/v1/differences?status=open&after=1499&limit=1"), 200);
    assert_at(page, "count", "1501");
    assert_at(page, "differences.0.key", "k1499");
    assert_status(api_get("/v1/differences?difference=odd"), 400);
    assert_exit(bursar("differences close --reconciliation 1 --job k1 --reason no"), 2);
    assert_contains(bursar("differences close --reconciliation 1 --reason 'wrong file'")->out,
                    "Closed 1,500 differences");
    assert_string_equal(column_of(value_at(api_get("/v1/reconciliations").json, "reconciliations"),
                                  "open_differences"),
                        "0 1");
    assert_contains(api_get("/metrics").body, "bursar_open_differences{gateway=\"main\"} 1\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_double_charge_stays_open_past_a_clean_statement_until_it_is_closed),
        SYSTEM_TEST(each_kind_is_settled_by_what_removes_it),
        SYSTEM_TEST(giving_back_a_charge_that_a_statement_denies_settles_nothing),
        SYSTEM_TEST(a_denial_is_raised_until_its_job_is_in_review_for_it),
        SYSTEM_TEST(a_reversal_settles_only_the_payment_that_it_names),
        SYSTEM_TEST(every_difference_is_paged_survives_an_export_and_can_be_closed_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
