/* The gateway type alipay: its settings, its requests, and every answer that it knows. */
#include <string.h>

#include "gateway/form.h"
#include "tests/support/wallets.h"

#define JOB(data) "{'id': 'pay_1', 'amount': '10.00', 'currency': 'CNY', 'data': {" data "}}"
#define MANDATE JOB("'subject': '会员', 'agreement_no': '77'")
#define REFUND \
    "{'id': 'ref_1', 'kind': 'refund', 'charge': 'pay_1', 'amount': '4.00', 'currency': 'CNY'}"

static built_call charge_call(call_kind call)
{
    return call_for(wallet_with("alipay", ""), call, MANDATE, NULL);
}

static built_call refund_call(call_kind call)
{
    return call_for(wallet_with("alipay", ""), call, REFUND, MANDATE);
}

static void check_request(built_call made, const char *path, const char *body)
{
    assert_string_equal(made.request.method, "POST");
    assert_string_equal(made.request.path.bytes, formatted("/v3/alipay/trade/%s", path));
    assert_string_equal(made.request.body.bytes, requoted(body));
}

static void each_call_makes_its_request(void)
{
    const gateway_settings *gateway = wallet_with("alipay", "");
    test_job *on = test_job_new(OFFERS_KEYS);
    on->job.request.amount = (money){ 1050, { "CNY" } };
    on->job.request.data = span_of(requoted("{'subject': 'x', 'agreement_no': '77'}"));
    test_job_lease(on);
    on->job.status.current.order.payable_until = (wall_time){ 1700000000001 };
    check_request(leased_call(gateway, on), "pay",
                  "{'out_trade_no':'a','total_amount':'10.50','time_expire':'2023-11-15 06:13:21',"
                  "'notify_url':'http://127.0.0.1:9/callbacks/main','subject':'x',"
                  "'product_code':'GENERAL_WITHHOLDING','agreement_params':{'agreement_no':'77'}}");
    assert_contains(
        call_for(gateway, CALL_SEND, JOB("'subject': 'x', 'auth_code': '28'"), NULL).text,
        requoted("'subject':'x','scene':'bar_code','auth_code':'28'}"));
    assert_contains(
        call_for(gateway, CALL_SEND,
                 JOB("'subject': 'x', 'agreement_no': '7', 'product_code': 'CYCLE_PAY_AUTH'"), NULL)
            .text,
        requoted("'x','agreement_params':{'agreement_no':'7'},'product_code':'CYCLE_PAY_AUTH'}"));
    check_request(charge_call(CALL_QUERY), "query", "{'out_trade_no':'pay_1'}");
    check_request(charge_call(CALL_CLOSE), "close", "{'out_trade_no':'pay_1'}");
    check_request(
        refund_call(CALL_SEND), "refund",
        "{'trade_no':'CHARGE_GATEWAY_ID','out_request_no':'ref_1','refund_amount':'4.00'}");
    check_request(refund_call(CALL_QUERY), "fastpay/refund/query",
                  "{'trade_no':'CHARGE_GATEWAY_ID','out_request_no':'ref_1'}");
}

static void a_request_is_signed_over_its_claim_method_path_and_body(void)
{
    built_call made = charge_call(CALL_QUERY);
    const char *nonce = (const char *)must_have(strstr(made.text, "nonce=")) + strlen("nonce=");
    const char *claim = formatted("app_id=1900000001,nonce=%.32s,timestamp=1700000000000", nonce);
    const char *text =
        formatted("%s\nPOST\n/v3/alipay/trade/query\n%s\n", claim, made.request.body.bytes);
    assert_contains(made.text, formatted("Authorization: ALIPAY-SHA256withRSA %s,sign=%s\n", claim,
                                         signature_by("merchant", text)));
    assert_lacks(charge_call(CALL_QUERY).text, claim);
}

