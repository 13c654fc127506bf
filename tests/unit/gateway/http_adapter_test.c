/* The http gateway type: its requests, its verdicts, and what is kept of its answers. */
#include <string.h>

#include "gateway/http/settings.h"
#include "tests/support/adapters.h"

#define KEYED "query = true api_key = 'sk/live+1=' callback_secret = '" TEST_SECRET "'"

static const char *request_for(const char *lines, const test_job *on)
{
    return leased_call(gateway_with(lines), on).text;
}

static void each_call_makes_the_request_of_the_protocol(void)
{
    test_job *charge = test_job_new(OFFERS_ALL);
    charge->job.request.data = SPAN_LITERAL("{\"card\":7}");
    test_job_lease(charge);
    assert_string_equal(
        request_for(KEYED, charge),
        requoted("POST /charges\nAuthorization: Bearer sk/live+1=\nContent-Type: application/json\n"
                 "Idempotency-Key: a\n{'key':'a','reference':'a','amount_minor':1000,"
                 "'currency':'USD','data':{'card':7}}"));
    test_job_answer(charge, answer_of(VERDICT_UNKNOWN));
    test_job_lease(charge);
    assert_string_equal(request_for("query = true", charge),
                        "GET /charges/a\nCache-Control: no-cache\n");

    test_job *refund = test_job_refund(OFFERS_ALL, STATE_SUCCEEDED);
    test_job_lease(refund);
    assert_contains(request_for("query = true", refund), "POST /refunds\n");
    assert_contains(request_for("query = true", refund),
                    requoted("'amount_minor':400,'currency':'USD','charge':'g0'"));
    refund->job.request.kind = KIND_CALL;
    assert_contains(request_for("query = true", refund), "POST /calls\n");
    assert_contains(request_for("query = true", refund),
                    requoted("{'key':'a','reference':'a','data':{}}"));
}

static void an_odd_id_reaches_neither_a_path_nor_a_header(void)
{
    test_job *on = test_job_new(OFFERS_ALL);
    on->job.request.id = (job_id){ "../x?\"y" };
    test_job_lease(on);
    const char *key = formatted("%s", job_key(&on->job));
    assert_contains(request_for("query = true", on), formatted("Idempotency-Key: %s\n", key));
    assert_contains(request_for("query = true", on), "\"reference\":\"../x?\\\"y\"");
    test_job_answer(on, answer_of(VERDICT_UNKNOWN));
    test_job_lease(on);
    assert_contains(request_for("query = true", on), formatted("GET /charges/%s\n", key));
    assert_lacks(key, ".");
}

static failure_class read_reply(call_kind call, uint32_t status, const char *body, answer *said)
{
    call_summary about = { .gateway = gateway_with(KEYED), .call = call };
    read_answer read = answer_to(&about, message_with(status, requoted(body), NULL));
    *said = read.said;
    return read.cause;
}

#define PAID "{'id':'g1','status':'succeeded'}"
#define DECLINED "{'status':'failed'}"
#define ABSENT "{'status':'not_found'}"

static void each_reply_has_the_verdict_of_the_protocol(void)
{
    static const struct {
        uint32_t status;
        const char *body;
        verdict to_send;
        verdict to_query;
    } rows[] = {
        { 200, PAID, VERDICT_SUCCEEDED, VERDICT_SUCCEEDED },
        { 201, PAID, VERDICT_SUCCEEDED, VERDICT_SUCCEEDED },
        { 200, DECLINED, VERDICT_DECLINED, VERDICT_DECLINED },
        { 202, "{'status':'processing'}", VERDICT_ACCEPTED, VERDICT_ACCEPTED },
        { 200, "{'status':'reversed'}", VERDICT_REVERSED, VERDICT_REVERSED },
        { 402, DECLINED, VERDICT_DECLINED, VERDICT_DECLINED },
        { 400, "", VERDICT_REJECTED, VERDICT_UNKNOWN },
        { 422, DECLINED, VERDICT_REJECTED, VERDICT_UNKNOWN },
        { 429, "slow down", VERDICT_NOT_EXECUTED, VERDICT_UNKNOWN },
        { 401, "", VERDICT_NOT_EXECUTED, VERDICT_UNKNOWN },
        { 403, ABSENT, VERDICT_NOT_EXECUTED, VERDICT_UNKNOWN },
        { 405, "", VERDICT_NOT_EXECUTED, VERDICT_UNKNOWN },
        { 404, ABSENT, VERDICT_NOT_EXECUTED, VERDICT_NOT_FOUND },
        { 404, "<h1>Not Found</h1>", VERDICT_NOT_EXECUTED, VERDICT_UNKNOWN },
        { 404, "{'status':'not_found','key':{}}", VERDICT_NOT_EXECUTED, VERDICT_UNKNOWN },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        answer sent;
        answer asked;
        read_reply(CALL_SEND, rows[i].status, rows[i].body, &sent);
        read_reply(CALL_QUERY, rows[i].status, rows[i].body, &asked);
        if (sent.verdict != rows[i].to_send || asked.verdict != rows[i].to_query)
            give_up("%u %s: %s, %s", rows[i].status, rows[i].body, verdict_name(sent.verdict),
                    verdict_name(asked.verdict));
    }
}

