/* Payouts: their kind, a short balance, returns and statements, at each type that has them. */
#include <string.h>

#include "tests/support/losses.h"
#include "tests/support/payouts.h"
#include "tests/support/statements.h"

#define QUICK "--decide-after 1ms --late-by 1ms "
#define ALL_TIME "--from 2020-01-01 --to 2100-01-01"

static const char *key_of(const char *id)
{
    return text_at(shown(id), "key");
}

static void send_back(sandbox mock, const char *id, bool is_silent)
{
    assert_status(
        HTTP(.url = formatted("%s/sandbox/return", mock.url),
             .body = requoted(formatted("{'key': '%s', 'as': 'bank_return', 'silent': %s}",
                                        key_of(id), is_silent ? "true" : "false"))),
        204);
}

static process *resolve(const char *id, const char *as)
{
    return bursar("resolve %s --as %s --reason checked --if-version %s", id, as,
                  text_at(shown(id), "version"));
}

static void retry_to_another_payee(const gateway_row *row, const char *id)
{
    assert_exit(bursar("retry %s --data '%s'", id, requoted(payout_data(row->type, 2))), 0);
}

static const char *differences_at(sandbox mock, const char *options)
{
    save_statement(mock, "kind=payout", "statement");
    return differences("statement %s", options);
}

static void one_that_comes_back_is_raised_and_sent_to_corrected_details(const gateway_row *row)
{
    sandbox mock = stand_up(row, QUICK "--record", "");
    submit("wage-1", row->members);
    serve();
    await_state("wage-1", "succeeded");
    sandbox_await_callbacks(mock);
    const char *first_key = key_of("wage-1");
    send_back(mock, "wage-1", false);
    assert_at(await_state("wage-1", "review"), "code", "returned");
    assert_int_not_equal(bursar("retry wage-1")->status, 0);
    assert_int_not_equal(resolve("wage-1", "not-executed")->status, 0);
    assert_exit(resolve("wage-1", "failed"), 0);
    assert_at(shown("wage-1"), "code", "returned");
    retry_to_another_payee(row, "wage-1");
    await_state("wage-1", "succeeded");
    sandbox_await_callbacks(mock);
    assert_string_not_equal(key_of("wage-1"), first_key);
    assert_string_equal(column_of(sandbox_rows(mock, "books"), "status"), "failed succeeded");
    json_t *sends = rows_where(sandbox_rows(mock, "requests"), "method", "POST");
    assert_true(contains(text_at(sends, "-1.body"), text_at(shown("wage-1"), "data.payee")));

    /* The statement has both payments, and the return between them. */
    differences_at(mock, "--apply");
    assert_string_equal(differences_at(mock, "--apply"), "");
    assert_at(shown("wage-1"), "state", "succeeded");
    json_t *report = assert_exit(bursar("report --json --from %.7s --to %.7s",
                                        text_at(shown("wage-1"), "created_at"),
                                        wall_time_format(clock_wall()).text),
                                 0)
                         ->json;
    assert_at(report, "totals.0.paid_out.amount", "20.00");
    assert_at(report, "totals.0.payouts_returned.amount", "10.00");
    audit(mock, 1);
    assert_exit(bursar("verify"), 0);
}

static void a_return_that_only_a_statement_has_is_raised(const gateway_row *row)
{
    sandbox mock = stand_up(row, QUICK, "");
    submit_many("wage", 2, row->members);
    serve();
    await_outcomes();
    sandbox_await_callbacks(mock);
    assert_string_equal(differences_at(mock, ""), "");
    send_back(mock, "wage-1", true);
    assert_string_not_equal(differences_at(mock, "--apply"), "");
    assert_at(shown("wage-1"), "code", "returned");
    assert_at(shown("wage-2"), "state", "succeeded");
    assert_exit(resolve("wage-1", "failed"), 0);
    assert_string_equal(differences_at(mock, "--apply"), "");
    retry_to_another_payee(row, "wage-1");
    await_state("wage-1", "succeeded");
    assert_string_equal(differences_at(mock, "--apply"), "");
    audit(mock, 2);
}

