/* Rule 11, clause by clause, on a real ledger with a clock that the test moves. */
#include <stdlib.h>
#include <string.h>

#include "store/backup/verify.h"
#include "store/db/record.h"
#include "store/rows/membership.h"
#include "store/rows/rows.h"
#include "tests/support/ledger_fixture.h"

enum { FIRST = 1, SECOND };

static const duration term = { 10000 };

static void renew(ledger_fixture *at, uint64_t epoch)
{
    steady_time now = ledger_now(at->open).steady;
    membership_write(at->open, &(membership){ .epoch = { epoch },
                                              .rules = policies_digest(&at->rules),
                                              .renewed = now,
                                              .until = steady_after(now, term) });
}

static ledger_fixture *member(void)
{
    ledger_fixture *at = fixture_new();
    renew(at, FIRST);
    return at;
}

static span packed(const char *jobs)
{
    const request_texts defaults = { .of = { [FIELD_CURRENCY] = SPAN_LITERAL("USD"),
                                             [FIELD_GATEWAY] = SPAN_LITERAL("main"),
                                             [FIELD_AMOUNT] = SPAN_LITERAL("10.00") } };
    json_t *array = parsed(requoted(formatted("[%s]", jobs)));
    buffer out = { 0 };
    buffer storage = { 0 };
    for (size_t i = 0; i < json_array_size(array); i++) {
        job_request request;
        assert_true(request_from_json(json_array_get(array, i), &defaults, &request, &storage,
                                      &(error){ 0 }));
        request_pack(&request, &out);
    }
    buffer_free(&storage);
    size_t length = out.length;
    return (span){ keep_text(&out), length };
}

static void note_refusal(void *refusals, uint64_t index, const error *why)
{
    (void)why;
    buffer_add_integer(refusals, (int64_t)index);
}

/* Each returns the indexes of the rows that are refused. */
static const char *claim(ledger_fixture *at, const char *jobs)
{
    buffer refusals = { 0 };
    row_intake rows = { .refuse = note_refusal, .caller = &refusals };
    assert_true(rows_admit(at->open, &rows, packed(jobs), &at->problem));
    return keep_text(&refusals);
}

static const char *take_over(ledger_fixture *at, const char *request, takeover_facts facts)
{
    buffer refusals = { 0 };
    row_intake rows = { .refuse = note_refusal, .caller = &refusals };
    facts.claimed_at = ledger_now(at->open).wall;
    facts.clock_synchronised = true;
    assert_true(rows_take_over(at->open, &rows, packed(request), facts, &at->problem));
    return keep_text(&refusals);
}

static const takeover_facts in_doubt = { .attempt = 1 };
static const takeover_facts paid = { .state = STATE_SUCCEEDED, .gateway_id = { "g-a" } };

/* Returns their ids, one after the other. */
static const char *write_rows(ledger_fixture *at)
{
    buffer ids = { 0 };
    for (job behind = { .number = { 0 } }; rows_next_behind(at->open, &behind);) {
        buffer_add_text(&ids, behind.request.id.text);
        rows_note_written(at->open,
                          &(row_receipt){ behind.number, behind.status.row_version, false });
    }
    return keep_text(&ids);
}

static void pay(ledger_fixture *at, const char *id, verdict said)
{
    assert_string_equal(fixture_lease(at, 9), id);
    assert_int_equal(at->leased[0].status.lease.call, CALL_SEND);
    fixture_answer(at, id, said);
}

static void assert_review(ledger_fixture *at, const char *id, const char *code)
{
    assert_job_state(at, id, "review");
    assert_string_equal(fixture_job(at, id).status.code.text, code);
}

static void a_lapsed_membership_holds_rows_and_no_other_job(void)
{
    ledger_fixture *at = member();
    claim(at, "{'id': 'a'}");
    fixture_charge(at, "other", "");
    fixture_wait(at, term);
    assert_string_equal(fixture_lease(at, 9), "other");
    assert_int_equal(membership_deadline_us(at->open, &at->leased[0]), NEVER_US);
    assert_int_equal(fixture_job(at, "a").status.hold, HOLD_MEMBERSHIP);
    assert_int_equal(leases_next_job_us(at->open, &(endpoint_name){ "main" }), NEVER_US);
    assert_false(fixture_try(at, "a", (job_input){ .kind = INPUT_CANCEL }));
    fixture_verify(at);

    renew(at, FIRST);
    assert_string_equal(fixture_lease(at, 9), "a");
    assert_int_equal(membership_deadline_us(at->open, &at->leased[0]),
                     at->clock.boot_us + term.ms * 1000);
}

