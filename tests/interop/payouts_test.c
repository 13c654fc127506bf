/* Our payouts' requests against the vendors' packages. wallets_test.c has their signatures. */
#include <string.h>

#include "gateway/form.h"
#include "tests/support/payouts.h"

static json_t *ask_package(const char *type, const char *first, const char *second)
{
    return assert_exit(process_start((launch){
                           .words = WORDS("node", node_file("payouts.mjs"), type, first, second) }),
                       0)
        ->json;
}

static json_t *sends_to(sandbox mock)
{
    return rows_where(sandbox_rows(mock, "requests"), "method", "POST");
}

static json_t *our_send(const char *type)
{
    const gateway_row *row = payout_row_of(type);
    sandbox mock = stand_up(row, "--record --decide-after 1ms", "");
    submit("wage01", row->members);
    assert_exit(bursar("run"), 0);
    return value_at(sends_to(mock), "0");
}

static const char *fields_of(json_t *send)
{
    buffer sorted = { 0 };
    json_t *fields = form_read(span_of(text_at(send, "body")));
    json_add_canonical(&sorted, fields);
    const char *text = formatted("%s %s", text_at(send, "path"), buffer_text(&sorted));
    json_decref(fields);
    buffer_free(&sorted);
    return text;
}

static void stripes_library_makes_the_same_transfer_and_finds_it_by_its_group(void)
{
    json_t *ours = our_send("stripe");
    sandbox other = sandbox_start("--type stripe --record --late-by 0s");
    json_t *result = ask_package("stripe", strrchr(other.url, ':') + 1, text_at(ours, "body"));
    assert_string_equal(fields_of(value_at(sends_to(other), "0")), fields_of(ours));
    assert_true(contains(text_at(result, "made"), "tr_"));
    assert_at(result, "listed", text_at(result, "made"));
}

static void wechatpay_axios_plugin_decrypts_the_payees_name(void)
{
    assert_at(ask_package("wechatpay", text_at(our_send("wechatpay"), "body"), NULL), "name",
              "张三");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(stripes_library_makes_the_same_transfer_and_finds_it_by_its_group),
        SYSTEM_TEST(wechatpay_axios_plugin_decrypts_the_payees_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