static void a_restored_ledger_does_not_send_a_returned_one_a_third_time(const gateway_row *row)
{
    sandbox mock = stand_up(row, QUICK, "");
    submit("wage-1", row->members);
    process *service = serve();
    await_state("wage-1", "succeeded");
    sandbox_await_callbacks(mock);
    assert_exit(bursar("backup copy"), 0);
    send_back(mock, "wage-1", false);
    await_state("wage-1", "review");
    assert_exit(resolve("wage-1", "failed"), 0);
    retry_to_another_payee(row, "wage-1");
    const char *paid_as = text_at(await_state("wage-1", "succeeded"), "gateway_id");
    sandbox_await_callbacks(mock);
    stop(service, SIGTERM);
    lose_the_ledger();

    assert_exit(bursar("restore copy"), 0);
    assert_exit(bursar("resume"), 0);
    serve();
    differences_at(mock, "--apply");
    assert_at(shown("wage-1"), "state", "review");
    /* Even an operator who overlooks the second payment does not make a third. */
    assert_exit(resolve("wage-1", "failed"), 0);
    if (bursar("retry wage-1 --data '%s'", requoted(payout_data(row->type, 3)))->status == 0)
        await_outcomes();
    json_t *paid = rows_where(sandbox_rows(mock, "books"), "status", "succeeded");
    assert_string_equal(column_of(paid, "id"), paid_as);
}

static json_t *batch_now(void)
{
    return bursar("batch show wages --json")->json;
}

static void a_short_balance_holds_the_batch_and_fails_nobody(const gateway_row *row)
{
    enum { JOBS = 60 };
    /* At a gateway that answers at once, a worker may lease the whole batch before the hold. */
    sandbox mock =
        stand_up(row, QUICK "--funds 5000 --latency 30ms", "concurrency = 2\n max_sends = 1");
    submit_many("wage", JOBS, formatted("%s, 'batch': 'wages', 'amount': '10.00'", row->members));
    serve();
    WAIT_UNTIL(is_at(batch_now(), "state", "held") && jobs_in("processing") == 0 &&
               jobs_in("succeeded") == sandbox_count(mock, "executions"));
    assert_true(contains(dumped(batch_now()), "does not cover payout"));
    assert_in_range(jobs_in("succeeded"), 0, 5);
    assert_true(jobs_in("pending") > 0);

    sandbox_set(mock, "{'funds': 60000}");
    assert_exit(bursar("batch approve wages --yes"), 0);
    await_outcomes();
    assert_int_equal(jobs_in("succeeded"), JOBS);
    assert_int_equal(count_where(all_events(), "type", "batch.held"), 1);
    assert_int_equal(count_where(all_events(), "type", "job.failed"), 0);
    audit(mock, JOBS);
}

static void one_in_no_batch_waits_for_funds_by_itself(const gateway_row *row)
{
    sandbox mock = stand_up(row, QUICK "--funds 0", "max_sends = 1");
    serve();
    assert_status(
        api_post("/v1/jobs", formatted("{'id': 'wage', 'amount': '10.00', %s}", row->members)),
        201);
    WAIT_UNTIL(sandbox_count(mock, "sends") > 3);
    sandbox_set(mock, "{'funds': 1000}");
    await_state("wage", "succeeded");
    audit(mock, 1);
}

static void a_statement_shows_each_difference(const gateway_row *row)
{
    sandbox mock = stand_up(row, QUICK, "");
    for (const char *const *id = WORDS("wage01", "wage02", "wage03"); *id != NULL; id++)
        submit(*id, row->members);
    assert_exit(bursar("run"), 0);
    if (!contains("http paypal", row->type)) {
        assert_string_equal(differences("--fetch today"), "");
        assert_at(last_reconciliation(), "covers_payouts", "true");
    }
    sandbox_plant(mock, "missing_in_statement", "wage01", "");
    sandbox_plant(mock, "amount_mismatch", "wage02", "");
    assert_string_equal(differences_at(mock, ALL_TIME),
                        "amount_mismatch:wage02 missing_in_statement:wage01");
    assert_at(last_reconciliation(), "covers_payouts", "true");
}

