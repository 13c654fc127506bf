/* Our signatures and notifications against alipay-sdk's and wechatpay-axios-plugin's, which relay
 * between bursar and the sandbox. `make interop` runs this. */
#include "tests/support/payouts.h"

static process *start_relay(const char *type, int port, sandbox mock, int callback_port)
{
    process *relay = process_start((launch){
        .words = WORDS("node", node_file("wallets.mjs"), type, formatted("%d", port), mock.url,
                       formatted("http://127.0.0.1:%d/callbacks/main", callback_port)) });
    await_first_line(relay);
    return relay;
}

typedef struct {
    sandbox mock;
    process *relay;
} relayed;

/* The gateway accepts the job "order1", and does not decide it. */
static relayed submit_through_relay(const gateway_row *row, const char *settings)
{
    const char *type = row->type;
    int port = free_port();
    int callback_port = free_port();
    sandbox mock = sandbox_start(
        formatted("--type %s %s --decide-after 1h --callback-url http://127.0.0.1:%d/notify", type,
                  row->flags, port));
    process *relay = start_relay(type, port, mock, callback_port);
    CONFIGURE(.type = type, .url = formatted("http://127.0.0.1:%d", port),
              .capabilities = row->settings, .gateway = settings,
              .more = formatted("callbacks { listen = '127.0.0.1:%d' }", callback_port));
    sandbox_script(mock, "order1", "'sandbox': 'accept'");
    submit("order1", row->members);
    serve();
    return (relayed){ mock, relay };
}

/* Returns once the order "order1" waits for its customer. */
static relayed place_order(const char *type, const char *settings)
{
    relayed run = submit_through_relay(row_of(type), settings);
    WAIT_UNTIL(is_at(shown("order1"), "code", "WAIT_BUYER_PAY") ||
               !is_at(shown("order1"), "code_url", "null"));
    return run;
}

/* Returns the notifications. */
static json_t *check_requests(process *relay)
{
    json_t *lines = stop(relay, SIGTERM)->lines;
    json_t *requests = rows_where(lines, "relayed", "request");
    assert_true(json_array_size(requests) >= 3);
    assert_int_equal(count_where(requests, "signed", "true"), json_array_size(requests));
    assert_int_equal(count_where(requests, "tampered", "true"), 0);
    return rows_where(lines, "relayed", "notification");
}

/* With an hour between queries, the customer's payment can come only by notification. */
static void relay_a_charge_and_a_refund(const char *type)
{
    make_rsa_keys();
    relayed run = place_order(type, "backoff_min = '1h'\n backoff_max = '1h'");
    sandbox_move(run.mock, "order1", "succeeded");
    await_state("order1", "succeeded");
    assert_exit(bursar("refund order1 --id refund1 --amount 4.00"), 0);
    await_state("refund1", "succeeded");
    WAIT_UNTIL(sandbox_count(run.mock, "callbacks_delivered") == 2);
    audit(run.mock, 2);
    json_t *notifications = check_requests(run.relay);
    assert_string_equal(column_of(notifications, "status"), "200 200");
    assert_string_equal(column_of(notifications, "tampered"), "401 401");
}

static void relay_queries_and_a_close(const char *type, const char *settings)
{
    relayed run = place_order(type, settings);
    assert_exit(bursar("cancel order1"), 3);
    await_state("order1", "cancelled");
    /* One is the spot check, before the order. */
    assert_true(sandbox_count(run.mock, "queries") > 1);
    assert_string_equal(column_of(sandbox_rows(run.mock, "books"), "status"), "failed");
    check_requests(run.relay);
}

static void alipay_sdk_agrees_in_both_directions(void)
{
    relay_a_charge_and_a_refund("alipay");
}

static void certify(const char *key, const char *name)
{
    assert_exit(process_start((launch){
                    .words = split_words(formatted(
                        "openssl req -x509 -key %s.key -out %s.crt -subj '/C=CN/O=Ant Test/CN=%s'",
                        key, name, name)) }),
                0);
}

static void alipay_sdk_gives_certificates_the_same_names(void)
{
    make_rsa_keys();
    certify("merchant", "merchant");
    certify("gateway", "gateway");
    assert_exit(process_start((launch){
                    .words = split_words(
                        "openssl genpkey -algorithm EC -pkeyopt group:P-256 -out curve.key") }),
                0);
    certify("curve", "curve");
    write_file("roots.crt", formatted("%s%s%s", read_file("curve.crt"), read_file("gateway.crt"),
                                      read_file("merchant.crt")));
    relay_queries_and_a_close(
        "alipay", "app_certificate_file = merchant.crt\n root_certificate_file = roots.crt");
}

static void wechatpay_axios_plugin_agrees_in_both_directions(void)
{
    relay_a_charge_and_a_refund("wechatpay");
}

static void wechatpay_axios_plugin_agrees_on_a_query_and_an_empty_answer(void)
{
    make_rsa_keys();
    relay_queries_and_a_close("wechatpay", "");
}

static void relay_a_payout(const char *type)
{
    make_rsa_keys();
    relayed run = submit_through_relay(payout_row_of(type), "");
    await_state("order1", "submitted");
    WAIT_UNTIL(sandbox_count(run.mock, "queries") > 1);
    sandbox_move(run.mock, "order1", "succeeded");
    await_state("order1", "succeeded");
    WAIT_UNTIL(sandbox_count(run.mock, "callbacks_delivered") == 1);
    audit(run.mock, 1);
    json_t *notifications = check_requests(run.relay);
    assert_string_equal(column_of(notifications, "status"), "200");
    assert_string_equal(column_of(notifications, "tampered"), "401");
}

static void alipay_sdk_agrees_on_a_payout(void)
{
    relay_a_payout("alipay");
}

static void wechatpay_axios_plugin_agrees_on_a_payout(void)
{
    relay_a_payout("wechatpay");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(alipay_sdk_agrees_in_both_directions),
        SYSTEM_TEST(alipay_sdk_gives_certificates_the_same_names),
        SYSTEM_TEST(wechatpay_axios_plugin_agrees_in_both_directions),
        SYSTEM_TEST(wechatpay_axios_plugin_agrees_on_a_query_and_an_empty_answer),
        SYSTEM_TEST(alipay_sdk_agrees_on_a_payout),
        SYSTEM_TEST(wechatpay_axios_plugin_agrees_on_a_payout),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