static void a_reboot_or_a_longer_timeout_lapses_it(void)
{
    ledger_fixture *at = member();
    claim(at, "{'id': 'a'}");
    strcpy(at->clock.boot_id, "second");
    fixture_commit(at);
    assert_string_equal(fixture_lease(at, 9), "");
    fixture_wait(at, SECONDS(1));
    renew(at, FIRST);
    at->rules.gateways[0].policy.timeout = MINUTES(5);
    fixture_commit(at);
    assert_string_equal(fixture_lease(at, 9), "");
    renew(at, FIRST);
    assert_string_equal(fixture_lease(at, 9), "a");
}

/* Leaves "a" refused by the gateway and "b" expired, both after the membership lapsed. */
static ledger_fixture *lapsed_with_two_unpaid(void)
{
    ledger_fixture *at = member();
    claim(at, "{'id': 'a'}, {'id': 'b', 'expires_at': '2023-11-14T22:13:25Z'}");
    assert_string_equal(fixture_lease(at, 1), "a");
    fixture_wait(at, term);
    fixture_answer(at, "a", VERDICT_REJECTED);
    leases_pass_deadlines(at->open);
    assert_string_equal(fixture_events(at), "");
    assert_string_equal(fixture_lease(at, 9), "");
    assert_int_equal(leases_next_deadline_us(at->open), NEVER_US);
    fixture_verify(at);
    return at;
}

static void nothing_is_called_unpaid_until_its_row_says_so(void)
{
    ledger_fixture *at = lapsed_with_two_unpaid();
    renew(at, FIRST);
    claim(at, "{'id': 'c'}");
    assert_true(fixture_try(at, "c", (job_input){ .kind = INPUT_CANCEL }));
    assert_string_equal(fixture_events(at), "");
    assert_string_equal(fixture_lease(at, 9), "");
    assert_string_equal(write_rows(at), "abc");
    assert_string_equal(fixture_events(at), "a:failed b:cancelled c:cancelled");
    assert_string_equal(write_rows(at), "");
}

static void nothing_is_called_unpaid_after_a_release(void)
{
    ledger_fixture *at = lapsed_with_two_unpaid();
    renew(at, SECOND);
    assert_review(at, "a", "released");
    assert_review(at, "b", "released");
    assert_string_equal(fixture_events(at), "");
}

static void nor_if_its_release_may_have_been_lost(void)
{
    ledger_fixture *at = lapsed_with_two_unpaid();
    membership_doubt(at->open, term);
    renew(at, FIRST);
    write_rows(at);
    assert_review(at, "a", "forgotten");
    assert_review(at, "b", "forgotten");
    assert_string_equal(fixture_events(at), "a:review a:restated b:review b:restated");
    fixture_verify(at);
}

static void a_released_job_is_never_sent_retried_refunded_or_compensated(void)
{
    ledger_fixture *at = member();
    claim(at, "{'id': 'paid'}");
    pay(at, "paid", VERDICT_SUCCEEDED);
    claim(at, "{'id': 'failed'}");
    pay(at, "failed", VERDICT_DECLINED);
    write_rows(at);
    claim(at, "{'id': 'open', 'order_key': 'k'}");
    renew(at, SECOND);

    assert_string_equal(write_rows(at), "");
    assert_false(fixture_try(at, "failed", (job_input){ .kind = INPUT_RETRY }));
    assert_false(fixture_try(at, "paid", (job_input){ .kind = INPUT_COMPENSATE }));
    assert_false(fixture_try(
        at, "open",
        (job_input){ .kind = INPUT_RESOLVE, .action.resolution = RESOLVE_NOT_EXECUTED }));
    assert_false(
        fixture_try_admit(at, "{'id': 'r', 'kind': 'refund', 'charge': 'paid', 'amount': '1.00'}"));
    claim(at, "{'id': 'later', 'order_key': 'k'}");
    assert_string_equal(fixture_lease(at, 9), "later");
    fixture_verify(at);
}

static void a_retry_refund_or_compensation_waits_until_the_table_knows_of_it(void)
{
    ledger_fixture *at = member();
    claim(at, "{'id': 'a'}");
    pay(at, "a", VERDICT_DECLINED);
    write_rows(at);
    uint32_t failed = fixture_job(at, "a").status.row_version;
    assert_true(fixture_try(at, "a", (job_input){ .kind = INPUT_RETRY }));
    rows_note_written(at->open, &(row_receipt){ fixture_job(at, "a").number, failed, false });
    assert_string_equal(fixture_lease(at, 9), "");
    assert_string_equal(write_rows(at), "a");
    pay(at, "a", VERDICT_SUCCEEDED);
    assert_string_equal(write_rows(at), "a");

    fixture_admit(at, "{'id': 'r', 'kind': 'refund', 'charge': 'a', 'amount': '1.00'}");
    assert_string_equal(fixture_lease(at, 9), "");
    assert_string_equal(write_rows(at), "r");
    pay(at, "r", VERDICT_SUCCEEDED);

    assert_true(fixture_try(at, "a", (job_input){ .kind = INPUT_COMPENSATE }));
    assert_string_equal(fixture_lease(at, 9), "");
    fixture_verify(at);
    assert_string_equal(write_rows(at), "ar");
    fixture_wait(at, term);
    assert_string_equal(fixture_lease(at, 9), "");
    renew(at, FIRST);
    assert_contains(fixture_lease(at, 9), "undo-");
}