/* Its first send is refused, so the gateway may have kept the key for those details. */
static void one_that_is_refused_is_sent_to_corrected_details(const gateway_row *row)
{
    sandbox mock = stand_up(row, QUICK, "max_sends = 1");
    sandbox_script(mock, "wage01", "'sandbox': 'reject,ok'");
    submit("wage01", row->members);
    assert_exit(bursar("run"), 3);
    /* There an error says nothing of the transfer. */
    if (strcmp(row->type, "wechatpay") == 0) {
        assert_at(shown("wage01"), "state", "review");
        assert_exit(resolve("wage01", "failed"), 0);
    }
    assert_at(shown("wage01"), "state", "failed");
    retry_to_another_payee(row, "wage01");
    assert_exit(bursar("run"), 0);
    assert_string_not_equal(key_of("wage01"), "wage01");
    audit(mock, 1);
}

static void a_statement_of_charges_says_nothing_of_payouts(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_NONE, .gateway = "timeout = '100ms'",
              .more = "lease_grace = '100ms'");
    submit("wage", "'kind': 'payout'");
    assert_exit(bursar("backup copy"), 0);
    lose_the_ledger();
    assert_exit(bursar("restore copy"), 0);
    /* The gateway's payout to the merchant is no job. */
    write_file("day.csv", "key,gateway_id,type,amount,currency\n,po_1,payout,-99.00,EUR\n");
    write_file("none.csv", "key,gateway_id,type,amount,currency\n");
    const char *options = "--apply --lag 1ms --from 2020-01-01 --to 2100-01-01";
    let_time_pass(SECONDS(1));
    assert_string_equal(differences("day.csv %s", options), "");
    assert_at(last_reconciliation(), "covers_payouts", "false");
    assert_at(shown("wage"), "code", "forgotten");
    WAIT_UNTIL(bursar("reconcile none.csv --kind payout %s", options)->status == 0 &&
               is_in("wage", "retrying"));
    assert_at(last_reconciliation(), "covers_charges", "false");
}

static void a_bill_of_trades_misses_no_payout(void)
{
    const gateway_row *row = payout_row_of("alipay");
    sandbox mock = stand_up(row, QUICK, "");
    submit("wage", row->members);
    submit("sale", row_of("alipay")->members);
    assert_exit(bursar("run"), 0);
    save_statement(mock, "", "trades");
    assert_string_equal(differences("trades " ALL_TIME), "");
    assert_string_equal(differences_at(mock, ALL_TIME), "");
}

static void a_part_that_comes_back_is_not_sent_again(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url);
    submit("wage", "'kind': 'payout'");
    assert_exit(bursar("run"), 0);
    differences_in("wage,back-1,returned,4.00,EUR\n", "--apply");
    assert_at(shown("wage"), "code", "partly_returned");
    assert_true(contains(resolve("wage", "failed")->err, "only a part"));
    differences_in("wage,back-2,returned,6.00,EUR\n", "--apply");
    assert_at(shown("wage"), "code", "returned");
    assert_exit(resolve("wage", "failed"), 0);
}

static void the_first_payments_return_is_no_part_of_the_seconds(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url);
    submit("wage", "'kind': 'payout'");
    assert_exit(bursar("run"), 0);
    differences_in("wage,back-1,returned,10.00,EUR\n", "--apply");
    assert_exit(resolve("wage", "failed"), 0);
    assert_exit(bursar("retry wage"), 0);
    assert_exit(bursar("run"), 0);
    differences_in(formatted("%s,back-2,returned,4.00,EUR\n", key_of("wage")), "--apply");
    assert_at(shown("wage"), "code", "partly_returned");
}

