/* Counts and sums of amounts. */
#include "core/totals.h"

#include "tests/support/harness.h"

static void add_job(total_list *sums, job_state state, job_kind kind, money amount)
{
    totals_add_request(sums, state, &(job_request){ .kind = kind, .amount = amount });
}

static void totals_are_written_by_state_kind_and_currency(void)
{
    total_list sums = { 0 };
    add_job(&sums, STATE_FAILED, KIND_CHARGE, (money){ 500, { "JPY" } });
    add_job(&sums, STATE_PENDING, KIND_CALL, (money){ 0 });
    add_job(&sums, STATE_FAILED, KIND_CHARGE, (money){ 150, { "EUR" } });
    add_job(&sums, STATE_FAILED, KIND_CHARGE, (money){ 5, { "EUR" } });
    assert_int_equal(totals_count_in(&sums, STATE_FAILED), 3);
    buffer out = { 0 };
    totals_put(&out, &sums);
    totals_free(&sums);
    assert_string_equal(
        keep_text(&out),
        "\"totals\":["
        "{\"state\":\"pending\",\"kind\":\"call\",\"currency\":null,\"count\":1,\"amount\":null},"
        "{\"state\":\"failed\",\"kind\":\"charge\",\"currency\":\"EUR\",\"count\":2,"
        "\"amount\":\"1.55\"},"
        "{\"state\":\"failed\",\"kind\":\"charge\",\"currency\":\"JPY\",\"count\":1,"
        "\"amount\":\"500\"}]");
}

static void replies_add_up_exactly_past_64_bits(void)
{
    total_list part = { 0 };
    for (int i = 0; i < 10000; i++)
        add_job(&part, STATE_SUCCEEDED, KIND_VOID, (money){ MONEY_MOST_MINOR_UNITS, { "EUR" } });
    json_t *reply = totals_to_json(&part);
    total_list whole = { 0 };
    totals_add_json(&whole, reply);
    totals_add_json(&whole, reply);
    assert_int_equal(whole.count, 1);
    assert_int_equal(whole.lines[0].count, 20000);
    assert_string_equal(total_format(&whole.lines[0]).text, "199999999999999800.00");
    json_decref(reply);
    totals_free(&part);
    totals_free(&whole);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(totals_are_written_by_state_kind_and_currency),
        SYSTEM_TEST(replies_add_up_exactly_past_64_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
