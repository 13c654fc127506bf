/* Rows that are no plain charge or refund of ours: chargebacks, words that are not known, other
 * merchant accounts, and refunds that were made by hand. */
#include "tests/support/gateway_types.h"
#include "tests/support/losses.h"
#include "tests/support/statements.h"

#define ALL_TIME "--from 2020-01-01 --to 2999-01-01 --lag 0s"

static sandbox begin(void)
{
    sandbox mock = sandbox_start("--idempotency-window none --query-window none");
    CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_NONE);
    return mock;
}

static void back_up_and_restore(void)
{
    assert_exit(bursar("backup copy"), 0);
    lose_the_ledger();
    assert_exit(bursar("restore copy"), 0);
}

static void a_row_that_names_a_job_is_a_difference_whatever_its_type(void)
{
    begin();
    const char *paid = pay_for_row("a");
    const char *id = text_at(shown("a"), "gateway_id");
    assert_string_equal(differences_in(formatted("%sx,po_0,payout,-9.00,EUR\n", paid), ""),
                        "missing_in_ledger:x");
    assert_string_equal(differences_in(formatted("%s,po_1,payout,-9.00,EUR\n", paid), ""), "");
    assert_at(last_reconciliation(), "other", "1");
    const char *rows =
        formatted("%sa,tx_9,Purchase,10.00,EUR\n,%s,adjustment,-1.00,EUR\n", paid, id);
    assert_string_equal(differences_in(rows, "--apply"), "other_type:a other_type:null");
    assert_at(last_reconciliation(), "other", "0");
    assert_contains(assert_exit(bursar("reconcile statement.csv --apply"), 3)->out,
                    "listed as \"purchase\" there, succeeded here");
    assert_int_equal(count_where(value_at(shown("a"), "history"), "type", "statement"), 2);
    assert_at(shown("a"), "state", "succeeded");
    assert_at(shown("a"), "gateway_id", id);
    /* Nor does it stand for the payment itself. */
    assert_string_equal(differences_in(formatted("a,%s,Purchase,10.00,EUR\n", id), ""),
                        "missing_in_statement:a other_type:a");
}

static void a_chargeback_that_is_applied_is_recorded_once(void)
{
    begin();
    pay_for_row("a");
    write_file("s.csv", formatted("key,gateway_id,type,amount,currency,charge\n"
                                  "a,,charge,10.00,EUR,\n,dp_1,Chargeback,-10.00,EUR,%s\n",
                                  text_at(shown("a"), "gateway_id")));
    assert_string_equal(differences("s.csv"), "other_type:null");
    assert_at(shown("a"), "state", "succeeded");
    assert_string_equal(differences("s.csv --apply"), "other_type:null");
    assert_at(shown("a"), "returns.0.gateway_id", "dp_1");
    assert_string_equal(differences("s.csv --apply"), "");
    assert_at(shown("a"), "returned_minor", "1000");
    assert_at(shown("a"), "state", "succeeded");
    assert_exit(bursar("verify"), 0);
}

static void such_a_row_keeps_a_job_from_being_sent_even_one_submitted_later(void)
{
    sandbox mock = begin();
    submit("a", "");
    assert_string_equal(differences_in("a,g1,Purchase,10.00,EUR\nb,g2,Purchase,10.00,EUR\n", ""),
                        "other_type:a other_type:b");
    assert_contains(assert_exit(bursar("reconcile statement.csv"), 3)->out,
                    "listed as \"purchase\" there, and no job has this idempotency key");
    submit("b", "");
    assert_exit(bursar("run"), 3);
    assert_string_equal(column_of(bursar("list --json")->lines, "code"),
                        "on_statement on_statement");
    assert_int_equal(sandbox_count(mock, "sends"), 0);
}

static void such_a_row_keeps_a_forgotten_job_from_being_cleared(void)
{
    sandbox mock = begin();
    submit("named", "'amount': '1.00'");
    submit("a derived key", "'amount': '2.00'");
    submit("same-amount", "'amount': '3.00'");
    submit("unpaid", "'amount': '4.00'");
    const char *derived = text_at(shown("a derived key"), "key");
    back_up_and_restore();
    differences_in(formatted("named,g1,Purchase,1.00,EUR\n%s,g2,return,-0.50,EUR\n"
                             ",g3,Purchase,3.00,EUR\nlater,g4,Purchase,10.00,EUR\n",
                             derived),
                   "--apply " ALL_TIME);
    submit("later", "");
    differences("statement.csv --apply " ALL_TIME);
    approve_restored();
    assert_exit(bursar("resume --yes"), 0);
    assert_exit(bursar("run"), 3);
    assert_at(shown("unpaid"), "state", "succeeded");
    assert_int_equal(sandbox_count(mock, "sends"), 1);
}

static void begin_at_adyen(void)
{
    const gateway_row *adyen = row_without_callbacks("adyen");
    stand_up(adyen, "", "");
    submit("a", adyen->members);
}

/* Each row: account, payment, reference, type, modification, debit, credit, its reference. */
static void write_report(const char *rows)
{
    write_file("report.csv",
               formatted("Gross Currency,Merchant Account,Psp Reference,Merchant Reference,Type,"
                         "Modification Reference,Gross Debit (GC),Gross Credit (GC),"
                         "Modification Merchant Reference\n%s",
                         rows));
}

