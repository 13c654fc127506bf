/* Rule 11, clause by clause, on a real ledger with a clock that the test moves. */
#include <stdlib.h>
#include <string.h>

#include "store/backup/verify.h"
#include "store/db/record.h"
#include "store/postgres/membership.h"
#include "store/postgres/rows.h"
#include "tests/support/ledger_fixture.h"

enum { FIRST = 1, SECOND };

static const duration term = { 10000 };

static void renew(desk *at, uint64_t tenure)
{
    steady_time now = ledger_now(at->open).steady;
    membership_write(at->open, &(membership){ .tenure = { tenure },
                                              .rules = rulebook_digest(&at->rules),
                                              .renewed = now,
                                              .until = steady_after(now, term) });
}

static desk *member(void)
{
    desk *at = desk_new();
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
                                      &(fault){ 0 }));
        request_pack(&request, &out);
    }
    buffer_free(&storage);
    size_t length = out.length;
    return (span){ keep_text(&out), length };
}

static void note_refusal(void *refusals, uint64_t index, const fault *why)
{
    (void)why;
    buffer_add_integer(refusals, (int64_t)index);
}

/* Each returns the indexes of the rows that are refused. */
static const char *claim(desk *at, const char *jobs)
{
    buffer refusals = { 0 };
    row_intake rows = { .refuse = note_refusal, .bridge = &refusals };
    assert_true(rows_admit(at->open, &rows, packed(jobs), &at->problem));
    return keep_text(&refusals);
}

static const char *inherit(desk *at, const char *request, inheritance left)
{
    buffer refusals = { 0 };
    row_intake rows = { .refuse = note_refusal, .bridge = &refusals };
    left.since = ledger_now(at->open).wall;
    left.since_synchronised = true;
    assert_true(rows_inherit(at->open, &rows, packed(request), &left, &at->problem));
    return keep_text(&refusals);
}

static const inheritance in_doubt = { .claim.attempt = 1 };
static const inheritance paid = { .claim.paid = true, .gateway_id = { "g-a" } };

/* Returns their ids, one after the other. */
static const char *write_rows(desk *at)
{
    buffer ids = { 0 };
    for (job behind = { .number = { 0 } }; rows_next_behind(at->open, &behind);) {
        buffer_add_text(&ids, behind.request.id.text);
        rows_note_written(at->open,
                          &(row_receipt){ behind.number, behind.status.row_version, false });
    }
    return keep_text(&ids);
}

static void pay(desk *at, const char *id, verdict said)
{
    assert_string_equal(desk_lease(at, 9), id);
    assert_int_equal(at->leased[0].status.lease.call, CALL_SEND);
    desk_answer(at, id, said);
}

static void assert_review(desk *at, const char *id, const char *code)
{
    assert_job_state(at, id, "review");
    assert_string_equal(desk_job(at, id).status.code.text, code);
}

static void assert_sound(desk *at)
{
    verification *found = keep(calloc(1, sizeof *found), free);
    desk_leave(at);
    assert_true(verify_ledger(at->book, found, &at->problem));
    assert_true(verification_is_clean(found));
    desk_commit(at);
}

static void a_lapsed_membership_holds_rows_and_no_other_job(void)
{
    desk *at = member();
    claim(at, "{'id': 'a'}");
    desk_charge(at, "other", "");
    desk_wait(at, term);
    assert_string_equal(desk_lease(at, 9), "other");
    assert_int_equal(membership_deadline_us(at->open, &at->leased[0]), NEVER_US);
    assert_int_equal(desk_job(at, "a").status.hold, HOLD_MEMBERSHIP);
    assert_int_equal(leases_next_job_us(at->open, &(party_name){ "main" }), NEVER_US);
    assert_false(desk_try(at, "a", (fact){ .kind = FACT_CANCEL }));
    assert_sound(at);

    renew(at, FIRST);
    assert_string_equal(desk_lease(at, 9), "a");
    assert_int_equal(membership_deadline_us(at->open, &at->leased[0]),
                     at->clock.boot_us + term.ms * 1000);
}