/* The list of transfers lags, so the restored ledger does not find the transfer there. */
static void a_restored_ledger_pays_once_after_stripes_stored_errors(void)
{
    const gateway_row *row = payout_row_of("stripe");
    sandbox mock = stand_up(row, "--funds 0 --late-by 1h", "");
    process *service = serve();
    assert_exit(bursar("pause main"), 0);
    assert_status(
        api_post("/v1/jobs", formatted("{'id': 'wage', 'amount': '10.00', %s}", row->members)),
        201);
    assert_exit(bursar("backup copy"), 0);
    assert_exit(bursar("resume main"), 0);
    WAIT_UNTIL(sandbox_count(mock, "sends") > 3);
    sandbox_set(mock, "{'funds': 5000}");
    const char *paid_as = text_at(await_state("wage", "succeeded"), "gateway_id");
    sandbox_await_callbacks(mock);
    stop(service, SIGTERM);
    lose_the_ledger();

    assert_exit(bursar("restore copy"), 0);
    assert_exit(bursar("resume"), 0);
    serve();
    WAIT_UNTIL(is_in("wage", "succeeded") || is_in("wage", "review"));
    assert_string_equal(column_of(sandbox_rows(mock, "books"), "id"), paid_as);
}

static void it_cannot_be_refunded_or_compensated(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url);
    submit("wage", "'kind': 'payout'");
    assert_exit(bursar("run"), 0);
    write_file("back.csv", "id,kind,charge,amount,currency\nback,refund,wage,1.00,EUR\n");
    for (const char *const *line =
             WORDS("refund wage --id back", "compensate wage", "submit back.csv", "cancel wage");
         *line != NULL; line++)
        assert_int_not_equal(bursar("%s", *line)->status, 0);
    assert_exit(bursar("run"), 0);
    audit(mock, 1);
}

static void a_files_kind_is_stated_and_never_guessed(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url, .more = "layout wages { kind = payout }");
    write_file("a.csv", "id,amount,currency,payee\na,1.00,EUR,ann\n");
    write_file("b.csv", "id,amount,currency,data.payee\nb,2.00,EUR,bo\n");
    write_file("c.csv", "id,kind,amount,currency,data.payee\nc,payout,3.00,EUR,cy\n");
    write_file("d.jsonl",
               requoted("{'id':'d','amount':'4.00','currency':'EUR','data':{'payee':'di'}}\n"));
    assert_true(contains(bursar("submit a.csv")->err, "give --kind payout"));
    assert_true(contains(bursar("submit d.jsonl")->err, "give --kind payout"));
    assert_true(contains(bursar("submit a.csv --kind wage")->err, "--kind: \"wage\" is not"));
    assert_int_equal(jobs_in("pending"), 0);
    assert_exit(bursar("submit a.csv d.jsonl --kind payout"), 0);
    assert_exit(bursar("submit b.csv --layout wages"), 0);
    assert_exit(bursar("run c.csv"), 0);
    assert_string_equal(column_of(sandbox_rows(mock, "books"), "kind"),
                        "payout payout payout payout");
    json_t *totals = rows_where(value_at(status_now(), "totals"), "kind", "payout");
    assert_string_equal(column_of(totals, "amount"), "10.00");
}

static void limits_count_payouts_apart_from_charges(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url, .gateway = "max_amount = '100 EUR'",
              .more = "approve_above = '100 EUR'");
    write_file("big.csv", "id,amount,currency\nbig,100.01,EUR\n");
    write_file("even.csv", "id,kind,amount,currency\na,payout,60.00,EUR\nb,charge,60.00,EUR\n");
    write_file("over.csv", "id,amount,currency\nc,61.00,EUR\nd,62.00,EUR\n");
    assert_true(contains(bursar("submit big.csv --kind payout")->err, "max_amount"));
    assert_exit(bursar("run even.csv"), 0);
    assert_exit(bursar("run over.csv --kind payout"), 3);
    assert_int_equal(jobs_in("pending"), 2);
    assert_int_equal(sandbox_count(mock, "executions"), 2);
}

