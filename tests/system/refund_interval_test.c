/* WeChat Pay wants a minute between two refunds of one order. */
#include <string.h>

#include "tests/support/wallets.h"

static sandbox pay(const char *interval, const char *flags)
{
    gateway_row row = *row_without_callbacks("wechatpay");
    const char *hurried = must_have(strstr(row.settings, "refund_interval"));
    row.settings = formatted("%.*s%s\n%s", (int)(hurried - row.settings), row.settings, interval,
                             strchr(hurried, '\n'));
    sandbox mock = stand_up(&row, formatted("--decide-after 1ms %s", flags), "");
    submit("order1", row.members);
    submit("order2", row.members);
    return mock;
}

static void refund(const char *id, const char *charge)
{
    submit(id, formatted("'kind': 'refund', 'charge': '%s', 'amount': '1.00', 'currency': 'CNY'",
                         charge));
}

static void refunds_of_one_order_arrive_an_interval_apart(void)
{
    sandbox mock = pay("refund_interval = '500ms'", "--latency 100ms");
    for (int i = 1; i <= 3; i++)
        refund(formatted("refund%d", i), "order1");
    assert_exit(bursar("run"), 0);
    json_t *books = sandbox_rows(mock, "books");
    wall_time last = { 0 };
    assert_string_equal(column_of(books, "kind"), "charge charge refund refund refund");
    for (size_t i = 2; i < json_array_size(books); i++) {
        wall_time made;
        error problem;
        assert_true(
            wall_time_parse(span_of(text_at(json_array_get(books, i), "time")), &made, &problem));
        assert_true(made.unix_ms - last.unix_ms >= 500);
        last = made;
    }
    audit(mock, 5);
}

static void the_minute_outlasts_a_crash_and_holds_up_no_other_order(void)
{
    sandbox mock = pay("", "");
    sandbox_script(mock, "refund1", "'sandbox': 'lose_request,ok'");
    refund("refund1", "order1");
    process *service = serve();
    await_state("refund1", "succeeded");
    kill_in_turn(service, 3);
    refund("refund2", "order1");
    refund("refund3", "order2");
    await_state("refund3", "succeeded");
    assert_at(shown("refund2"), "state", "pending");
    assert_contains(text_at(shown("refund2"), "waiting_for"), "refund_interval");
}

static void only_a_rehearsal_may_shorten_it(void)
{
    assert_contains(
        wallet_refusal("wechatpay", "close_after = '1ms'", "url = 'https://gateway.invalid'"),
        "refund_interval");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(refunds_of_one_order_arrive_an_interval_apart),
        SYSTEM_TEST(the_minute_outlasts_a_crash_and_holds_up_no_other_order),
        SYSTEM_TEST(only_a_rehearsal_may_shorten_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
