/* The requests of the paypal type, against PayPal's own packages. */
#include "tests/support/payouts.h"

static process *judged(json_t *requests)
{
    write_file("requests.json", dumped(requests));
    return finish(process_start(
        (launch){ .words = WORDS("node", node_file("paypal.mjs"), "requests.json") }));
}

static void run(const char *id, const char *members)
{
    submit(id, members);
    assert_exit(bursar("run"), 0);
}

static void orders_and_refunds_fit_the_models_of_the_server_sdk(void)
{
    sandbox mock = stand_up(row_without_callbacks("paypal"), "--record",
                            "wait_for_customer = 1d return_url = 'https://shop.example/back'");
    run("a", "'data': {'payment_method': 'v1', 'description': 'Zoë & co', 'soft_descriptor': 'Z'}");
    run("b",
        "'data': {'payment_method': 'v2', 'method_type': 'card', 'payment_type': 'RECURRING'}");
    run("r", "'kind': 'refund', 'charge': 'a'");
    json_t *requests = sandbox_rows(mock, "requests");
    assert_string_equal(column_of(assert_exit(judged(requests), 0)->lines, "model"),
                        "orderRequest orderRequest refundRequest");

    /* The judge does notice a member that PayPal does not have. */
    json_object_set_new(value_at(requests, "2"), "body", json_string("{\"customid\":\"r\"}"));
    assert_contains(assert_exit(judged(requests), 1)->err, "customid");
}

static void payouts_go_where_the_payouts_sdk_sends_them(void)
{
    sandbox mock = stand_up(row_without_callbacks("paypal"), "--record --decide-after 1ms", "");
    run("p", payout_row_of("paypal")->members);
    assert_contains(
        column_of(assert_exit(judged(sandbox_rows(mock, "requests")), 0)->lines, "model"),
        "PayoutsPostRequest PayoutsGetRequest");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(orders_and_refunds_fit_the_models_of_the_server_sdk),
        SYSTEM_TEST(payouts_go_where_the_payouts_sdk_sends_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