static void anything_else_is_unknown(void)
{
    const struct {
        uint32_t status;
        const char *body;
    } rows[] = {
        { 302, PAID },
        { 409, DECLINED },
        { 408, "" },
        { 500, DECLINED },
        { 503, PAID },
        { 502, ABSENT },
        { 402, "" },
        { 402, PAID },
        { 400, PAID },
        { 404, PAID },
        { 429, "{'status':'processing'}" },
        { 200, ABSENT },
        { 204, "" },
        { 200, "OK" },
        { 200, "null" },
        { 200, "[" PAID "]" },
        { 200, PAID PAID },
        { 200, "{'id':'g1','status':'succeeded'" },
        { 200, "{'id':'g1','status':'SUCCEEDED'}" },
        { 200, "{'id':'g1','status':true}" },
        { 200, "{'id':'g1','status':'succeeded','status':'failed'}" },
        { 200, "{'status':'succeeded'}" },
        { 200, "{'id':'','status':'succeeded'}" },
        { 200, "{'id':1.5,'status':'succeeded'}" },
        { 200, "{'id':'g\\n1','status':'succeeded'}" },
        { 200, formatted("{'id':'%0256d','status':'succeeded'}", 0) },
        { 200, "{'id':'g1','status':'succeeded','amount_minor':'999'}" },
        { 200, "{'id':'g1','status':'succeeded','amount_minor':9.99}" },
        { 200, "{'id':'g1','status':'succeeded','currency':'USDT'}" },
        { 200, "{'id':'g1','status':'succeeded','currency':8400}" },
        { 402, "{'status':'failed','key':['b']}" },
    };
    for (size_t i = 0; i < 2 * COUNT_OF(rows); i++) {
        answer said;
        failure_class cause = read_reply(i % 2 == 0 ? CALL_SEND : CALL_QUERY, rows[i / 2].status,
                                         rows[i / 2].body, &said);
        uint32_t status = rows[i / 2].status;
        bool names_the_payment =
            (status == 200 || status == 400 || status == 402) && said.id.text[0] != '\0';
        if (said.verdict != VERDICT_UNKNOWN || (cause == FAILURE_NONE) != names_the_payment)
            give_up("%u %s: %s", rows[i / 2].status, rows[i / 2].body, verdict_name(said.verdict));
    }
}

static void only_what_concerns_every_job_counts_against_the_gateway(void)
{
    answer said;
    assert_int_equal(read_reply(CALL_SEND, 402, DECLINED, &said), FAILURE_NONE);
    assert_int_equal(read_reply(CALL_SEND, 422, "", &said), FAILURE_NONE);
    assert_int_equal(read_reply(CALL_QUERY, 404, ABSENT, &said), FAILURE_NONE);
    assert_int_equal(read_reply(CALL_SEND, 404, ABSENT, &said), FAILURE_MISCONFIGURED);
    assert_int_equal(read_reply(CALL_QUERY, 401, "", &said), FAILURE_MISCONFIGURED);
    assert_int_equal(read_reply(CALL_SEND, 429, "", &said), FAILURE_THROTTLING);
    assert_int_equal(read_reply(CALL_SEND, 503, "", &said), FAILURE_FAILING);
}