static void a_reboot_or_a_longer_timeout_lapses_it(void)
{
    desk *at = member();
    claim(at, "{'id': 'a'}");
    strcpy(at->clock.boot_id, "second");
    desk_commit(at);
    assert_string_equal(desk_lease(at, 9), "");
    desk_wait(at, SECONDS(1));
    renew(at, FIRST);
    at->rules.gateways[0].policy.timeout = MINUTES(5);
    desk_commit(at);
    assert_string_equal(desk_lease(at, 9), "");
    renew(at, FIRST);
    assert_string_equal(desk_lease(at, 9), "a");
}

/* Leaves "a" refused by the gateway and "b" expired, both after the membership lapsed. */
static desk *lapsed_with_two_unpaid(void)
{
    desk *at = member();
    claim(at, "{'id': 'a'}, {'id': 'b', 'expires_at': '2023-11-14T22:13:25Z'}");
    assert_string_equal(desk_lease(at, 1), "a");
    desk_wait(at, term);
    desk_answer(at, "a", VERDICT_REJECTED);
    leases_pass_deadlines(at->open);
    assert_string_equal(desk_events(at), "");
    assert_string_equal(desk_lease(at, 9), "");
    assert_int_equal(leases_next_deadline_us(at->open), NEVER_US);
    assert_sound(at);
    return at;
}

static void nothing_is_called_unpaid_until_its_row_says_so(void)
{
    desk *at = lapsed_with_two_unpaid();
    renew(at, FIRST);
    claim(at, "{'id': 'c'}");
    assert_true(desk_try(at, "c", (fact){ .kind = FACT_CANCEL }));
    assert_string_equal(desk_events(at), "");
    assert_string_equal(desk_lease(at, 9), "");
    assert_string_equal(write_rows(at), "abc");
    assert_string_equal(desk_events(at), "a:failed b:cancelled c:cancelled");
    assert_string_equal(write_rows(at), "");
}

static void nothing_is_called_unpaid_after_a_release(void)
{
    desk *at = lapsed_with_two_unpaid();
    renew(at, SECOND);
    assert_review(at, "a", "released");
    assert_review(at, "b", "released");
    assert_string_equal(desk_events(at), "");
}

static void nor_if_its_release_may_have_been_lost(void)
{
    desk *at = lapsed_with_two_unpaid();
    membership_doubt(at->open, term);
    renew(at, FIRST);
    write_rows(at);
    assert_review(at, "a", "forgotten");
    assert_review(at, "b", "forgotten");
    assert_string_equal(desk_events(at), "a:review b:review");
    assert_sound(at);
}

static void a_released_job_is_never_sent_retried_refunded_or_compensated(void)
{
    desk *at = member();
    claim(at, "{'id': 'paid'}");
    pay(at, "paid", VERDICT_SUCCEEDED);
    claim(at, "{'id': 'failed'}");
    pay(at, "failed", VERDICT_DECLINED);
    write_rows(at);
    claim(at, "{'id': 'open', 'order_key': 'k'}");
    renew(at, SECOND);

    assert_string_equal(write_rows(at), "");
    assert_false(desk_try(at, "failed", (fact){ .kind = FACT_RETRY }));
    assert_false(desk_try(at, "paid", (fact){ .kind = FACT_COMPENSATE }));
    assert_false(
        desk_try(at, "open", (fact){ .kind = FACT_RESOLVE, .resolution = RESOLVE_NOT_EXECUTED }));
    assert_false(
        desk_try_admit(at, "{'id': 'r', 'kind': 'refund', 'charge': 'paid', 'amount': '1.00'}"));
    claim(at, "{'id': 'later', 'order_key': 'k'}");
    assert_string_equal(desk_lease(at, 9), "later");
    assert_sound(at);
}

