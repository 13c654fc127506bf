/* Refunds and compensations in the ledger: never more goes back than was paid. */
#include "store/jobs/gateways.h"
#include "tests/support/ledger_fixture.h"

static const char *refund(const char *id, const char *amount)
{
    return formatted("{'id': '%s', 'kind': 'refund', 'charge': 'c', 'amount': '%s'}", id, amount);
}

static ledger_fixture *fixture_with_paid_charge(bool voids)
{
    ledger_fixture *at = fixture_new();
    at->rules.gateways[0].policy.voids = voids;
    fixture_charge(at, "c", "");
    fixture_lease(at, 9);
    fixture_answer(at, "c", VERDICT_SUCCEEDED);
    fixture_commit(at);
    return at;
}

static void refunds_that_are_not_failed_or_cancelled_count_against_the_charge(void)
{
    ledger_fixture *at = fixture_with_paid_charge(false);
    assert_false(
        fixture_try_admit(at, formatted("%s, %s", refund("r1", "6"), refund("r2", "4.01"))));
    assert_contains(at->problem.text, "only 4.00 USD");
    fixture_admit(at,
                  formatted("%s, %s, %s", refund("r1", "6"), refund("r1", "6"), refund("r2", "4")));
    assert_string_equal(fixture_lease(at, 9), "r1 r2");
    fixture_answer(at, "r1", VERDICT_UNKNOWN);
    assert_false(fixture_try_admit(at, refund("r3", "0.01")));
    assert_int_equal(at->problem.kind, ERROR_CONFLICT);

    fixture_answer(at, "r2", VERDICT_DECLINED);
    fixture_admit(at, refund("r3", "0.01"));
    assert_false(fixture_try(at, "r2", (job_input){ .kind = INPUT_RETRY }));
    assert_true(fixture_try(at, "r3", (job_input){ .kind = INPUT_CANCEL }));
    assert_true(fixture_try(at, "r2", (job_input){ .kind = INPUT_RETRY }));
    assert_false(fixture_try_admit(at, refund("r4", "0.01")));
    fixture_admit(at, refund("r2", "4"));
}

static void a_refund_must_fit_its_charge(void)
{
    static const char *const rows[][2] = {
        { "'charge': 'none'", "no charge" },
        { "'charge': 'x'", "no charge" },
        { "'charge': 'r'", "is not a charge" },
        { "'charge': 'c', 'currency': 'EUR'", "is in USD" },
        { "'charge': 'c', 'gateway': 'spare'", "was made at gateway main" },
    };
    ledger_fixture *at = fixture_with_paid_charge(false);
    fixture_admit(at, refund("r", "1"));
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_false(fixture_try_admit(
            at, formatted("{'id': 'x', 'kind': 'refund', 'amount': '1', %s}", rows[i][0])));
        assert_contains(at->problem.text, rows[i][1]);
    }
}

static void a_refund_waits_for_its_charge_and_falls_with_it(void)
{
    ledger_fixture *at = fixture_new();
    fixture_admit(at, formatted("{'id': 'c', 'amount': '10'}, %s", refund("r1", "10")));
    assert_string_equal(fixture_lease(at, 9), "c");
    fixture_answer(at, "c", VERDICT_DECLINED);
    assert_string_equal(fixture_events(at), "c:failed r1:cancelled");
    assert_false(fixture_try_admit(at, refund("r2", "10")));

    assert_true(fixture_try(at, "c", (job_input){ .kind = INPUT_RETRY }));
    fixture_admit(at, refund("r2", "10"));
    assert_string_equal(fixture_lease(at, 9), "c");
    fixture_answer(at, "c", VERDICT_SUCCEEDED);
    assert_string_equal(fixture_lease(at, 9), "r2");
}

static void call_back(ledger_fixture *at, answer said)
{
    assert_true(gateways_take_callback(at->open, &(endpoint_name){ "main" }, &said, span_of("{}"),
                                       &at->problem));
}

static ledger_fixture *fixture_with_overdrawn_charge(void)
{
    ledger_fixture *at = fixture_with_paid_charge(false);
    fixture_admit(at, refund("r1", "10"));
    fixture_lease(at, 9);
    fixture_answer(at, "r1", VERDICT_DECLINED);
    fixture_admit(at, refund("r2", "10"));
    call_back(at, (answer){ .verdict = VERDICT_SUCCEEDED, .id = { "g-r1" }, .key = { "r1" } });
    assert_job_state(at, "r1", "review");
    assert_string_equal(fixture_lease(at, 9), "");
    return at;
}

static void a_refund_that_proves_paid_after_all_cancels_the_one_that_replaced_it(void)
{
    ledger_fixture *at = fixture_with_overdrawn_charge();
    assert_true(fixture_try(
        at, "r1", (job_input){ .kind = INPUT_RESOLVE, .action.resolution = RESOLVE_SUCCEEDED }));
    assert_job_state(at, "r2", "cancelled");
    assert_int_equal(fixture_job(at, "c").status.refunds.reserved_minor, 1000);
}

static void a_refund_that_was_held_back_goes_once_the_other_is_known_to_have_failed(void)
{
    ledger_fixture *at = fixture_with_overdrawn_charge();
    assert_true(fixture_try(
        at, "r1", (job_input){ .kind = INPUT_RESOLVE, .action.resolution = RESOLVE_FAILED }));
    assert_string_equal(fixture_lease(at, 9), "r2");
}

/* Returns its id. */
static const char *lease_compensation(ledger_fixture *at, uint32_t nth, job_kind kind,
                                      int64_t minor_units)
{
    const char *id = fixture_lease(at, 9);
    assert_string_equal(id, compensation_id(&(job_id){ "c" }, nth).text);
    assert_int_equal(at->leased[0].request.kind, kind);
    assert_int_equal(at->leased[0].request.amount.minor_units, minor_units);
    return id;
}

