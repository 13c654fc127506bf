/* Disputes, bank returns and outside refunds, from each sandbox's callbacks and statements. */
#include <string.h>

#include "tests/support/gateway_types.h"
#include "tests/support/losses.h"

static const gateway_row *row;
static sandbox mock;

/* With the charge "a" of 10.00 paid. */
static process *begin(const gateway_row *given)
{
    gateway_row heard = *(row = given);
    heard.calls_back = true;
    bool lacks_secret = !contains(row->flags, "--callback-secret") && !row->calls_back;
    mock = stand_up(&heard, lacks_secret ? "--callback-secret " TEST_SECRET : "", "");
    process *service = serve();
    submit("charge_a", row->members);
    WAIT_UNTIL(is_in("charge_a", "submitted") || is_in("charge_a", "succeeded"));
    /* A QR code waits for its customer. */
    if (!is_at(shown("charge_a"), "code_url", "null") && is_in("charge_a", "submitted"))
        sandbox_move(mock, "charge_a", "succeeded");
    await_state("charge_a", "succeeded");
    sandbox_await_callbacks(mock);
    return service;
}

static int order(const char *members)
{
    int status = HTTP(.url = formatted("%s/sandbox/return", mock.url),
                      .body = requoted(formatted("{'key': 'charge_a', %s}", members)))
                     .status;
    sandbox_await_callbacks(mock);
    return status;
}

static void take_back(const char *members)
{
    assert_int_equal(order(members), 204);
}

static void reconcile(void)
{
    write_file("s.csv", HTTP(.url = formatted("%s/sandbox/statement", mock.url)).body);
    process *run = bursar("reconcile s.csv --gateway main --apply");
    if (run->status != 0 && run->status != 3)
        fail_msg("%s", run->err);
}

static const char *return_events(void)
{
    json_t *all = all_events();
    const char *types = "";
    for (size_t i = 0; i < json_array_size(all); i++)
        if (contains(text_at(json_array_get(all, i), "type"), "job.return"))
            types = formatted("%s %s", types, text_at(json_array_get(all, i), "type"));
    return types;
}

static http_reply refund(const char *id, const char *amount)
{
    return api_post("/v1/jobs",
                    formatted("{'id': '%s', 'kind': 'refund', 'charge': 'charge_a', 'amount': '%s',"
                              " 'currency': '%s'}",
                              id, amount, text_at(shown("charge_a"), "currency")));
}

static void assert_one_return(const char *kind, const char *state, const char *returned_minor)
{
    json_t *charge = shown("charge_a");
    assert_at(charge, "state", "succeeded");
    assert_string_equal(column_of(value_at(charge, "returns"), "kind"), kind);
    assert_at(charge, "returns.0.state", state);
    assert_at(charge, "returned_minor", returned_minor);
}

static const char *listed(const char *words)
{
    return column_of(bursar("list --json --returns %s", words)->lines, "id");
}

static void check_dispute(const char *type, bool is_silent)
{
    const char *silence = is_silent ? ", 'silent': true" : "";
    begin(row_of(type));
    assert_string_equal(listed("any"), "");
    take_back(formatted("'as': 'dispute', 'amount_minor': 600%s", silence));
    if (is_silent)
        reconcile();
    assert_one_return("dispute", "open", "600");
    reconcile();
    assert_one_return("dispute", "open", "600");
    assert_string_equal(return_events(), " job.returned");
    assert_string_equal(listed("open"), "charge_a");
    assert_contains(bursar("show charge_a")->out, "dispute of 6.00 EUR, open");
    assert_contains(text_at(refund("too_much", "4.01").json, "detail"), "6.00 is disputed");
    assert_status(refund("the_rest", "4.00"), 201);
    await_state("the_rest", "succeeded");

    take_back(formatted("'as': 'won'%s", silence));
    if (is_silent)
        reconcile();
    assert_one_return("dispute", "won", "0");
    reconcile();
    assert_one_return("dispute", "won", "0");
    assert_string_equal(return_events(), " job.returned job.return_reversed");
    assert_string_equal(listed("open,lost"), "");
    assert_string_equal(listed("won"), "charge_a");
    assert_status(refund("restored", "6.00"), 201);
    await_state("restored", "succeeded");
    assert_exit(bursar("verify"), 0);
    audit(mock, 3);
}

static void stripes_dispute_counts_once_until_it_is_won(void)
{
    check_dispute("stripe", false);
}

static void so_does_adyens(void)
{
    check_dispute("adyen", false);
}

static void so_does_paypals(void)
{
    check_dispute("paypal", false);
}

static void so_does_an_http_gateways(void)
{
    check_dispute("http", false);
}

static void stripes_statements_are_enough(void)
{
    check_dispute("stripe", true);
}

static void so_are_adyens(void)
{
    check_dispute("adyen", true);
}

static void so_are_paypals(void)
{
    check_dispute("paypal", true);
}

static void so_are_plain_ones(void)
{
    check_dispute("http", true);
}

