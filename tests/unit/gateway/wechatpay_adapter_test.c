/* The gateway type wechatpay: its settings, its requests, and every answer that it knows. */
#include <string.h>

#include "base/crypto.h"
#include "tests/support/wallets.h"

#define JOB(data)                                             \
    "{'id': 'pay-01', 'amount': '10.00', 'currency': 'CNY', " \
    "'data': {'description': '会员'" data "}}"
#define QR_CODE JOB("")
#define BARCODE JOB(", 'auth_code': '13', 'store_id': 's'")
#define MANDATE JOB(", 'contract_id': '77'")
#define REFUND \
    "{'id': 'ref-01', 'kind': 'refund', 'charge': 'pay-01', 'amount': '4.00', 'currency': 'CNY'}"

static built_call call_of(call_kind call, const char *request)
{
    return call_for(wallet_with("wechatpay", ""), call, request,
                    contains(request, "refund") ? QR_CODE : NULL);
}

static void check_request(call_kind call, const char *request, const char *line, const char *body)
{
    built_call made = call_of(call, request);
    assert_string_equal(formatted("%s %s", made.request.method, made.request.path.bytes), line);
    assert_contains(buffer_text(&made.request.body), requoted(body));
    assert_contains(made.text, "Wechatpay-Serial: PUB_KEY_ID_SANDBOX\n");
}

#define ORDER                                                                           \
    "{'appid':'wx01','out_trade_no':'pay-01','amount':{'total':1000,'currency':'CNY'}," \
    "'description':'会员',"
#define AT_ORDER "/v3/pay/transactions/out-trade-no/pay-01"

static void each_call_makes_its_request(void)
{
    check_request(CALL_SEND, QR_CODE, "POST /v3/pay/transactions/native",
                  ORDER "'mchid':'1900000001','time_expire':'2");
    check_request(CALL_SEND, BARCODE, "POST /v3/pay/transactions/codepay",
                  ORDER "'mchid':'1900000001','payer':{'auth_code':'13'},"
                        "'scene_info':{'store_info':{'out_id':'s'}}}");
    check_request(CALL_SEND, MANDATE, "POST /v3/papay/pay/transactions/apply",
                  ORDER "'transaction_notify_url':'http://127.0.0.1:9/callbacks/main',"
                        "'contract_id':'77'}");
    check_request(CALL_QUERY, BARCODE, "GET " AT_ORDER "?mchid=1900000001", "");
    check_request(CALL_CLOSE, QR_CODE, "POST " AT_ORDER "/close", "{'mchid':'1900000001'}");
    check_request(CALL_CLOSE, BARCODE, "POST " AT_ORDER "/reverse",
                  "{'appid':'wx01','mchid':'1900000001'}");
    check_request(CALL_SEND, REFUND, "POST /v3/refund/domestic/refunds",
                  "{'transaction_id':'CHARGE_GATEWAY_ID','out_refund_no':'ref-01',"
                  "'amount':{'total':1000,'currency':'CNY','refund':400},'notify_url':");
    check_request(CALL_QUERY, REFUND, "GET /v3/refund/domestic/refunds/ref-01", "");
}

static void a_request_is_signed_over_its_method_target_time_nonce_and_body(void)
{
    const char *text = call_of(CALL_QUERY, QR_CODE).text;
    const char *nonce = (const char *)must_have(strstr(text, "nonce_str")) + strlen("nonce_str=\"");
    const char *signature = signature_by(
        "merchant", formatted("GET\n" AT_ORDER "?mchid=1900000001\n1700000000\n%.32s\n\n", nonce));
    assert_contains(text, requoted(formatted("Authorization: WECHATPAY2-SHA256-RSA2048 "
                                             "mchid='1900000001',nonce_str='%.32s',timestamp='"
                                             "1700000000',serial_no='5A',signature='%s'\n",
                                             nonce, signature)));
}