static void a_compensation_waits_for_other_refunds_and_returns_what_is_left(void)
{
    ledger_fixture *at = fixture_with_paid_charge(true);
    fixture_admit(at, formatted("%s, %s", refund("r1", "3"), refund("r2", "2")));
    assert_true(fixture_try(at, "c", (job_input){ .kind = INPUT_COMPENSATE }));
    assert_string_equal(fixture_lease(at, 9), "r1 r2");
    fixture_answer(at, "r1", VERDICT_SUCCEEDED);
    assert_string_equal(fixture_lease(at, 9), "");
    fixture_answer(at, "r2", VERDICT_DECLINED);
    const char *id = lease_compensation(at, 1, KIND_REFUND, 700);
    assert_false(fixture_try_admit(at, refund("r3", "0.01")));
    fixture_answer(at, id, VERDICT_SUCCEEDED);
    assert_string_equal(
        fixture_events(at),
        formatted("c:succeeded r1:succeeded r2:failed %s:succeeded c:compensated", id));
}

static void a_void_is_followed_by_a_refund_only_once_it_is_refused(void)
{
    ledger_fixture *at = fixture_with_paid_charge(true);
    assert_true(fixture_try(at, "c", (job_input){ .kind = INPUT_COMPENSATE }));
    const char *id = lease_compensation(at, 1, KIND_VOID, 1000);
    fixture_answer(at, id, VERDICT_UNKNOWN);
    fixture_wait(at, MINUTES(1));
    assert_string_equal(fixture_lease(at, 9), id);
    fixture_answer(at, id, VERDICT_DECLINED);
    fixture_answer(at, lease_compensation(at, 2, KIND_REFUND, 1000), VERDICT_SUCCEEDED);
    assert_job_state(at, "c", "compensated");
}

static void a_compensation_that_fails_or_is_reversed_puts_its_charge_in_review(void)
{
    ledger_fixture *at = fixture_with_paid_charge(false);
    assert_true(fixture_try(at, "c", (job_input){ .kind = INPUT_COMPENSATE }));
    fixture_answer(at, lease_compensation(at, 1, KIND_REFUND, 1000), VERDICT_DECLINED);
    assert_string_equal(fixture_job(at, "c").status.code.text, "compensation_failed");
    assert_string_equal(fixture_lease(at, 9), "");
    assert_false(fixture_try(
        at, "c", (job_input){ .kind = INPUT_RESOLVE, .action.resolution = RESOLVE_FAILED }));

    assert_true(fixture_try(at, "c", (job_input){ .kind = INPUT_COMPENSATE }));
    const char *id = lease_compensation(at, 2, KIND_REFUND, 1000);
    fixture_answer(at, id, VERDICT_SUCCEEDED);
    assert_job_state(at, "c", "compensated");
    answer reversal = { .verdict = VERDICT_REVERSED };
    TEXT_COPY(reversal.key.text, span_of(id));
    call_back(at, reversal);
    assert_job_state(at, "c", "review");
    assert_string_equal(fixture_lease(at, 9), "");
}

static void a_charge_compensated_in_flight_is_announced_as_paid_and_then_undone(void)
{
    ledger_fixture *at = fixture_new();
    fixture_charge(at, "c", "");
    fixture_lease(at, 9);
    assert_true(fixture_try(at, "c", (job_input){ .kind = INPUT_COMPENSATE }));
    fixture_answer(at, "c", VERDICT_SUCCEEDED);
    const char *id = lease_compensation(at, 1, KIND_REFUND, 1000);
    fixture_answer(at, id, VERDICT_SUCCEEDED);
    assert_string_equal(fixture_events(at),
                        formatted("c:succeeded %s:succeeded c:compensated", id));
}

static void a_refund_goes_to_another_account_than_its_charge_only_on_a_persons_word(void)
{
    ledger_fixture *at = fixture_with_paid_charge(false);
    pinned_settings *present = &at->rules.gateways[0].policy.pinned;
    fixture_admit(at, refund("r1", "1"));
    present->account++;
    pinned_set_id(present);
    fixture_commit(at);
    fixture_admit(at, refund("r2", "1"));
    assert_string_equal(fixture_lease(at, 9), "");
    assert_string_equal(fixture_events(at), "c:succeeded r2:review r1:review");
    assert_string_equal(fixture_job(at, "r1").status.code.text, "account_changed");
    assert_true(fixture_try(at, "r1", (job_input){ .kind = INPUT_RETRY }));
    assert_true(fixture_try(at, "r2", (job_input){ .kind = INPUT_CANCEL }));
    assert_string_equal(fixture_lease(at, 9), "r1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(refunds_that_are_not_failed_or_cancelled_count_against_the_charge),
        SYSTEM_TEST(a_refund_must_fit_its_charge),
        SYSTEM_TEST(a_refund_waits_for_its_charge_and_falls_with_it),
        SYSTEM_TEST(a_refund_that_proves_paid_after_all_cancels_the_one_that_replaced_it),
        SYSTEM_TEST(a_refund_that_was_held_back_goes_once_the_other_is_known_to_have_failed),
        SYSTEM_TEST(a_compensation_waits_for_other_refunds_and_returns_what_is_left),
        SYSTEM_TEST(a_void_is_followed_by_a_refund_only_once_it_is_refused),
        SYSTEM_TEST(a_compensation_that_fails_or_is_reversed_puts_its_charge_in_review),
        SYSTEM_TEST(a_charge_compensated_in_flight_is_announced_as_paid_and_then_undone),
        SYSTEM_TEST(a_refund_goes_to_another_account_than_its_charge_only_on_a_persons_word),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