static void a_row_of_another_merchant_account_settles_nothing(void)
{
    begin_at_adyen();
    const char *theirs = "EUR,OtherShop,P1,a,Settled,C1,,10,\n";
    write_report(theirs);
    assert_contains(assert_exit(bursar("reconcile report.csv --apply"), 2)->err,
                    "another merchant account than this gateway's, which is Shop");
    write_report(formatted("%sEUR,Shop,,,Fee,,1,,\n", theirs));
    assert_string_equal(differences("report.csv --apply"), "");
    assert_string_equal(column_of(value_at(last_reconciliation(), "totals"), "type"),
                        "another account fee");
    assert_at(shown("a"), "state", "pending");
}

static void refunds_made_at_adyens_console_are_no_duplicates_and_can_be_adopted(void)
{
    begin_at_adyen();
    assert_exit(bursar("run"), 0);
    const char *id = text_at(shown("a"), "gateway_id");
    write_report(formatted("EUR,Shop,%s,a,Settled,C1,,10,\nEUR,Shop,%s,a,Refunded,M1,3,,a\n"
                           "EUR,Shop,%s,a,Refunded,M2,3,,a\n"
                           "EUR,Shop,P2,shop-2,Refunded,M3,1,,shop-2\n"
                           "EUR,Shop,P2,shop-2,Settled,C2,,5,\n",
                           id, id, id));
    write_file("differences.csv", assert_exit(bursar("reconcile report.csv --csv"), 3)->out);
    assert_at(last_reconciliation(), "counts.duplicate", "0");
    assert_at(assert_exit(bursar("adopt differences.csv --json"), 0)->json, "adopted", "4");
    assert_string_equal(differences("report.csv"), "");
    assert_contains(finish(bursar("refund a --id more --amount 5.00"))->err, "only 4.00 EUR");
}

static void a_refund_whose_charge_is_on_an_earlier_report_waits_for_it_to_be_adopted(void)
{
    begin_at_adyen();
    write_report("EUR,Shop,P0,old,Refunded,M1,1,,old\nEUR,Shop,P1,new,Settled,C1,,5,\n"
                 "EUR,Shop,P1,new,Refunded,M2,2,,new\n");
    const char *later = assert_exit(bursar("reconcile report.csv --csv"), 3)->out;
    write_file("later.csv", later);
    assert_contains(assert_exit(bursar("adopt later.csv --dry-run"), 3)->err, "charge: 1 refund.");
    assert_at(assert_exit(bursar("adopt later.csv --json"), 3)->json, "adopted", "2");
    write_file("rest.csv", assert_exit(bursar("reconcile report.csv --csv"), 3)->out);
    assert_at(assert_exit(bursar("adopt rest.csv --json"), 3)->json, "adopted", "0");

    write_report("EUR,Shop,P0,old,Refunded,M1,1,,old\nEUR,Shop,P1,new,Refunded,M3,4,,new\n");
    write_file("much.csv", assert_exit(bursar("reconcile report.csv --csv"), 3)->out);
    assert_contains(finish(bursar("adopt much.csv"))->err, "much.csv, line 3");
    write_file("own.csv", "id,kind,charge,amount,currency,state\nr,refund,old,1,EUR,succeeded\n");
    assert_contains(assert_exit(bursar("adopt own.csv"), 2)->err, "there is no charge");

    write_report("EUR,Shop,P0,old,Settled,C0,,5,\n");
    write_file("earlier.csv", assert_exit(bursar("reconcile report.csv --csv"), 3)->out);
    assert_exit(bursar("adopt earlier.csv"), 0);
    assert_at(assert_exit(bursar("adopt later.csv --json"), 0)->json, "adopted", "1");
}

static void a_day_of_a_named_zone_has_its_own_length(void)
{
    begin();
    differences_in("", "--from 25/10/2020 --to 2020-10-25 --zone Europe/Madrid");
    assert_at(last_reconciliation(), "from", "2020-10-24T22:00:00.000Z");
    assert_at(last_reconciliation(), "to", "2020-10-25T23:00:00.000Z");
    assert_contains(assert_exit(bursar("reconcile statement.csv --zone Europe/Madird"), 2)->err,
                    "--zone");
    assert_contains(assert_exit(bursar("reconcile statement.csv --from 03/04/2020"), 2)->err,
                    "--date-form");
}

static void a_row_with_only_todays_date_does_not_cover_the_day(void)
{
    begin();
    submit("a", "");
    back_up_and_restore();
    write_file("s.csv", formatted("key,type,amount,currency,Date\n,fee,1.00,EUR,%.10s\n",
                                  wall_time_format(clock_wall()).text));
    assert_contains(
        finish(bursar("reconcile s.csv --apply --zone UTC --from 2020-01-01 --to 2999-01-01"))->err,
        "Still in doubt: 1 ");
    assert_contains(text_at(last_reconciliation(), "complete_until"), "T00:00:01");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_row_that_names_a_job_is_a_difference_whatever_its_type),
        SYSTEM_TEST(a_chargeback_that_is_applied_is_recorded_once),
        SYSTEM_TEST(such_a_row_keeps_a_job_from_being_sent_even_one_submitted_later),
        SYSTEM_TEST(such_a_row_keeps_a_forgotten_job_from_being_cleared),
        SYSTEM_TEST(a_row_of_another_merchant_account_settles_nothing),
        SYSTEM_TEST(refunds_made_at_adyens_console_are_no_duplicates_and_can_be_adopted),
        SYSTEM_TEST(a_refund_whose_charge_is_on_an_earlier_report_waits_for_it_to_be_adopted),
        SYSTEM_TEST(a_day_of_a_named_zone_has_its_own_length),
        SYSTEM_TEST(a_row_with_only_todays_date_does_not_cover_the_day),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
