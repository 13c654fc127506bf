/* The adyen gateway type: its settings, requests, verdicts and webhooks. */
#include "base/crypto.h"
#include "tests/support/reply_tables.h"

#define HMAC_KEY "000102030405060708090a0b0c0d0e0f101112131415161718191A1B1C1D1E1F"
#define KEYED "type = adyen api_key = AQE1 merchant_account = Shop "
#define CARD "'customer': 'shopper-1', 'payment_method': 'M5N7'"
#define UNDOING(kind) \
    "{'id': 'r', 'kind': '" kind "', 'charge': 'a', 'amount': '4.00', 'currency': 'EUR'}"
#define HEADERS "X-API-Key: AQE1\nContent-Type: application/json\nIdempotency-Key: "

static const gateway_settings *adyen(void)
{
    return gateway_with(KEYED "callback_secret = " HMAC_KEY);
}

static const char *charge_of(const char *amount, const char *code, const char *data)
{
    return formatted("{'id': 'a', 'amount': '%s', 'currency': '%s', 'data': {%s}}", amount, code,
                     data);
}

static built_call payment(void)
{
    return call_for(adyen(), CALL_SEND, charge_of("10.00", "EUR", CARD), NULL);
}

static built_call refund(void)
{
    return call_for(adyen(), CALL_SEND, UNDOING("refund"), charge_of("10.00", "EUR", CARD));
}

static void it_knows_its_capabilities_and_whose_account_it_is(void)
{
    pinned_settings known = adyen()->policy.pinned;
    assert_int_equal(known.capabilities.idempotency_window.ms, DAYS(7).ms);
    assert_false(known.capabilities.query);
    assert_int_equal(
        known.account,
        gateway_with("type = adyen api_key = AQE2 merchant_account = Shop")->policy.pinned.account);
    assert_int_not_equal(known.account,
                         gateway_with("type = adyen api_key = AQE1 merchant_account = Other")
                             ->policy.pinned.account);
    assert_contains(gateway_refusal("type = adyen api_key = AQE1"), "merchant_account");
    assert_contains(gateway_refusal("type = adyen merchant_account = Shop"), "api_key");
    assert_contains(gateway_refusal(KEYED "callback_secret = whsec_abc"), "hexadecimal");
    assert_contains(gateway_refusal(KEYED "callback_secret = 00ff"), "hexadecimal");
}

static void each_kind_makes_its_request(void)
{
    assert_string_equal(
        payment().text,
        requoted("POST /payments\n" HEADERS "a\n{'merchantAccount':'Shop','reference':'a',"
                 "'amount':{'value':1000,'currency':'EUR'},'paymentMethod':{'type':'scheme',"
                 "'storedPaymentMethodId':'M5N7'},'shopperReference':'shopper-1',"
                 "'shopperInteraction':'ContAuth','returnUrl':'https://example.com/',"
                 "'recurringProcessingModel':'UnscheduledCardOnFile'}"));
    assert_string_equal(refund().text, requoted("POST /payments/CHARGE_GATEWAY_ID/refunds\n" HEADERS
                                                "r\n{'merchantAccount':'Shop','reference':'r',"
                                                "'amount':{'value':400,'currency':'EUR'}}"));
    test_job *on = test_job_refund(OFFERS_KEYS, STATE_SUCCEEDED);
    test_job_lease(on);
    on->job.request.kind = KIND_VOID;
    assert_string_equal(leased_call(adyen(), on).text,
                        requoted("POST /payments/g0/reversals\n" HEADERS
                                 "a\n{'merchantAccount':'Shop','reference':'a'}"));
}

static void an_id_that_is_long_or_has_a_colon_is_not_the_key(void)
{
    const char *const ids[] = { "order:1", formatted("%065d", 1) };
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        const char *charge = formatted(
            "{'id': '%s', 'amount': '1.00', 'currency': 'EUR', 'data': {" CARD "}}", ids[i]);
        assert_contains(call_for(adyen(), CALL_SEND, charge, NULL).text, "Idempotency-Key: bk");
    }
}

