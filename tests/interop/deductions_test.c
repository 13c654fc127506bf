/* Our messages of WeChat Pay's API v2 against wechatpay-axios-plugin's. `make interop` runs this.
 */
#include "tests/support/gateway_types.h"

static void wechatpay_axios_plugin_agrees_on_recurring_deduction(void)
{
    make_rsa_keys();
    const gateway_row *row = row_of("wechatpay");
    int port = free_port();
    int callback_port = free_port();
    sandbox mock = sandbox_start(formatted("--type wechatpay %s --api-key " TEST_API_V2_KEY
                                           " --decide-after 1h --callback-url "
                                           "http://127.0.0.1:%d/notify",
                                           row->flags, port));
    process *relay = process_start((launch){
        .words = WORDS("node", node_file("deductions.mjs"), formatted("%d", port), mock.url,
                       formatted("http://127.0.0.1:%d/callbacks/main", callback_port),
                       TEST_API_V2_KEY) });
    await_first_line(relay);
    CONFIGURE(.type = "wechatpay", .url = formatted("http://127.0.0.1:%d", port),
              .capabilities = row->settings,
              .gateway = "mandates = notice\n notice_wait = none\n sending_hours = '00:00-24:00'\n"
                         "api_v2_key = " TEST_API_V2_KEY,
              .more = formatted("callbacks { listen = '127.0.0.1:%d' }", callback_port));
    submit("order1", "'currency': 'CNY', 'data': {'description': '会员 <A&B>', 'attach': 'a=b', "
                     "'contract_id': 'notice1'}");
    submit("order2",
           "'currency': 'CNY', 'data': {'description': '会员', 'contract_id': 'notice2'}");
    serve();
    await_state("order1", "submitted");
    await_state("order2", "submitted");
    bursar("cancel order2");
    await_state("order2", "cancelled");
    sandbox_release(mock);
    await_state("order1", "succeeded");
    WAIT_UNTIL(sandbox_count(mock, "callbacks_delivered") == 1);
    audit(mock, 2);

    json_t *lines = stop(relay, SIGTERM)->lines;
    assert_int_equal(count_where(lines, "path", "/v3/papay/contracts/notice1/notify"), 1);
    assert_int_equal(count_where(lines, "description", "会员 <A&B>"), 1);
    assert_true(count_where(lines, "path", "/pay/closeorder") > 0);
    json_t *notifications = rows_where(lines, "path", "/notify");
    assert_string_equal(column_of(notifications, "tampered"), "401");
    assert_string_equal(column_of(notifications, "receipt"), "SUCCESS");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(wechatpay_axios_plugin_agrees_on_recurring_deduction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