static void a_retry_refund_or_compensation_waits_until_the_table_knows_of_it(void)
{
    desk *at = member();
    claim(at, "{'id': 'a'}");
    pay(at, "a", VERDICT_DECLINED);
    write_rows(at);
    uint32_t failed = desk_job(at, "a").status.row_version;
    assert_true(desk_try(at, "a", (fact){ .kind = FACT_RETRY }));
    rows_note_written(at->open, &(row_receipt){ desk_job(at, "a").number, failed, false });
    assert_string_equal(desk_lease(at, 9), "");
    assert_string_equal(write_rows(at), "a");
    pay(at, "a", VERDICT_SUCCEEDED);
    assert_string_equal(write_rows(at), "a");

    desk_admit(at, "{'id': 'r', 'kind': 'refund', 'charge': 'a', 'amount': '1.00'}");
    assert_string_equal(desk_lease(at, 9), "");
    assert_string_equal(write_rows(at), "r");
    pay(at, "r", VERDICT_SUCCEEDED);

    assert_true(desk_try(at, "a", (fact){ .kind = FACT_COMPENSATE }));
    assert_string_equal(desk_lease(at, 9), "");
    assert_sound(at);
    assert_string_equal(write_rows(at), "ar");
    desk_wait(at, term);
    assert_string_equal(desk_lease(at, 9), "");
    renew(at, FIRST);
    assert_contains(desk_lease(at, 9), "undo-");
}

static void a_refund_whose_id_another_row_has_is_cancelled_unsent(void)
{
    desk *at = member();
    inherit(at, "{'id': 'a'}", paid);
    desk_admit(at, "{'id': 'r', 'kind': 'refund', 'charge': 'a', 'amount': '1.00'}");
    rows_note_written(at->open, &(row_receipt){ desk_job(at, "r").number, 1, true });
    assert_job_state(at, "r", "cancelled");
    assert_string_equal(write_rows(at), "a");
}

static void a_bad_row_blocks_no_other(void)
{
    desk *at = member();
    assert_string_equal(claim(at, "{'id': 'x', 'gateway': 'none'}, {'id': 'a'}, "
                                  "{'id': 'a', 'amount': '2.00'}, {'id': 'b'}, {'id': 'a'}"),
                        "02");
    assert_int_equal(rows_count_waiting(at->open, &(party_name){ "main" }, false, 9), 2);
    assert_string_equal(desk_lease(at, 9), "a b");
}

static void an_inherited_row_is_asked_about_and_never_refused(void)
{
    desk *at = member();
    assert_string_equal(inherit(at, "{'id': 'a', 'expires_at': '2001-01-01T00:00:00Z'}", in_doubt),
                        "");
    assert_job_state(at, "a", "unknown");
    assert_string_equal(desk_lease(at, 9), "a");
    assert_int_equal(at->leased[0].status.lease.call, CALL_QUERY);

    assert_string_equal(inherit(at, "{'id': 'b', 'gateway': 'none'}", in_doubt), "");
    assert_review(at, "b", "inherited");
}

static void an_inherited_charge_cannot_be_refunded_beyond_what_is_left(void)
{
    desk *at = member();
    inherit(at, "{'id': 'a'}", paid);
    inherit(at, "{'id': 'r1', 'kind': 'refund', 'charge': 'a', 'amount': '6.00'}",
            (inheritance){ .claim.paid = true, .gateway_id = { "g-r1" } });
    inherit(at, "{'id': 'r2', 'kind': 'refund', 'charge': 'a', 'amount': '3.00'}", in_doubt);
    assert_string_equal(claim(at,
                              "{'id': 'r3', 'kind': 'refund', 'charge': 'a', 'amount': '1.01'},"
                              "{'id': 'r4', 'kind': 'refund', 'charge': 'a', 'amount': '1.00'}"),
                        "0");
    assert_sound(at);
}

static void a_restored_ledger_has_its_rows_back_only_in_doubt(void)
{
    desk *at = member();
    claim(at, "{'id': 'done'}");
    pay(at, "done", VERDICT_SUCCEEDED);
    claim(at, "{'id': 'a'}, {'id': 'b'}");
    write_file("copy", "");
    desk_leave(at);
    assert_true(
        backup_write(at->book, "copy", keep(calloc(1, sizeof(verification)), free), &at->problem));
    restoration *order = keep(calloc(1, sizeof *order), free);
    order->backup = "copy";
    desk_restore(at, order);
    assert_int_equal(membership_read(at->open).tenure.value, 0);
    assert_review(at, "a", "released");

    renew(at, SECOND);
    inherit(at, "{'id': 'done'}", in_doubt);
    inherit(at, "{'id': 'a'}", paid);
    claim(at, "{'id': 'b'}");
    assert_job_state(at, "done", "succeeded");
    assert_job_state(at, "a", "succeeded");
    assert_job_state(at, "b", "unknown");
    assert_string_equal(write_rows(at), "doneab");
    assert_sound(at);
}