static void amounts_are_in_adyens_own_units_both_ways(void)
{
    static const char *const rows[][3] = {
        { "5", "JPY", "5" },      { "5", "UGX", "5" },        { "5", "CLP", "500" },
        { "5", "ISK", "500" },    { "5.00", "CVE", "5" },     { "5.00", "IDR", "5" },
        { "5.25", "MGA", "525" }, { "5.251", "KWD", "5251" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        built_call call =
            call_for(adyen(), CALL_SEND, charge_of(rows[i][0], rows[i][1], CARD), NULL);
        const char *amount =
            formatted("'amount':{'value':%s,'currency':'%s'}", rows[i][2], rows[i][1]);
        assert_contains(call.text, requoted(amount));
        const char *body = requoted(formatted("{'resultCode':'Received',%s}", amount));
        assert_true(money_equals(answer_to(&call.about, message_with(200, body, NULL)).said.amount,
                                 call.about.amount));
    }
}

static void what_adyen_cannot_take_is_refused_at_submit(void)
{
    static const char *const rows[][4] = {
        { "5.50", "IDR", CARD, "cannot take 5.50" },
        { "5", "BIF", CARD, "how the gateway counts BIF" },
        { "5", "EUR", "'payment_method': 'M5N7'", "data.customer is missing" },
        { "5", "EUR", "'customer': 'abc'", "data.payment_method is missing" },
        { "5", "EUR", "'customer': 'ab', 'payment_method': 'M5N7'", "at least 3" },
        { "5", "EUR", CARD ", 'recurring_model': 'Monthly'", "data.recurring_model must be" },
    };
    const gateway_settings *gateway = adyen();
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_contains(
            refusal_at_submit(gateway, charge_of(rows[i][0], rows[i][1], rows[i][2]), NULL),
            rows[i][3]);
    assert_contains(refusal_at_submit(gateway, "{'id': 'a', 'kind': 'call'}", NULL),
                    "no job of kind call");
    assert_string_equal(
        refusal_at_submit(gateway,
                          charge_of("5", "EUR", CARD ", 'recurring_model': 'Subscription'"), NULL),
        "");
}

#define RESULT(code) "{'pspReference':'P1','resultCode':'" code "'}"
#define ERROR(code) "{'errorCode':'" code "','pspReference':'P1'}"

static void each_answer_to_a_payment_has_its_verdict(void)
{
    static const reply_row rows[] = {
        { 200, RESULT("Authorised"), "succeeded", FAILURE_NONE },
        { 200, RESULT("Refused','refusalReason':'Expired Card"), "declined Expired Card",
          FAILURE_NONE },
        { 200, RESULT("Error"), "declined Error", FAILURE_NONE },
        { 200, RESULT("Cancelled"), "declined Cancelled", FAILURE_NONE },
        { 200, RESULT("Pending"), "accepted Pending", FAILURE_NONE },
        { 200, RESULT("Received"), "accepted Received", FAILURE_NONE },
        { 200, "{'resultCode':'RedirectShopper'}", "accepted RedirectShopper", FAILURE_NONE },
        { 200, RESULT("IdentifyShopper"), "accepted IdentifyShopper", FAILURE_NONE },
        { 200, RESULT("ChallengeShopper"), "accepted ChallengeShopper", FAILURE_NONE },
        { 200, RESULT("PresentToShopper"), "accepted PresentToShopper", FAILURE_NONE },
        { 200, RESULT("PartiallyAuthorised"), "unknown PartiallyAuthorised", FAILURE_NONE },
        { 200, RESULT("AuthenticationFinished"), "unknown AuthenticationFinished", FAILURE_NONE },
        { 200, RESULT("AuthenticationNotRequired"), "unknown AuthenticationNotRequired",
          FAILURE_NONE },
        { 200, RESULT("Success"), "unknown Success", FAILURE_NONE },
        { 200, "{'resultCode':'Authorised'}", "unknown", FAILURE_NONE },
        { 200, "{'pspReference':'P1','resultCode':'Authorised','amount':10}", "unknown",
          FAILURE_NONE },
        { 200, "<html>", "unknown", FAILURE_FAILING },
        { 409, ERROR("704"), "unknown 704", FAILURE_NONE },
        { 422, ERROR("704"), "unknown 704", FAILURE_NONE },
        { 400, ERROR("702"), "rejected 702", FAILURE_NONE },
        { 422, ERROR("800"), "rejected 800", FAILURE_NONE },
        { 400, "<html>", "unknown", FAILURE_FAILING },
        { 401, ERROR("000"), "not_executed 000", FAILURE_MISCONFIGURED },
        { 403, ERROR("901"), "not_executed 901", FAILURE_MISCONFIGURED },
        { 429, "", "not_executed", FAILURE_THROTTLING },
        { 500, ERROR("903"), "unknown 903 +poisoned", FAILURE_FAILING },
        { 503, ERROR("703"), "unknown 703 +poisoned", FAILURE_FAILING },
        { 502, "<html>", "unknown", FAILURE_FAILING },
        { 504, RESULT("Authorised"), "unknown", FAILURE_FAILING },
    };
    static const reply_row transient[] = {
        { 503, ERROR("703"), "not_executed 703", FAILURE_FAILING },
        { 500, ERROR("903"), "unknown 903", FAILURE_FAILING },
        { 422, ERROR("704"), "unknown 704", FAILURE_NONE },
        { 422, ERROR("800"), "unknown 800", FAILURE_FAILING },
    };
    CHECK_REPLIES(payment().about, NULL, rows);
    CHECK_REPLIES(payment().about, "transient-error: false", rows);
    CHECK_REPLIES(payment().about, "Transient-Error: true", transient);
}

#define MODIFIED(payment, status)                                                                \
    "{'pspReference':'P2','paymentPspReference':'" payment "','reference':'r','status':'" status \
    "'}"

static void received_does_not_mean_refunded(void)
{
    static const reply_row rows[] = {
        { 201, MODIFIED("CHARGE_GATEWAY_ID", "received"), "accepted", FAILURE_NONE },
        { 201, MODIFIED("P9", "received"), "unknown", FAILURE_FAILING },
        { 201, MODIFIED("CHARGE_GATEWAY_ID", "done"), "unknown done", FAILURE_NONE },
        { 200, RESULT("Authorised"), "unknown", FAILURE_NONE },
        { 422, ERROR("167"), "rejected 167", FAILURE_NONE },
    };
    CHECK_REPLIES(refund().about, NULL, rows);
}

typedef struct {
    const char *event;
    const char *success;
    const char *original;
    const char *merchant;
    const char *reference;
    const char *signature; /* NULL for the right one */
} item;

static const char *text_of(item it)
{
    buffer key = { 0 };
    assert_true(hex_read(SPAN_LITERAL(HMAC_KEY), &key));
    sha256_sum sum =
        hmac_sha256(buffer_span(&key),
                    span_of(formatted("PSP0000000000001:%s:%s:%s:1000:EUR:%s:%s", it.original,
                                      it.merchant, it.reference, it.event, it.success)));
    buffer_cut(&key, 0);
    base64_add(&key, sum_span(&sum));
    const char *right = keep_text(&key);
    return formatted("{'NotificationRequestItem':{'pspReference':'PSP0000000000001',"
                     "'originalReference':'%s','merchantAccountCode':'%s','merchantReference':'%s',"
                     "'amount':{'value':1000,'currency':'EUR'},'eventCode':'%s','success':'%s',"
                     "'reason':'unsigned','additionalData':{'hmacSignature':'%s'}}}",
                     it.original, it.merchant, it.reference, it.event, it.success,
                     it.signature != NULL ? it.signature : right);
}

#define ITEM(...) text_of((item){ __VA_ARGS__ })

static read_items posted(const gateway_settings *gateway, const char *items)
{
    const char *body = requoted(formatted("{'live':'false','notificationItems':[%s]}", items));
    return items_of(gateway, message_with(0, body, NULL));
}

#define KNOWN_SUM "W14Rg1xbIhtwyoATEA4lNXf2R2iZIcJ6dtCqHcRwUSo="

static void a_webhook_is_genuine_only_if_every_item_is(void)
{
    const char *good = ITEM("AUTHORISATION", "true", "", "Shop", "order:1", KNOWN_SUM);
    const char *bad = ITEM("AUTHORISATION", "true", "", "Shop", "a", KNOWN_SUM);
    const char *ours = ITEM("AUTHORISATION", "true", "", "Shop", "a", NULL);
    assert_true(posted(adyen(), good).is_genuine);
    assert_int_equal(posted(adyen(), formatted("%s,%s", ours, ours)).count, 2);
    read_items mixed = posted(adyen(), formatted("%s,%s", ours, bad));
    assert_false(mixed.is_genuine);
    assert_int_equal(mixed.count, 0);
    assert_false(posted(adyen(), ITEM("AUTHORISATION", "true", "", "Shop", "a", "")).is_genuine);
    assert_false(posted(adyen(), "").is_genuine);
    assert_false(posted(gateway_with(KEYED), ours).is_genuine);
    assert_lacks(kept_of(adyen(), requoted(good)), KNOWN_SUM);
}

static void an_item_that_is_not_plainly_ours_is_passed_over(void)
{
    const char *const items[] = {
        ITEM("AUTHORISATION", "true", "", "Other", "a", NULL),
        /* Signed for the reference "Shop:a" of the merchant "Other". */
        ITEM("AUTHORISATION", "true", ":Other", "Shop", "a", NULL),
    };
    for (size_t i = 0; i < COUNT_OF(items); i++) {
        read_items read = posted(adyen(), items[i]);
        assert_true(read.is_genuine);
        assert_int_equal(read.count, 0);
    }
}

static answer heard(const char *event, const char *success, const char *reading, kind_set kinds)
{
    read_items read = posted(adyen(), ITEM(event, success, "P0", "Shop", "a", NULL));
    assert_int_equal(read.count, 1);
    assert_string_equal(reading_of(read.items[0]), reading);
    assert_int_equal(read.items[0].kinds, kinds);
    return read.items[0];
}

static void each_event_has_its_verdict_for_its_kind_of_job(void)
{
    const kind_set charges = KIND_BIT(KIND_CHARGE);
    const kind_set refunds = KIND_BIT(KIND_REFUND);
    const kind_set voids = KIND_BIT(KIND_VOID);
    answer paid = heard("AUTHORISATION", "true", "succeeded", charges);
    assert_string_equal(paid.key.text, "a");
    assert_string_equal(paid.id.text, "PSP0000000000001");
    assert_int_equal(paid.amount.minor_units, 1000);
    answer refused = heard("AUTHORISATION", "false", "declined Refused", charges);
    assert_true(refused.if_accepted && !refused.even_if_paid);
    heard("REFUND", "true", "succeeded", refunds);
    assert_false(heard("REFUND", "false", "declined Refused", refunds).even_if_paid);
    heard("CANCEL_OR_REFUND", "true", "succeeded", voids);
    heard("CANCEL_OR_REFUND", "false", "declined Refused", voids);
    assert_true(heard("REFUNDED_REVERSED", "true", "declined REFUNDED_REVERSED", refunds | voids)
                    .even_if_paid);
    assert_int_equal(
        heard("REFUND_FAILED", "true", "declined REFUND_FAILED", refunds | voids).concern,
        CONCERN_FAILED_FOR_NOW);
    assert_true(heard("REPORT_AVAILABLE", "true", "unknown", charges).may_be_anothers);
    /* A person may type any reference for a refund. */
    answer typed =
        posted(adyen(), ITEM("REFUND", "true", "P0", "Shop", "why: broken", NULL)).items[0];
    assert_string_equal(typed.charge_id.text, "P0");
    for (const char *const *event = WORDS("EXPIRE", "CANCELLATION", "TECHNICAL_CANCEL");
         *event != NULL; event++) {
        answer undone = heard(*event, "true", "reversed", charges);
        assert_string_equal(undone.id.text, "P0");
        assert_true(undone.key_is_a_hint && undone.key.text[0] != '\0');
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(it_knows_its_capabilities_and_whose_account_it_is),
        SYSTEM_TEST(each_kind_makes_its_request),
        SYSTEM_TEST(an_id_that_is_long_or_has_a_colon_is_not_the_key),
        SYSTEM_TEST(amounts_are_in_adyens_own_units_both_ways),
        SYSTEM_TEST(what_adyen_cannot_take_is_refused_at_submit),
        SYSTEM_TEST(each_answer_to_a_payment_has_its_verdict),
        SYSTEM_TEST(received_does_not_mean_refunded),
        SYSTEM_TEST(a_webhook_is_genuine_only_if_every_item_is),
        SYSTEM_TEST(an_item_that_is_not_plainly_ours_is_passed_over),
        SYSTEM_TEST(each_event_has_its_verdict_for_its_kind_of_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