static void a_job_that_wechat_pay_cannot_take_is_refused_at_submit(void)
{
    const gateway_settings *gateway = wallet_with("wechatpay", "");
    assert_contains(
        refusal_at_submit(gateway, "{'id': 'a', 'amount': '1', 'currency': 'CNY'}", NULL),
        "data.description is missing");
    assert_contains(refusal_at_submit(gateway, JOB(", 'auth_code': '13'"), NULL),
                    "data.store_id is missing");
    assert_contains(
        refusal_at_submit(gateway, JOB(", 'auth_code': '13', 'contract_id': '7'"), NULL),
        "only one of");
    assert_contains(refusal_at_submit(gateway, JOB(", 'auth_code': '', 'store_id': 's'"), NULL),
                    "auth_code is blank");
}

static void a_mistake_in_the_settings_is_named(void)
{
    static const char *const rows[][3] = {
        { TEST_API_V3_KEY, "short", "32 characters" },
        { "public_key_id = PUB_KEY_ID_SANDBOX", "", "public_key_id" },
        { "serial_no = 5A", "serial_no = '5\"A'", "only letters, digits and underscores" },
        { "notify_url", "# notify_url", "notify_url" },
        { "app_id", "order_lifetime = '3h' app_id", "2h at most" },
        { "app_id", "url = 'https://gateway.invalid' app_id", "close_after" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_contains(wallet_refusal("wechatpay", rows[i][0], rows[i][1]), rows[i][2]);
}

#define UNPAID(state) "{'out_trade_no': 'pay-01', 'trade_state': '" state "'}"
#define PAID_WITH(state, more)                                                       \
    "{'out_trade_no': 'pay-01', 'transaction_id': '42', 'trade_state': '" state "'," \
    "'amount': {'total': 1000, 'payer_total': 900}" more "}"
#define PAID PAID_WITH("SUCCESS", ", 'mchid': '1900000001', 'appid': 'wx01'")

static void each_answer_to_a_charge_has_its_verdict(void)
{
    static const answer_row rows[] = {
        { 200, PAID, VERDICT_SUCCEEDED, FAILURE_NONE },
        { 202, UNPAID("USERPAYING"), VERDICT_ACCEPTED, FAILURE_NONE },
        { 202, "USERPAYING", VERDICT_ACCEPTED, FAILURE_NONE },
        { 200, "{}", VERDICT_UNKNOWN, FAILURE_FAILING },
        { 500, "SYSTEM_ERROR SYSTEMERROR", VERDICT_UNKNOWN, FAILURE_FAILING },
        { 500, "BANK_ERROR BANKERROR", VERDICT_UNKNOWN, FAILURE_NONE },
        { 400, "ORDERPAID ORDER_PAID", VERDICT_UNKNOWN, FAILURE_NONE },
        { 403, "OUT_TRADE_NO_USED SOMETHING_NEW", VERDICT_UNKNOWN, FAILURE_NONE },
        { 400, "ORDER_CLOSED ORDERREVERSED", VERDICT_DECLINED, FAILURE_NONE },
        { 403,
          "NOT_ENOUGH TRADE_ERROR ACCOUNT_ERROR RULE_LIMIT AUTH_CODE_INVALID AUTH_CODE_ERROR "
          "AUTHCODEEXPIRE NOTSUPORTCARD",
          VERDICT_UNPAID, FAILURE_NONE },
        /* A rejection leaves the doubt of an earlier send standing. */
        { 400, "PARAM_ERROR INVALID_REQUEST", VERDICT_REJECTED, FAILURE_NONE },
        { 403, "NO_AUTH", VERDICT_NOT_EXECUTED, FAILURE_MISCONFIGURED },
        { 500, "OPENID_MISMATCH INVALID_TRANSACTIONID", VERDICT_REJECTED, FAILURE_NONE },
        { 400, "APPID_MCHID_NOT_MATCH MCH_NOT_EXISTS", VERDICT_NOT_EXECUTED,
          FAILURE_MISCONFIGURED },
        { 401, "SIGN_ERROR", VERDICT_NOT_EXECUTED, FAILURE_MISCONFIGURED },
        { 429, "FREQUENCY_LIMITED", VERDICT_NOT_EXECUTED, FAILURE_THROTTLING },
    };
    call_summary about = call_of(CALL_SEND, BARCODE).about;
    CHECK_ROWS(&about, rows);
    check_needs_signature(&about, PAID);
}

static void a_qr_code_or_a_mandate_is_only_accepted(void)
{
    call_summary about = call_of(CALL_SEND, QR_CODE).about;
    answer said = signed_answer_to(&about, 200, "{'code_url': 'weixin://wxpay/x?pr=1'}").said;
    assert_int_equal(said.verdict, VERDICT_ACCEPTED);
    assert_string_equal(said.link.text, "weixin://wxpay/x?pr=1");
    assert_int_equal(signed_answer_to(&about, 200, "{}").said.verdict, VERDICT_UNKNOWN);

    about = call_of(CALL_SEND, MANDATE).about;
    said = signed_answer_to(&about, 200, "{'out_trade_no': 'b', 'amount': {'total': 7}}").said;
    assert_int_equal(said.verdict, VERDICT_ACCEPTED);
    assert_string_equal(said.key.text, "b");
    assert_int_equal(said.amount.minor_units, 7);
}

static void each_answer_to_a_query_has_its_verdict(void)
{
    static const answer_row rows[] = {
        { 200, PAID, VERDICT_SUCCEEDED, FAILURE_NONE },
        { 200, PAID_WITH("REFUND", ""), VERDICT_SUCCEEDED, FAILURE_NONE },
        { 200, UNPAID("NOTPAY"), VERDICT_ACCEPTED, FAILURE_NONE },
        { 200, UNPAID("USERPAYING"), VERDICT_ACCEPTED, FAILURE_NONE },
        { 200, UNPAID("CLOSED"), VERDICT_DECLINED, FAILURE_NONE },
        { 200, UNPAID("REVOKED"), VERDICT_DECLINED, FAILURE_NONE },
        { 200, UNPAID("PAYERROR"), VERDICT_UNPAID, FAILURE_NONE },
        { 404, "ORDER_NOT_EXIST ORDERNOTEXIST", VERDICT_NOT_FOUND, FAILURE_NONE },
        { 200, UNPAID("SUCCESS"), VERDICT_UNKNOWN, FAILURE_FAILING },
        { 200, "{'trade_state': 'CLOSED'}", VERDICT_UNKNOWN, FAILURE_FAILING },
        { 200, PAID_WITH("SUCCESS", ", 'appid': 'wx02'"), VERDICT_UNKNOWN, FAILURE_FAILING },
        { 200, PAID_WITH("SUCCESS", ", 'mchid': '2'"), VERDICT_UNKNOWN, FAILURE_FAILING },
    };
    call_summary about = call_of(CALL_QUERY, BARCODE).about;
    CHECK_ROWS(&about, rows);
    assert_int_equal(signed_answer_to(&about, 200, PAID).said.amount.minor_units, 1000);
    assert_int_equal(about.gateway->policy.pinned.capabilities.settle_time.ms, 0);
    assert_true(signed_answer_to(&about, 200, UNPAID("USERPAYING")).said.close_refunds);

    about = call_of(CALL_QUERY, QR_CODE).about;
    assert_false(signed_answer_to(&about, 200, UNPAID("NOTPAY")).said.close_refunds);
    assert_int_equal(signed_answer_to(&about, 200, PAID).said.verdict, VERDICT_SUCCEEDED);
    assert_int_equal(signed_answer_to(&about, 200, UNPAID("NOTPAY")).said.verdict,
                     VERDICT_PREPARED);
}

static void a_close_declines_by_itself_only_after_an_outright_refusal(void)
{
    static const answer_row rows[] = {
        { 204, "", VERDICT_DECLINED, FAILURE_NONE },
        { 200, "{'out_trade_no': 'pay-01'}", VERDICT_DECLINED, FAILURE_NONE },
        { 200, "{'out_trade_no': 'other'}", VERDICT_ACCEPTED, FAILURE_NONE },
        { 202, "USERPAYING", VERDICT_ACCEPTED, FAILURE_NONE },
        { 400, "ORDERPAID ORDER_CLOSED", VERDICT_UNKNOWN, FAILURE_NONE },
        { 404, "ORDER_NOT_EXIST", VERDICT_NOT_FOUND, FAILURE_NONE },
    };
    call_summary about = call_of(CALL_CLOSE, BARCODE).about;
    assert_int_equal(signed_answer_to(&about, 204, "").said.verdict, VERDICT_ACCEPTED);
    about.refused_outright = true;
    CHECK_ROWS(&about, rows);
    assert_int_equal(answer_to(&about, message_with(204, "", NULL)).said.verdict, VERDICT_UNKNOWN);
}

#define REFUND_OF(charge, state)                                                      \
    "{'out_refund_no': 'ref-01', 'refund_id': '50', 'transaction_id': '" charge "', " \
    "'amount': {'total': 1000, 'refund': 400}, " state "}"
#define REFUND_IS(state) REFUND_OF("CHARGE_GATEWAY_ID", "'status': '" state "'")

static void each_answer_to_a_refund_has_its_verdict(void)
{
    static const answer_row either[] = {
        { 200, REFUND_IS("SUCCESS"), VERDICT_SUCCEEDED, FAILURE_NONE },
        { 200, REFUND_IS("PROCESSING"), VERDICT_ACCEPTED, FAILURE_NONE },
        { 200, REFUND_IS("CLOSED"), VERDICT_DECLINED, FAILURE_NONE },
        { 200, REFUND_IS("ABNORMAL"), VERDICT_ACCEPTED, FAILURE_NONE },
        { 200, REFUND_OF("another", "'status': 'SUCCESS'"), VERDICT_UNKNOWN, FAILURE_FAILING },
        { 500, "SYSTEM_ERROR", VERDICT_UNKNOWN, FAILURE_FAILING },
        { 429, "FREQUENCY_LIMITED", VERDICT_UNKNOWN, FAILURE_THROTTLING },
    };
    static const answer_row sends[] = {
        { 403, "NOT_ENOUGH", VERDICT_NOT_EXECUTED, FAILURE_NONE },
        { 403, "USER_ACCOUNT_ABNORMAL INVALID_REQUEST PARAM_ERROR RESOURCE_NOT_EXISTS",
          VERDICT_REJECTED, FAILURE_NONE },
    };
    call_summary about = call_of(CALL_SEND, REFUND).about;
    CHECK_ROWS(&about, either);
    CHECK_ROWS(&about, sends);
    assert_int_equal(signed_answer_to(&about, 200, either[0].body).said.amount.minor_units, 400);
    about.call = CALL_QUERY;
    CHECK_ROWS(&about, either);
    assert_int_equal(signed_answer_to(&about, 404, "{'code': 'RESOURCE_NOT_EXISTS'}").said.verdict,
                     VERDICT_NOT_FOUND);
}

static const char *sealed_with(const char *key, const char *plain)
{
    gcm_parameters given = { span_of(key), SPAN_LITERAL("0123456789ab"),
                             SPAN_LITERAL("transaction") };
    buffer sealed = { 0 };
    buffer encoded = { 0 };
    assert_true(aes_gcm_seal(&given, span_of(requoted(plain)), &sealed));
    base64_add(&encoded, buffer_span(&sealed));
    buffer_free(&sealed);
    return keep_text(&encoded);
}

static read_items notified_by(const char *signer, const char *event, const char *ciphertext)
{
    const gateway_settings *gateway = wallet_with("wechatpay", "");
    const char *body =
        formatted("{'event_type': '%s', 'resource': {'algorithm': 'AEAD_AES_256_GCM', 'nonce': "
                  "'0123456789ab', 'associated_data': 'transaction', 'ciphertext': '%s'}}",
                  event, ciphertext);
    return items_of(gateway, signed_message(gateway, signer, "1700000000", 0, body));
}

static read_items notified(const char *event, const char *plain)
{
    return notified_by("gateway", event, sealed_with(TEST_API_V3_KEY, plain));
}

static void the_cipher_agrees_with_a_known_vector(void)
{
    static const char vector[] = "4ouOXmHwun6DcXyMkSheRi/poaFj6lBaFL//ZF7LaxX08O3Oa3LtU0HfVto=";
    assert_string_equal(sealed_with(TEST_API_V3_KEY, "{'id':'evt_1','amount':1000}"), vector);
    assert_true(notified_by("gateway", "TRANSACTION.SUCCESS", vector).is_genuine);
    assert_false(
        notified_by("gateway", "TRANSACTION.SUCCESS", formatted("5%s", vector + 1)).is_genuine);
}

static void a_notification_counts_only_if_it_is_signed_sealed_and_ours(void)
{
    static const char event[] = "TRANSACTION.SUCCESS";
    read_items heard = notified(event, PAID);
    assert_int_equal(heard.items[0].verdict, VERDICT_SUCCEEDED);
    assert_int_equal(heard.items[0].kinds, KIND_BIT(KIND_CHARGE));
    assert_string_equal(heard.items[0].key.text, "pay-01");
    assert_false(notified_by("merchant", event, sealed_with(TEST_API_V3_KEY, PAID)).is_genuine);
    assert_false(
        notified_by("gateway", event, sealed_with("another key of just 32 bytes....", PAID))
            .is_genuine);
    assert_false(items_of(wallet_with("wechatpay", ""),
                          message_with(0, "{}", WORDS("Wechatpay-Signature: WECHATPAY/SIGNTEST/x")))
                     .is_genuine);
    read_items ignored[] = { notified(event, PAID_WITH("SUCCESS", ", 'appid': 'wx02'")),
                             notified("COUPON.USE", "{'coupon_id': '1'}") };
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        assert_true(ignored[i].is_genuine && ignored[i].count == 0);
    heard = notified("TRANSACTION.FAIL", UNPAID("PAYERROR"));
    assert_true(heard.items[0].verdict == VERDICT_UNKNOWN && heard.items[0].ask_now);
}

static void a_notification_of_a_refund_is_never_about_a_charge(void)
{
    answer said =
        notified("REFUND.SUCCESS", REFUND_OF("42", "'refund_status': 'SUCCESS'")).items[0];
    assert_int_equal(said.verdict, VERDICT_SUCCEEDED);
    assert_int_equal(said.kinds, KIND_BIT(KIND_REFUND));
    assert_string_equal(said.key.text, "ref-01");
    said = notified("REFUND.CLOSED", REFUND_OF("42", "'refund_status': 'CLOSED'")).items[0];
    assert_true(said.verdict == VERDICT_DECLINED && said.even_if_paid);
    said = notified("REFUND.ABNORMAL", REFUND_OF("42", "'refund_status': 'ABNORMAL'")).items[0];
    assert_int_equal(said.verdict, VERDICT_ACCEPTED);
    assert_string_equal(said.code.text, "ABNORMAL");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(each_call_makes_its_request),
        SYSTEM_TEST(a_request_is_signed_over_its_method_target_time_nonce_and_body),
        SYSTEM_TEST(a_job_that_wechat_pay_cannot_take_is_refused_at_submit),
        SYSTEM_TEST(a_mistake_in_the_settings_is_named),
        SYSTEM_TEST(each_answer_to_a_charge_has_its_verdict),
        SYSTEM_TEST(a_qr_code_or_a_mandate_is_only_accepted),
        SYSTEM_TEST(each_answer_to_a_query_has_its_verdict),
        SYSTEM_TEST(a_close_declines_by_itself_only_after_an_outright_refusal),
        SYSTEM_TEST(each_answer_to_a_refund_has_its_verdict),
        SYSTEM_TEST(the_cipher_agrees_with_a_known_vector),
        SYSTEM_TEST(a_notification_counts_only_if_it_is_signed_sealed_and_ours),
        SYSTEM_TEST(a_notification_of_a_refund_is_never_about_a_charge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