static void what_a_gateway_would_refuse_is_refused_at_submit(void)
{
    static const struct {
        const char *type, *amount, *data, *error;
    } rows[] = {
        { "stripe", "1.00", "'payee': 'cus_1'", "begins with acct_" },
        { "adyen", "1.00", "'payee': 'a'", "takes no job of kind payout" },
        { "alipay", "0.09", "'payee': '2088000000000001'", "from 0.10" },
        { "alipay", "1.00", "'payee': '13800000000'", "payee_type must say" },
        { "alipay", "1.00", "'payee': 'a@b.cn', 'payee_type': 'logon_id'",
          "payee_name is missing" },
        { "wechatpay", "2000.00", "'payee': 'o1'", "payee_name is needed" },
        { "wechatpay", "1.00", "'payee': 'o1', 'description': 'x', 'scene': '1005'",
          "info_type is missing" },
    };
    make_rsa_keys();
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        CONFIGURE(.type = rows[i].type, .url = "http://127.0.0.1:9",
                  .capabilities = row_of(rows[i].type)->settings,
                  .more = formatted("callbacks { listen = '127.0.0.1:%d' }", free_port()));
        write_file(
            "one.jsonl",
            requoted(formatted("{'id': 'a', 'amount': '%s', 'currency': 'CNY', 'data': {%s}}\n",
                               rows[i].amount, rows[i].data)));
        const char *said = assert_exit(bursar("submit one.jsonl --kind payout"), 2)->err;
        if (!contains(said, rows[i].error))
            fail_msg("%s, %s: %s", rows[i].type, rows[i].data, said);
    }
}

static void a_wechat_payee_gets_the_link_even_if_its_answer_was_lost(void)
{
    const gateway_row *row = payout_row_of("wechatpay");
    sandbox mock = stand_up(row, "--decide-after 1h --record", "");
    sandbox_script(mock, "wage01", "'sandbox': 'lose_answer,ok'");
    submit("wage01", row->members);
    serve();
    assert_true(contains(text_at(await_state("wage01", "submitted"), "code_url"), "confirm/"));
    assert_int_not_equal(bursar("cancel wage01")->status, 0);
    assert_false(contains(dumped(sandbox_rows(mock, "requests")), "张三"));
    sandbox_move(mock, "wage01", "succeeded");
    await_state("wage01", "succeeded");
    audit(mock, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_statement_of_charges_says_nothing_of_payouts),
        SYSTEM_TEST(a_bill_of_trades_misses_no_payout),
        SYSTEM_TEST(a_part_that_comes_back_is_not_sent_again),
        SYSTEM_TEST(the_first_payments_return_is_no_part_of_the_seconds),
        SYSTEM_TEST(a_restored_ledger_pays_once_after_stripes_stored_errors),
        SYSTEM_TEST(it_cannot_be_refunded_or_compensated),
        SYSTEM_TEST(a_files_kind_is_stated_and_never_guessed),
        SYSTEM_TEST(limits_count_payouts_apart_from_charges),
        SYSTEM_TEST(what_a_gateway_would_refuse_is_refused_at_submit),
        SYSTEM_TEST(a_wechat_payee_gets_the_link_even_if_its_answer_was_lost),
    };
    return RUN_FOR_EACH_PAYOUT_TYPE(one_that_comes_back_is_raised_and_sent_to_corrected_details) +
           RUN_FOR_EACH_PAYOUT_TYPE(a_return_that_only_a_statement_has_is_raised) +
           RUN_FOR_EACH_PAYOUT_TYPE(a_restored_ledger_does_not_send_a_returned_one_a_third_time) +
           RUN_FOR_EACH_PAYOUT_TYPE(a_short_balance_holds_the_batch_and_fails_nobody) +
           RUN_FOR_EACH_PAYOUT_TYPE(one_in_no_batch_waits_for_funds_by_itself) +
           RUN_FOR_EACH_PAYOUT_TYPE(a_statement_shows_each_difference) +
           RUN_FOR_EACH_PAYOUT_TYPE(one_that_is_refused_is_sent_to_corrected_details) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