static void what_an_answer_repeats_is_handed_on(void)
{
    answer said;
    read_reply(CALL_SEND, 200,
               "{'id':9007199254740993,'status':'failed','code':51,'key':'b','amount_minor':0,"
               "'currency':'eur'}",
               &said);
    assert_int_equal(said.verdict, VERDICT_DECLINED);
    assert_string_equal(said.id.text, "9007199254740993");
    assert_string_equal(said.code.text, "51");
    assert_string_equal(said.key.text, "b");
    assert_true(said.has_amount && money_equals(said.amount, (money){ 0, { "EUR" } }));

    read_reply(CALL_SEND, 402, formatted("{'status':'failed','code':'%0100d'}", 0), &said);
    assert_int_equal(said.verdict, VERDICT_DECLINED);
    assert_false(said.has_amount);
}

static void a_credential_that_is_repeated_is_never_kept(void)
{
    static const char *const rows[][2] = {
        { "bad key sk/live+1=, sk/live+1=!", "bad key [secret], [secret]!" },
        { "\"sk\\/live\\u002B1\\u003d\"", "\"[secret]\"" },
        { "?key=sk%2Flive%2b1%3D&a", "?key=[secret]&a" },
        { "sksk/live+1=", "sk[secret]" },
        { "sk\\ 100%\x1b\xff", "sk\\ 100% ?" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_string_equal(kept_of(gateway_with(KEYED), rows[i][0]), rows[i][1]);
    assert_string_equal(kept_of(gateway_with("api_key = 'a%25\\\\\\\\b'"), "<a%25\\\\b>"),
                        "<[secret]>");

    answer said;
    read_reply(CALL_SEND, 401, "{'code':'bad sk/live+1='}", &said);
    assert_string_equal(said.code.text, "bad [secret]");
}

static void a_kilobyte_is_kept_and_the_cut_leaves_no_part_of_a_credential(void)
{
    for (int before = 1000; before < 1030; before++) {
        const char *kept =
            kept_of(gateway_with(KEYED), formatted("%0*dsk/live+1=%0100d", before, 0, 0));
        assert_in_range(strlen(kept), 1016, 1024);
        assert_int_equal(strspn(kept, "0"), before < 1024 ? before : 1024);
        assert_true(strchr(kept, 's') == NULL || contains(kept, "[secret]"));
    }
    assert_int_equal(strlen(kept_of(gateway_with(""), formatted("%05000d", 0))), 1024);
}

static bool read_callback(const char *signed_body, const char *body, answer *said)
{
    const gateway_settings *gateway = gateway_with(KEYED);
    webhook_message message = { .id = span_of("msg_1"),
                                .timestamp = span_of("1700000000"),
                                .body = span_of(requoted(signed_body)) };
    const char *signature =
        formatted("webhook-signature: %s",
                  webhook_sign(&HTTP_SETTINGS(gateway)->callback_secret, &message).text);
    read_items read = items_of(
        gateway,
        message_with(0, requoted(body),
                     WORDS("webhook-id: msg_1", "webhook-timestamp: 1700000000", signature)));
    *said = read.items[0];
    return read.is_genuine;
}

static void a_callback_counts_only_if_it_is_signed(void)
{
    static const char paid[] = "{'key':'a','id':'g1','status':'succeeded'}";
    answer said;
    assert_true(read_callback(paid, paid, &said));
    assert_int_equal(said.verdict, VERDICT_SUCCEEDED);
    assert_string_equal(said.key.text, "a");
    assert_false(read_callback(DECLINED, paid, &said));
    assert_int_equal(said.verdict, VERDICT_UNKNOWN);
    assert_true(read_callback(ABSENT, ABSENT, &said));
    assert_int_equal(said.verdict, VERDICT_UNKNOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(each_call_makes_the_request_of_the_protocol),
        SYSTEM_TEST(an_odd_id_reaches_neither_a_path_nor_a_header),
        SYSTEM_TEST(each_reply_has_the_verdict_of_the_protocol),
        SYSTEM_TEST(anything_else_is_unknown),
        SYSTEM_TEST(only_what_concerns_every_job_counts_against_the_gateway),
        SYSTEM_TEST(what_an_answer_repeats_is_handed_on),
        SYSTEM_TEST(a_credential_that_is_repeated_is_never_kept),
        SYSTEM_TEST(a_kilobyte_is_kept_and_the_cut_leaves_no_part_of_a_credential),
        SYSTEM_TEST(a_callback_counts_only_if_it_is_signed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
