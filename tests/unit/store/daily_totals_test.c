/* The limits on a day's total. Charges are for 10.00 USD unless they say otherwise. */
#include <stdlib.h>

#include "store/backup/verify.h"
#include "tests/support/ledger_fixture.h"

static void set_limit(ledger_fixture *at, money_direction direction, const char *text)
{
    amount_limit *limit = &at->rules.gateways[0].policy.max_daily[direction];
    *limit = (amount_limit){ .general = 0 };
    assert_true(text == NULL || amount_limit_add(limit, span_of(text), &at->problem));
    fixture_commit(at);
}

/* With a and b leased. */
static ledger_fixture *at_its_limit(void)
{
    ledger_fixture *at = fixture_new();
    set_limit(at, MONEY_IN, "20");
    fixture_charge(at, "a b c d e", "");
    assert_string_equal(fixture_lease(at, 9), "a b");
    return at;
}

static void pay(ledger_fixture *at, const char *first, const char *second)
{
    fixture_answer(at, first, VERDICT_SUCCEEDED);
    fixture_answer(at, second, VERDICT_SUCCEEDED);
}

static void what_does_not_fit_waits_for_the_next_day_in_its_order(void)
{
    ledger_fixture *at = at_its_limit();
    pay(at, "a", "b");
    fixture_charge(at, "urgent", "'priority': 5");
    assert_string_equal(fixture_lease(at, 9), "");
    assert_string_equal(fixture_events(at), "main:limited a:succeeded b:succeeded");
    fixture_verify(at);
    int64_t left_ms =
        day_end(day_of(ledger_now(at->open))).unix_ms - ledger_now(at->open).wall.unix_ms;
    assert_int_equal(leases_next_job_us(at->open, &(endpoint_name){ "main" }) - at->clock.boot_us,
                     left_ms * 1000);
    fixture_wait(at, MILLISECONDS(left_ms - 1));
    assert_string_equal(fixture_lease(at, 9), "");
    fixture_wait(at, MILLISECONDS(1));
    assert_string_equal(fixture_lease(at, 9), "urgent c");
    fixture_verify(at);
}

static void a_decline_makes_room_and_a_doubt_does_not(void)
{
    ledger_fixture *at = at_its_limit();
    fixture_answer(at, "a", VERDICT_UNKNOWN);
    fixture_answer(at, "b", VERDICT_DECLINED);
    assert_string_equal(fixture_lease(at, 9), "c");
    fixture_answer(at, "c", VERDICT_SUCCEEDED);
    fixture_wait(at, MINUTES(1));
    assert_string_equal(fixture_lease(at, 9), "a");
    assert_int_equal(fixture_job(at, "d").status.hold, HOLD_NEXT_DAY);
    fixture_verify(at);
}

static void each_currency_and_direction_has_its_own_total(void)
{
    ledger_fixture *at = at_its_limit();
    pay(at, "a", "b");
    set_limit(at, MONEY_OUT, "10 USD");
    fixture_charge(at, "euro", "'currency': 'EUR'");
    assert_string_equal(fixture_lease(at, 9), "euro");
    fixture_admit(at, "{'id': 'r', 'kind': 'refund', 'charge': 'a', 'amount': '6'},"
                      "{'id': 's', 'kind': 'refund', 'charge': 'b', 'amount': '6'}");
    assert_string_equal(fixture_lease(at, 9), "r");
    fixture_answer(at, "r", VERDICT_SUCCEEDED);
    assert_string_equal(fixture_lease(at, 9), "");
}

static void a_change_of_the_limit_holds_at_once(void)
{
    ledger_fixture *at = at_its_limit();
    set_limit(at, MONEY_IN, "30");
    assert_string_equal(fixture_lease(at, 9), "c");
    assert_true(fixture_try(at, "d", (job_input){ .kind = INPUT_CANCEL }));
    set_limit(at, MONEY_IN, NULL);
    assert_string_equal(fixture_lease(at, 9), "e");
    fixture_verify(at);
}

static void a_job_that_fits_on_no_day_is_refused_or_holds_up_no_other(void)
{
    ledger_fixture *at = fixture_new();
    fixture_admit(at, "{'id': 'large', 'amount': '50'}");
    set_limit(at, MONEY_IN, "10 USD");
    assert_false(fixture_try_admit(at, "{'id': 'x', 'amount': '10.01'}"));
    assert_contains(at->problem.text, "over the max_daily_in");
    assert_false(fixture_try_admit(at, "{'id': 'x', 'amount': '1', 'currency': 'EUR'}"));
    fixture_charge(at, "a b", "");
    assert_string_equal(fixture_lease(at, 9), "a");
    fixture_answer(at, "a", VERDICT_SUCCEEDED);
    fixture_wait(at, DAYS(1));
    assert_string_equal(fixture_lease(at, 9), "b");
    assert_int_equal(fixture_job(at, "large").status.hold, HOLD_HIGHER_LIMIT);
    set_limit(at, MONEY_IN, "60 USD");
    assert_string_equal(fixture_lease(at, 9), "large");
}

static void a_jump_of_the_clock_begins_no_new_day(void)
{
    ledger_fixture *at = at_its_limit();
    pay(at, "a", "b");
    instant jumped = ledger_now(at->open);
    jumped.wall.unix_ms += DAYS(2).ms;
    jumped.wall_doubt = DAYS(2);
    assert_int_equal(day_of(jumped).number, day_of(ledger_now(at->open)).number);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(what_does_not_fit_waits_for_the_next_day_in_its_order),
        SYSTEM_TEST(a_decline_makes_room_and_a_doubt_does_not),
        SYSTEM_TEST(each_currency_and_direction_has_its_own_total),
        SYSTEM_TEST(a_change_of_the_limit_holds_at_once),
        SYSTEM_TEST(a_job_that_fits_on_no_day_is_refused_or_holds_up_no_other),
        SYSTEM_TEST(a_jump_of_the_clock_begins_no_new_day),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