static void jobs_that_back_off_fill_no_window_unless_the_gateway_is_held_up(void)
{
    desk *at = member();
    claim(at, "{'id': 'a'}");
    pay(at, "a", VERDICT_NOT_EXECUTED);
    assert_int_equal(rows_count_waiting(at->open, &(party_name){ "main" }, false, 9), 0);
    assert_int_equal(rows_count_waiting(at->open, &(party_name){ "main" }, true, 9), 1);
}

static void a_row_that_says_paid_clears_no_dispute_and_hides_no_second_payment(void)
{
    desk *at = member();
    claim(at, "{'id': 'a'}");
    pay(at, "a", VERDICT_REVERSED);
    renew(at, SECOND);
    inherit(at, "{'id': 'a'}", paid);
    assert_review(at, "a", "inherited");

    desk_charge(at, "b", "");
    pay(at, "b", VERDICT_SUCCEEDED);
    inherit(at, "{'id': 'b'}", (inheritance){ .claim.paid = true, .gateway_id = { "another" } });
    assert_review(at, "b", "second_success");
}

static void a_released_machine_tells_nobody_how_a_person_resolved_a_dispute(void)
{
    desk *at = member();
    claim(at, "{'id': 'a'}");
    pay(at, "a", VERDICT_REVERSED);
    renew(at, SECOND);
    desk_wait(at, HOURS(1));
    assert_true(desk_try(at, "a", (fact){ .kind = FACT_RESOLVE, .resolution = RESOLVE_FAILED }));
    assert_string_equal(desk_events(at), "a:review");
}

static void a_charge_is_not_refunded_without_each_of_its_earlier_refunds(void)
{
    desk *at = member();
    desk_charge(at, "r1", "'gateway': 'spare'");
    inherit(at, "{'id': 'a'}", paid);
    assert_string_equal(inherit(at, "{'id': 'r1', 'kind': 'refund', 'charge': 'a'}",
                                (inheritance){ .claim.paid = true }),
                        "0");
    claim(at, "{'id': 'r2', 'kind': 'refund', 'charge': 'a'}");
    write_rows(at);
    assert_review(at, "a", "inherited");
    assert_string_equal(desk_lease(at, 9), "");
}

static void a_paid_refund_gets_its_row_again_with_its_charge(void)
{
    desk *at = member();
    inherit(at, "{'id': 'a'}", paid);
    desk_admit(at, "{'id': 'r', 'kind': 'refund', 'charge': 'a', 'amount': '1.00'}");
    write_rows(at);
    pay(at, "r", VERDICT_SUCCEEDED);
    renew(at, SECOND);
    inherit(at, "{'id': 'a'}", paid);
    assert_int_equal(desk_job(at, "r").status.row_written, 0);
    assert_string_equal(write_rows(at), "ar");
}

static void a_refund_in_doubt_whose_id_another_row_has_goes_to_review(void)
{
    desk *at = member();
    inherit(at, "{'id': 'a'}", paid);
    instant now = ledger_now(at->open);
    at->intake.blind_spot = blind_spot_between(now, now.wall, true, now.wall);
    desk_admit(at, "{'id': 'r', 'kind': 'refund', 'charge': 'a', 'amount': '1.00'}");
    rows_note_written(at->open, &(row_receipt){ desk_job(at, "r").number, 1, true });
    assert_review(at, "r", "inherited");
    assert_sound(at);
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
        SYSTEM_TEST(an_inherited_row_is_asked_about_and_never_refused),
        SYSTEM_TEST(an_inherited_charge_cannot_be_refunded_beyond_what_is_left),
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