static void a_job_that_alipay_cannot_take_is_refused_at_submit(void)
{
    static const char *const rows[][2] = {
        { JOB("'agreement_no': '7'"), "data.subject is missing" },
        { JOB("'subject': 'a&b', 'agreement_no': '7'"), "may not hold" },
        { JOB("'subject': 'x'"), "one of agreement_no and auth_code" },
        { JOB("'subject': 'x', 'agreement_no': '7', 'auth_code': '2'"), "one of" },
        { JOB("'subject': 'x', 'auth_code': 28"), "data.auth_code must be a printable string" },
        { "{'id': 'a', 'amount': '1.00', 'currency': 'EUR'}", "only CNY, not EUR" },
        { "{'id': 'a', 'amount': '100000000.01', 'currency': 'CNY'}", "at most" },
        { "{'id': 'a', 'kind': 'call'}", "no job of kind call" },
    };
    const gateway_settings *gateway = wallet_with("alipay", "");
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_contains(refusal_at_submit(gateway, rows[i][0], NULL), rows[i][1]);
    assert_string_equal(refusal_at_submit(gateway, MANDATE, NULL), "");
}

static void a_mistake_in_the_settings_is_named(void)
{
    static const char *const rows[][3] = {
        { "gateway.pub", "merchant.pub", "the other half of your private key" },
        { "merchant.key", "merchant.pub", "RSA private key" },
        { "public_key_file = gateway.pub", "", "public_key" },
        { "1900000001", "'1,sign=x'", "only letters, digits and underscores" },
        { "/main", "/main?x=1", "no user name or query" },
        { "app_id", "order_lifetime = '16d' app_id", "15d at most" },
        { "app_id", "settle_time = '1s' app_id", "settle_time" },
        { "app_id", "app_certificate_file = merchant.pub app_id", "an RSA certificate" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_contains(wallet_refusal("alipay", rows[i][0], rows[i][1]), rows[i][2]);
}

#define TRADE(more) "{'out_trade_no': 'pay_1', 'trade_no': '2026', 'total_amount': '10.00'" more "}"
#define STATUS(word) TRADE(", 'trade_status': '" word "'")
#define V2(code) "{'alipay_trade_pay_response': {'code': '" code "', 'out_trade_no': 'pay_1'}}"

static void each_answer_to_a_payment_has_its_verdict(void)
{
    static const answer_row rows[] = {
        { 200, TRADE(", 'gmt_payment': '2026-03-01 10:00:00'"), VERDICT_ACCEPTED, FAILURE_NONE },
        { 200, TRADE(", 'code': '10000'"), VERDICT_ACCEPTED, FAILURE_NONE },
        { 200, TRADE(", 'code': '10003'"), VERDICT_ACCEPTED, FAILURE_NONE },
        { 200, V2("10000"), VERDICT_UNKNOWN, FAILURE_NONE },
        { 200, V2("20000"), VERDICT_UNKNOWN, FAILURE_NONE },
        { 400, "ACQ.SYSTEM_ERROR unknow-error isp.unknow-error", VERDICT_UNKNOWN, FAILURE_FAILING },
        { 400, "{'code': '40004', 'sub_code': 'ACQ.SYSTEM_ERROR'}", VERDICT_UNKNOWN, FAILURE_NONE },
        { 400,
          "ACQ.TRADE_HAS_SUCCESS ACQ.TRADE_HAS_CLOSE ACQ.TRADE_STATUS_ERROR "
          "ACQ.CONTEXT_INCONSISTENT ACQ.TRADE_BUYER_NOT_MATCH",
          VERDICT_UNKNOWN, FAILURE_NONE },
        { 400,
          "ACQ.BUYER_BALANCE_NOT_ENOUGH ACQ.BUYER_BANKCARD_BALANCE_NOT_ENOUGH "
          "ACQ.NO_PAYMENT_INSTRUMENTS_AVAILABLE ACQ.PAYMENT_FAIL ACQ.PAYMENT_REQUEST_HAS_RISK",
          VERDICT_UNPAID, FAILURE_NONE },
        { 400,
          "ACQ.INVALID_PARAMETER ACQ.PAYMENT_AUTH_CODE_INVALID "
          "ACQ.TOTAL_FEE_EXCEED ACQ.AGREEMENT_NOT_EXIST ACQ.AGREEMENT_INVALID "
          "ACQ.AGREEMENT_STATUS_NOT_NORMAL ACQ.CYCLE_PAY_DATE_NOT_MATCH",
          VERDICT_REJECTED, FAILURE_NONE },
        { 400, "app-call-limited method-call-limited", VERDICT_NOT_EXECUTED, FAILURE_THROTTLING },
        { 400, "invalid-signature invalid-timestamp invalid-app-id", VERDICT_NOT_EXECUTED,
          FAILURE_MISCONFIGURED },
        { 400, "ACQ.SOMETHING_NEW ACQ.PAYMENT_FAILING ACQ.PAYMENT invalid-response-data",
          VERDICT_UNKNOWN, FAILURE_NONE },
        { 404, "ACQ.SOMETHING_NEW", VERDICT_UNKNOWN, FAILURE_NONE },
        { 503, "<html>", VERDICT_UNKNOWN, FAILURE_FAILING },
        { 400, "<html>", VERDICT_UNKNOWN, FAILURE_FAILING },
        { 302, TRADE(""), VERDICT_UNKNOWN, FAILURE_FAILING },
        { 429, "<html>", VERDICT_NOT_EXECUTED, FAILURE_THROTTLING },
        { 404, "<html>", VERDICT_NOT_EXECUTED, FAILURE_MISCONFIGURED },
    };
    call_summary about = charge_call(CALL_SEND).about;
    CHECK_ROWS(&about, rows);
    assert_true(signed_answer_to(&about, 200, TRADE("")).said.ask_now);
    assert_true(signed_answer_to(&about, 400, "{'code': 'ACQ.TRADE_HAS_SUCCESS'}").said.ask_now);
}

static void each_answer_to_a_query_has_its_verdict(void)
{
    static const answer_row rows[] = {
        { 200, STATUS("TRADE_SUCCESS"), VERDICT_SUCCEEDED, FAILURE_NONE },
        { 200, STATUS("TRADE_FINISHED"), VERDICT_SUCCEEDED, FAILURE_NONE },
        { 200, STATUS("WAIT_BUYER_PAY"), VERDICT_ACCEPTED, FAILURE_NONE },
        { 200, STATUS("TRADE_CLOSED"), VERDICT_DECLINED, FAILURE_NONE },
        { 200, TRADE(", 'trade_status': 'TRADE_CLOSED', 'send_pay_date': '2026-03-01 10:00:00'"),
          VERDICT_REVERSED, FAILURE_NONE },
        { 400, "ACQ.TRADE_NOT_EXIST", VERDICT_NOT_FOUND, FAILURE_NONE },
        { 400, "ACQ.SYSTEM_ERROR", VERDICT_UNKNOWN, FAILURE_FAILING },
        { 200, STATUS("TRADE_PENDING"), VERDICT_UNKNOWN, FAILURE_NONE },
        { 200, "{'trade_status': 'TRADE_CLOSED'}", VERDICT_UNKNOWN, FAILURE_FAILING },
        { 200, "{'trade_status': 'TRADE_SUCCESS', 'out_trade_no': 'pay_1', 'trade_no': '2026'}",
          VERDICT_UNKNOWN, FAILURE_FAILING },
    };
    call_summary about = charge_call(CALL_QUERY).about;
    CHECK_ROWS(&about, rows);
    check_needs_signature(&about, STATUS("TRADE_SUCCESS"));
    assert_int_equal(about.gateway->policy.pinned.capabilities.settle_time.ms, 0);
}

static void the_trade_that_an_answer_names_is_handed_on(void)
{
    call_summary about = charge_call(CALL_QUERY).about;
    answer said = signed_answer_to(&about, 200,
                                   "{'out_trade_no': 'other', 'trade_no': '9', 'total_amount': "
                                   "88.8, 'trade_status': 'TRADE_SUCCESS'}")
                      .said;
    assert_string_equal(said.key.text, "other");
    assert_string_equal(said.id.text, "9");
    assert_true(said.has_amount && money_equals(said.amount, (money){ 8880, { "CNY" } }));
}

static void only_a_close_that_names_its_trade_declines(void)
{
    static const answer_row rows[] = {
        { 200, "{'out_trade_no': 'pay_1', 'trade_no': '2026'}", VERDICT_DECLINED, FAILURE_NONE },
        { 200, "{}", VERDICT_UNKNOWN, FAILURE_FAILING },
        { 200, STATUS("TRADE_SUCCESS"), VERDICT_UNKNOWN, FAILURE_FAILING },
        { 400, "ACQ.TRADE_STATUS_ERROR ACQ.REASON_ILLEGAL_STATUS", VERDICT_UNKNOWN, FAILURE_NONE },
        { 400, "ACQ.TRADE_NOT_EXIST", VERDICT_NOT_FOUND, FAILURE_NONE },
        { 400, "AQC.SYSTEM_ERROR", VERDICT_UNKNOWN, FAILURE_FAILING },
    };
    call_summary about = charge_call(CALL_CLOSE).about;
    CHECK_ROWS(&about, rows);
}

#define RETURNED(trade, change, total) \
    "{'trade_no': '" trade "', 'fund_change': '" change "', 'refund_fee': '" total "'}"

static void each_answer_to_a_refund_has_its_verdict(void)
{
    static const answer_row rows[] = {
        { 200, RETURNED("CHARGE_GATEWAY_ID", "Y", "4.00"), VERDICT_SUCCEEDED, FAILURE_NONE },
        { 200, RETURNED("CHARGE_GATEWAY_ID", "N", "4.00"), VERDICT_UNKNOWN, FAILURE_NONE },
        { 200, RETURNED("CHARGE_GATEWAY_ID", "Y", "3.99"), VERDICT_UNKNOWN, FAILURE_NONE },
        { 200, RETURNED("another", "Y", "4.00"), VERDICT_UNKNOWN, FAILURE_NONE },
        { 400, "ACQ.SYSTEM_ERROR", VERDICT_UNKNOWN, FAILURE_FAILING },
        { 400, "ACQ.TRADE_HAS_CLOSE ACQ.DISCORDANT_REPEAT_REQUEST", VERDICT_UNKNOWN, FAILURE_NONE },
        { 400, "ACQ.SELLER_BALANCE_NOT_ENOUGH", VERDICT_NOT_EXECUTED, FAILURE_NONE },
        { 400,
          "ACQ.TRADE_HAS_FINISHED ACQ.TRADE_NOT_ALLOW_REFUND ACQ.REFUND_AMT_NOT_EQUAL_TOTAL "
          "ACQ.REASON_TRADE_REFUND_FEE_ERR",
          VERDICT_REJECTED, FAILURE_NONE },
    };
    call_summary about = refund_call(CALL_SEND).about;
    CHECK_ROWS(&about, rows);
    answer second = signed_answer_to(&about, 200, RETURNED("CHARGE_GATEWAY_ID", "Y", "9.00")).said;
    assert_int_equal(second.verdict, VERDICT_SUCCEEDED);
    assert_false(second.has_amount);
    assert_string_equal(second.id.text, "ref_1");
}

#define FOUND(trade, status)                                                         \
    "{'trade_no': '" trade "', 'out_request_no': 'ref_1', 'total_amount': '10.00', " \
    "'refund_amount': '4.00'" status "}"
#define DONE ", 'refund_status': 'REFUND_SUCCESS'"

static void each_answer_about_a_refund_has_its_verdict(void)
{
    static const answer_row rows[] = {
        { 200, FOUND("CHARGE_GATEWAY_ID", DONE), VERDICT_SUCCEEDED, FAILURE_NONE },
        { 200, FOUND("another", DONE), VERDICT_UNKNOWN, FAILURE_FAILING },
        { 200, FOUND("CHARGE_GATEWAY_ID", ""), VERDICT_NOT_FOUND, FAILURE_NONE },
        { 200, "{}", VERDICT_NOT_FOUND, FAILURE_NONE },
        { 200, "{'refund_status': 'REFUND_PROCESSING'}", VERDICT_UNKNOWN, FAILURE_FAILING },
        { 400, "TRADE_NOT_EXIST", VERDICT_NOT_FOUND, FAILURE_NONE },
    };
    call_summary about = refund_call(CALL_QUERY).about;
    CHECK_ROWS(&about, rows);
    assert_int_equal(signed_answer_to(&about, 200, rows[0].body).said.amount.minor_units, 400);
}

/* `form` is what arrives, if that is not the signed text itself. */
static read_items notified(const char *lines, const char *text, const char *form)
{
    const gateway_settings *gateway = wallet_with("alipay", lines);
    buffer body = { 0 };
    form_put_text(&body, "sign", signature_by("gateway", text));
    buffer_printf(&body, "&%s&sign_type=RSA2", form != NULL ? form : text);
    return items_of(gateway, message_with(0, keep_text(&body), NULL));
}

#define OURS "app_id=1900000001&"
#define PAID "total_amount=10.00&trade_no=2026&trade_status=TRADE_SUCCESS"

static void a_notification_of_payment_counts_only_if_it_is_signed(void)
{
    read_items heard =
        notified("seller_id = 7", OURS "out_trade_no=a&seller_id=7&subject=1 %&" PAID,
                 PAID "&subject=1+%25&" OURS "seller_id=7&out_trade_no=a");
    assert_int_equal(heard.count, 1);
    assert_int_equal(heard.items[0].verdict, VERDICT_SUCCEEDED);
    assert_int_equal(heard.items[0].kinds, KIND_BIT(KIND_CHARGE));
    assert_int_equal(heard.items[0].amount.minor_units, 1000);
    assert_string_equal(heard.items[0].key.text, "a");
    assert_false(notified("", OURS "out_trade_no=a&" PAID, OURS "out_trade_no=b&" PAID).is_genuine);
    assert_false(notified("", OURS PAID, OURS OURS PAID).is_genuine);
    assert_false(items_of(wallet_with("alipay", ""), message_with(0, "", NULL)).is_genuine);
}

static void a_notification_of_a_refund_or_for_another_merchant_is_no_payment(void)
{
    static const char *const refunds[] = {
        OURS "gmt_refund=1&out_trade_no=a&seller_id=7&" PAID,
        OURS "out_biz_no=r&out_trade_no=a&seller_id=7&" PAID,
        OURS "out_trade_no=a&refund_fee=1.00&seller_id=7&" PAID,
    };
    for (size_t i = 0; i < COUNT_OF(refunds); i++) {
        read_items heard = notified("seller_id = 7", refunds[i], NULL);
        assert_int_equal(heard.count, 1);
        assert_int_equal(heard.items[0].verdict, VERDICT_UNKNOWN);
    }
    static const char *const texts[] = {
        OURS "out_trade_no=a&seller_id=8&" PAID,
        "app_id=2&out_trade_no=a&seller_id=7&" PAID,
        OURS "notify_type=dut_user_sign&seller_id=7",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        read_items heard = notified("seller_id = 7", texts[i], NULL);
        assert_true(heard.is_genuine);
        assert_int_equal(heard.count, 0);
    }
}

static void a_notification_that_is_closed_or_can_be_read_two_ways_only_prompts_a_query(void)
{
    read_items heard[] = {
        notified("", OURS "out_trade_no=a&total_amount=1&trade_status=TRADE_CLOSED", NULL),
        notified("", OURS "out_trade_no=a&" PAID "&u=&trade_status=WAIT_BUYER_PAY",
                 OURS "out_trade_no=a&" PAID "&u=%26trade_status=WAIT_BUYER_PAY"),
    };
    for (size_t i = 0; i < COUNT_OF(heard); i++) {
        assert_int_equal(heard[i].count, 1);
        assert_int_equal(heard[i].items[0].verdict, VERDICT_UNKNOWN);
        assert_true(heard[i].items[0].ask_now);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(each_call_makes_its_request),
        SYSTEM_TEST(a_request_is_signed_over_its_claim_method_path_and_body),
        SYSTEM_TEST(a_job_that_alipay_cannot_take_is_refused_at_submit),
        SYSTEM_TEST(a_mistake_in_the_settings_is_named),
        SYSTEM_TEST(each_answer_to_a_payment_has_its_verdict),
        SYSTEM_TEST(each_answer_to_a_query_has_its_verdict),
        SYSTEM_TEST(the_trade_that_an_answer_names_is_handed_on),
        SYSTEM_TEST(only_a_close_that_names_its_trade_declines),
        SYSTEM_TEST(each_answer_to_a_refund_has_its_verdict),
        SYSTEM_TEST(each_answer_about_a_refund_has_its_verdict),
        SYSTEM_TEST(a_notification_of_payment_counts_only_if_it_is_signed),
        SYSTEM_TEST(a_notification_of_a_refund_or_for_another_merchant_is_no_payment),
        SYSTEM_TEST(a_notification_that_is_closed_or_can_be_read_two_ways_only_prompts_a_query),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