static void a_refund_whose_id_another_row_has_is_cancelled_unsent(void)
{
    ledger_fixture *at = member();
    take_over(at, "{'id': 'a'}", paid);
    fixture_admit(at, "{'id': 'r', 'kind': 'refund', 'charge': 'a', 'amount': '1.00'}");
    rows_note_written(at->open, &(row_receipt){ fixture_job(at, "r").number, 1, true });
    assert_job_state(at, "r", "cancelled");
    assert_string_equal(write_rows(at), "a");
}

static void a_bad_row_blocks_no_other(void)
{
    ledger_fixture *at = member();
    assert_string_equal(claim(at, "{'id': 'x', 'gateway': 'none'}, {'id': 'a'}, "
                                  "{'id': 'a', 'amount': '2.00'}, {'id': 'b'}, {'id': 'a'}"),
                        "02");
    assert_int_equal(rows_count_waiting(at->open, &(endpoint_name){ "main" }, false, 9), 2);
    assert_string_equal(fixture_lease(at, 9), "a b");
}

static void a_row_that_is_taken_over_is_asked_about_and_never_refused(void)
{
    ledger_fixture *at = member();
    assert_string_equal(
        take_over(at, "{'id': 'a', 'expires_at': '2001-01-01T00:00:00Z'}", in_doubt), "");
    assert_job_state(at, "a", "unknown");
    assert_string_equal(fixture_lease(at, 9), "a");
    assert_int_equal(at->leased[0].status.lease.call, CALL_QUERY);

    assert_string_equal(take_over(at, "{'id': 'b', 'gateway': 'none'}", in_doubt), "");
    assert_review(at, "b", "inherited");
}

static void a_charge_that_is_taken_over_cannot_be_refunded_beyond_what_is_left(void)
{
    ledger_fixture *at = member();
    take_over(at, "{'id': 'a'}", paid);
    take_over(at, "{'id': 'r1', 'kind': 'refund', 'charge': 'a', 'amount': '6.00'}",
              (takeover_facts){ .state = STATE_SUCCEEDED, .gateway_id = { "g-r1" } });
    take_over(at, "{'id': 'r2', 'kind': 'refund', 'charge': 'a', 'amount': '3.00'}", in_doubt);
    assert_string_equal(claim(at,
                              "{'id': 'r3', 'kind': 'refund', 'charge': 'a', 'amount': '1.01'},"
                              "{'id': 'r4', 'kind': 'refund', 'charge': 'a', 'amount': '1.00'}"),
                        "0");
    fixture_verify(at);
}

static void a_restored_ledger_has_its_rows_back_only_in_doubt(void)
{
    ledger_fixture *at = member();
    claim(at, "{'id': 'done'}");
    pay(at, "done", VERDICT_SUCCEEDED);
    claim(at, "{'id': 'a'}, {'id': 'b'}");
    write_file("copy", "");
    fixture_leave(at);
    assert_true(
        backup_write(at->book, "copy", keep(calloc(1, sizeof(verification)), free), &at->problem));
    restoration *order = keep(calloc(1, sizeof *order), free);
    order->backup = "copy";
    fixture_restore(at, order);
    assert_int_equal(membership_read(at->open).epoch.value, 0);
    assert_review(at, "a", "released");

    renew(at, SECOND);
    take_over(at, "{'id': 'done'}", in_doubt);
    take_over(at, "{'id': 'a'}", paid);
    claim(at, "{'id': 'b'}");
    assert_job_state(at, "done", "succeeded");
    assert_job_state(at, "a", "succeeded");
    assert_job_state(at, "b", "unknown");
    assert_string_equal(write_rows(at), "doneab");
    fixture_verify(at);
}

static void jobs_that_back_off_fill_no_window_unless_the_gateway_is_held_up(void)
{
    ledger_fixture *at = member();
    claim(at, "{'id': 'a'}");
    pay(at, "a", VERDICT_NOT_EXECUTED);
    assert_int_equal(rows_count_waiting(at->open, &(endpoint_name){ "main" }, false, 9), 0);
    assert_int_equal(rows_count_waiting(at->open, &(endpoint_name){ "main" }, true, 9), 1);
}

