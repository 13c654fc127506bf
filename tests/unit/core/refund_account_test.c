/* What a charge's refunds may claim, and how their steps change its account. */
#include "core/refunds.h"
#include "tests/support/test_job.h"

static void a_refund_must_share_the_gateway_and_currency_of_its_charge(void)
{
    test_job *on = test_job_refund(OFFERS_ALL, STATE_SUCCEEDED);
    job_request refund = on->job.request;
    error problem;
    assert_true(refund_matches_charge(&refund, &on->charge.request, &problem));
    refund.amount.currency = (currency){ "EUR" };
    assert_false(refund_matches_charge(&refund, &on->charge.request, &problem));
    assert_string_equal(problem.text, "charge \"c\" is in USD");
    refund.gateway = (endpoint_name){ "other" };
    assert_false(refund_matches_charge(&refund, &on->charge.request, &problem));
    assert_string_equal(problem.text, "charge \"c\" was made at gateway main");
}

static void a_refund_fits_only_in_what_no_other_has_claimed(void)
{
    test_job *on = test_job_refund(OFFERS_ALL, STATE_SUCCEEDED);
    error problem;
    assert_true(refund_fits_charge(&on->job.request, &on->charge, 200, &problem));
    assert_false(refund_fits_charge(&on->job.request, &on->charge, 201, &problem));
    assert_string_equal(problem.text, "only 3.99 USD of charge \"c\" is left to refund");
    on->charge.status.state = STATE_FAILED;
    assert_false(refund_fits_charge(&on->job.request, &on->charge, 0, &problem));
    assert_contains(problem.text, "nothing to refund");
}

static void a_refund_reserves_its_amount_until_it_ends_unpaid(void)
{
    static const struct {
        job_state before, after;
        bool is_new;
        int64_t reserved, paid;
    } rows[] = {
        { STATE_PENDING, STATE_PENDING, true, 400, 0 },
        { STATE_PENDING, STATE_CANCELLED, true, 0, 0 },
        { STATE_PROCESSING, STATE_UNKNOWN, false, 0, 0 },
        { STATE_PROCESSING, STATE_SUCCEEDED, false, 0, 400 },
        { STATE_PROCESSING, STATE_FAILED, false, -400, 0 },
        { STATE_FAILED, STATE_REVIEW, false, 400, 0 },
        { STATE_SUCCEEDED, STATE_REVIEW, false, 0, -400 },
    };
    job refund = test_job_refund(OFFERS_ALL, STATE_SUCCEEDED)->job;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        refund_move move;
        refund.status.state = rows[i].after;
        assert_int_equal(
            refund_moves_charge(&refund, rows[i].before, rows[i].is_new, (refund_turn){ 0 }, &move),
            rows[i].reserved != 0 || rows[i].paid != 0);
        assert_int_equal(move.reserved_change_minor, rows[i].reserved);
        assert_int_equal(move.paid_change_minor, rows[i].paid);
        assert_false(move.compensation_failed);
    }
}

static void a_compensation_is_reserved_already_and_a_failed_void_is_not_its_end(void)
{
    const job *charge = &test_job_refund(OFFERS_ALL, STATE_SUCCEEDED)->charge;
    const job_kind kinds[] = { KIND_VOID, KIND_REFUND };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        job undoing = compensation_of(charge, 1, kinds[i], charge->request.amount);
        refund_move move;
        assert_false(refund_moves_charge(&undoing, STATE_PENDING, true, (refund_turn){ 0 }, &move));
        undoing.status.state = STATE_FAILED;
        assert_true(refund_moves_charge(&undoing, STATE_PENDING, false, (refund_turn){ 0 }, &move));
        assert_int_equal(move.reserved_change_minor, -1000);
        assert_int_equal(move.compensation_failed, kinds[i] == KIND_REFUND);
    }
}

static void open_refunds_hear_of_a_change_in_their_charge(void)
{
    job charge = test_job_refund(OFFERS_ALL, STATE_SUCCEEDED)->charge;
    job_status before = charge.status;
    assert_false(charge_moves_refunds(&charge, &before));
    before.state = STATE_PROCESSING;
    assert_true(charge_moves_refunds(&charge, &before));
    charge.status.refunds.paid_minor = 400;
    assert_false(charge_moves_refunds(&charge, &before));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_refund_must_share_the_gateway_and_currency_of_its_charge),
        SYSTEM_TEST(a_refund_fits_only_in_what_no_other_has_claimed),
        SYSTEM_TEST(a_refund_reserves_its_amount_until_it_ends_unpaid),
        SYSTEM_TEST(a_compensation_is_reserved_already_and_a_failed_void_is_not_its_end),
        SYSTEM_TEST(open_refunds_hear_of_a_change_in_their_charge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