static void a_bank_return_leaves_nothing_to_refund(const gateway_row *given)
{
    begin(given);
    if (order("'as': 'bank_return'") != 204) {
        assert_true(contains("alipay wechatpay", row->type));
        return;
    }
    reconcile();
    /* PayPal does not say why it has reversed a payment. */
    if (strcmp(row->type, "paypal") == 0)
        assert_one_return("dispute", "open", "1000");
    else
        assert_one_return("bank_return", "completed", "1000");
    assert_string_equal(return_events(), " job.returned");
    assert_status(refund("refund_1", "0.01"), 409);
}

static void an_outside_refund_counts_once(const gateway_row *given)
{
    begin(given);
    take_back("'as': 'refund', 'amount_minor': 300");
    assert_one_return("outside_refund", "completed", "300");
    assert_status(refund("too_much", "7.01"), 409);
    assert_status(refund("the_rest", "7.00"), 201);
    await_state("the_rest", "succeeded");
    sandbox_await_callbacks(mock);
    assert_one_return("outside_refund", "completed", "300");
    /* A wallet's statement is not text that a test can pass on. */
    if (!contains("alipay wechatpay", row->type))
        reconcile();
    assert_one_return("outside_refund", "completed", "300");
    assert_string_equal(return_events(), " job.returned");
}

static void a_refund_that_waits_is_cancelled_by_a_dispute(void)
{
    begin(row_of("http"));
    assert_exit(bursar("pause main --reason test"), 0);
    assert_status(refund("refund_1", "10.00"), 201);
    take_back("'as': 'dispute', 'amount_minor': 1");
    assert_at(await_state("refund_1", "cancelled"), "code", "charge_returned");
    take_back("'as': 'lost'");
    assert_one_return("dispute", "lost", "1");
    assert_string_equal(return_events(), " job.returned job.return_updated");
}

static void returns_come_through_an_export(void)
{
    process *service = begin(row_of("http"));
    take_back("'as': 'dispute', 'amount_minor': 600");
    stop(service, SIGTERM);
    assert_exit(bursar("export all.jsonl"), 0);
    lose_the_ledger();
    assert_exit(bursar("import all.jsonl"), 0);
    assert_one_return("dispute", "open", "600");
    assert_string_equal(listed("dispute"), "charge_a");
    assert_exit(bursar("verify"), 0);
}

/* As after a loss of the ledger, when the statement is applied before the jobs are back. */
static void a_row_that_comes_before_its_charge_is_kept_for_it(void)
{
    CONFIGURE(.url = "http://127.0.0.1:9");
    write_file("s.csv", "key,gateway_id,type,amount,currency,charge\n"
                        "charge_a,,chargeback,-2.00,EUR,\n"
                        "charge_a,,chargeback,-2.00,EUR,\n"
                        ",dp_1,bank_return,-1.00,EUR,tx_1\n"
                        ",re_1,refund,0.50,EUR,charge_a\n");
    write_file("paid.csv", "id,amount,currency,state,gateway_id\n"
                           "charge_a,10.00,EUR,succeeded,tx_1\n");
    for (int i = 0; i < 2; i++)
        assert_exit(bursar("reconcile s.csv --gateway main --apply"), 3);
    assert_exit(bursar("adopt paid.csv --gateway main"), 0);
    assert_at(shown("charge_a"), "returned_minor", "550");
    bursar("reconcile s.csv --gateway main --apply");
    assert_at(shown("charge_a"), "returned_minor", "550");
    assert_at(shown("charge_a"), "state", "succeeded");
    assert_exit(bursar("verify"), 0);
}

static void what_cannot_be_is_refused(void)
{
    begin(row_of("http"));
    assert_int_equal(order("'as': 'won'"), 400);
    assert_int_equal(order("'as': 'theft'"), 400);
    assert_int_equal(order("'as': 'dispute', 'amount_minor': 1001"), 400);
    assert_contains(bursar("list --returns opne")->err, "one of any, dispute");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(stripes_dispute_counts_once_until_it_is_won),
        SYSTEM_TEST(so_does_adyens),
        SYSTEM_TEST(so_does_paypals),
        SYSTEM_TEST(so_does_an_http_gateways),
        SYSTEM_TEST(stripes_statements_are_enough),
        SYSTEM_TEST(so_are_adyens),
        SYSTEM_TEST(so_are_paypals),
        SYSTEM_TEST(so_are_plain_ones),
        SYSTEM_TEST(a_refund_that_waits_is_cancelled_by_a_dispute),
        SYSTEM_TEST(returns_come_through_an_export),
        SYSTEM_TEST(a_row_that_comes_before_its_charge_is_kept_for_it),
        SYSTEM_TEST(what_cannot_be_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) +
           RUN_FOR_EACH_TYPE(a_bank_return_leaves_nothing_to_refund) +
           RUN_FOR_EACH_TYPE(an_outside_refund_counts_once);
}