static void a_row_that_says_paid_clears_no_dispute_and_hides_no_second_payment(void)
{
    ledger_fixture *at = member();
    claim(at, "{'id': 'a'}");
    pay(at, "a", VERDICT_REVERSED);
    renew(at, SECOND);
    take_over(at, "{'id': 'a'}", paid);
    assert_review(at, "a", "inherited");

    fixture_charge(at, "b", "");
    pay(at, "b", VERDICT_SUCCEEDED);
    take_over(at, "{'id': 'b'}",
              (takeover_facts){ .state = STATE_SUCCEEDED, .gateway_id = { "another" } });
    assert_review(at, "b", "second_success");
}

static void a_released_machine_tells_nobody_how_a_person_resolved_a_dispute(void)
{
    ledger_fixture *at = member();
    claim(at, "{'id': 'a'}");
    pay(at, "a", VERDICT_REVERSED);
    renew(at, SECOND);
    fixture_wait(at, HOURS(1));
    assert_true(fixture_try(
        at, "a", (job_input){ .kind = INPUT_RESOLVE, .action.resolution = RESOLVE_FAILED }));
    assert_string_equal(fixture_events(at), "a:review");
}

static void a_charge_is_not_refunded_without_each_of_its_earlier_refunds(void)
{
    ledger_fixture *at = member();
    fixture_charge(at, "r1", "'gateway': 'spare'");
    take_over(at, "{'id': 'a'}", paid);
    assert_string_equal(take_over(at, "{'id': 'r1', 'kind': 'refund', 'charge': 'a'}",
                                  (takeover_facts){ .state = STATE_SUCCEEDED }),
                        "0");
    claim(at, "{'id': 'r2', 'kind': 'refund', 'charge': 'a'}");
    write_rows(at);
    assert_review(at, "a", "inherited");
    assert_string_equal(fixture_lease(at, 9), "");
}

static void a_paid_refund_gets_its_row_again_with_its_charge(void)
{
    ledger_fixture *at = member();
    take_over(at, "{'id': 'a'}", paid);
    fixture_admit(at, "{'id': 'r', 'kind': 'refund', 'charge': 'a', 'amount': '1.00'}");
    write_rows(at);
    pay(at, "r", VERDICT_SUCCEEDED);
    renew(at, SECOND);
    take_over(at, "{'id': 'a'}", paid);
    assert_int_equal(fixture_job(at, "r").status.row_written, 0);
    assert_string_equal(write_rows(at), "ar");
}

static void a_refund_in_doubt_whose_id_another_row_has_goes_to_review(void)
{
    ledger_fixture *at = member();
    take_over(at, "{'id': 'a'}", paid);
    instant now = ledger_now(at->open);
    at->intake.recovery_gap = recovery_gap_between(now, now.wall, true, now.wall);
    fixture_admit(at, "{'id': 'r', 'kind': 'refund', 'charge': 'a', 'amount': '1.00'}");
    rows_note_written(at->open, &(row_receipt){ fixture_job(at, "r").number, 1, true });
    assert_review(at, "r", "inherited");
    fixture_verify(at);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_lapsed_membership_holds_rows_and_no_other_job),
        SYSTEM_TEST(a_reboot_or_a_longer_timeout_lapses_it),
        SYSTEM_TEST(nothing_is_called_unpaid_until_its_row_says_so),
        SYSTEM_TEST(nothing_is_called_unpaid_after_a_release),
        SYSTEM_TEST(nor_if_its_release_may_have_been_lost),
        SYSTEM_TEST(a_released_job_is_never_sent_retried_refunded_or_compensated),
        SYSTEM_TEST(a_retry_refund_or_compensation_waits_until_the_table_knows_of_it),
        SYSTEM_TEST(a_refund_whose_id_another_row_has_is_cancelled_unsent),
        SYSTEM_TEST(a_bad_row_blocks_no_other),
        SYSTEM_TEST(a_row_that_is_taken_over_is_asked_about_and_never_refused),
        SYSTEM_TEST(a_charge_that_is_taken_over_cannot_be_refunded_beyond_what_is_left),
        SYSTEM_TEST(a_restored_ledger_has_its_rows_back_only_in_doubt),
        SYSTEM_TEST(jobs_that_back_off_fill_no_window_unless_the_gateway_is_held_up),
        SYSTEM_TEST(a_row_that_says_paid_clears_no_dispute_and_hides_no_second_payment),
        SYSTEM_TEST(a_released_machine_tells_nobody_how_a_person_resolved_a_dispute),
        SYSTEM_TEST(a_charge_is_not_refunded_without_each_of_its_earlier_refunds),
        SYSTEM_TEST(a_paid_refund_gets_its_row_again_with_its_charge),
        SYSTEM_TEST(a_refund_in_doubt_whose_id_another_row_has_goes_to_review),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
