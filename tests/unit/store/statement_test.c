/* Periods, rows against the ledger, and where a statement may be fetched from. */
#include <stdlib.h>

#include "gateway/fetching.h"
#include "gateway/registry.h"
#include "store/db/record.h"
#include "store/jobs/admit.h"
#include "store/reconcile/statements.h"
#include "tests/support/ledger_fixture.h"

/* In minutes from the beginning of some day. */
static period minutes(int64_t from, int64_t to, bool inferred)
{
    int64_t start = DAYS(20000).ms;
    return (period){ { start + MINUTES(from).ms }, { start + MINUTES(to).ms }, inferred };
}

static absence judged(int64_t paid_at, period own, period *others, size_t count)
{
    coverage around = coverage_of(own, others, count);
    return coverage_judge(&around, minutes(paid_at, paid_at, false), MINUTES(5), false);
}

static void a_job_is_missing_once_statements_cover_all_its_time(void)
{
    period first = minutes(0, 1440, false);
    period second = minutes(1440, 2880, false);
    period third = minutes(2880, 4320, false);
    assert_int_equal(judged(720, first, NULL, 0), ABSENCE_MISSING);
    assert_int_equal(judged(1438, first, NULL, 0), ABSENCE_WAITING);
    assert_int_equal(judged(2, first, NULL, 0), ABSENCE_WAITING);
    assert_int_equal(judged(2000, first, NULL, 0), ABSENCE_ELSEWHERE);
    assert_int_equal(judged(1438, second, &first, 1), ABSENCE_MISSING);
    assert_int_equal(judged(2, second, &first, 1), ABSENCE_MISSING);
    assert_int_equal(judged(720, second, &first, 1), ABSENCE_ELSEWHERE);
    assert_int_equal(judged(1438, third, (period[]){ second, first }, 2), ABSENCE_ELSEWHERE);
    /* Out of order, and with a day left out. */
    assert_int_equal(judged(1438, first, &second, 1), ABSENCE_MISSING);
    assert_int_equal(judged(1438, third, &first, 1), ABSENCE_MISSING);
    assert_int_equal(judged(2000, third, &first, 1), ABSENCE_ELSEWHERE);
}

static void the_gap_between_two_files_rows_is_answered_for_but_proves_no_recovery(void)
{
    period both[] = { minutes(60, 1300, true), minutes(1500, 2800, true) };
    assert_int_equal(judged(1400, both[1], both, 1), ABSENCE_MISSING);
    assert_int_equal(judged(2000, minutes(2900, 4000, true), both, 1), ABSENCE_ELSEWHERE);
    assert_false(periods_cover(both, 2, minutes(100, 2000, false)));
    both[0] = minutes(60, 1500, true);
    assert_true(periods_cover(both, 2, minutes(100, 2000, false)));
    assert_false(periods_cover(both, 2, minutes(50, 2000, false)));
}

static const money ten_dollars = { 1000, { "USD" } };

static difference_kind match_row(ledger_fixture *at, statement_row row)
{
    buffer rows = { 0 };
    buffer reply = { 0 };
    statement_row_pack(&row, &rows);
    statement_step step = { .gateway = { "main" }, .apply = true, .items = buffer_span(&rows) };
    statement_result result;
    difference found = { .kind = DIFFERENCE_NONE };
    assert_true(statements_match(at->open, &step, SPAN_LITERAL("test"), &reply, &at->problem));
    assert_true(statement_result_decode(buffer_span(&reply), &result));
    (void)difference_unpack(&result.differences, &found);
    buffer_free(&rows);
    buffer_free(&reply);
    return found.kind;
}

static difference_kind match(ledger_fixture *at, const char *key, row_status status)
{
    statement_row row = { .status = status, .amount = ten_dollars };
    TEXT_COPY(row.key.text, span_of(key));
    TEXT_COPY(row.id.text, span_of(formatted("g-%s", key)));
    return match_row(at, row);
}

/* `told` is the members that an adoption adds. */
static bool adopt(ledger_fixture *at, job_request request, const char *told)
{
    buffer packed = { 0 };
    request.amount = ten_dollars;
    request.gateway = (endpoint_name){ "main" };
    request.data = span_of(requoted(formatted("{%s}", told)));
    request_pack(&request, &packed);
    bool done =
        ledger_adopt(at->open, &(admission){ .packed = buffer_span(&packed) }, &at->problem);
    buffer_free(&packed);
    return done;
}

static const job_request charge_a = { .id = { "a" }, .kind = KIND_CHARGE };

static void another_systems_failure_does_not_end_its_doubt(void)
{
    ledger_fixture *at = fixture_new();
    assert_true(adopt(at, charge_a, "'state': 'unknown'"));
    assert_true(adopt(at, charge_a, "'state': 'failed'"));
    assert_job_state(at, "a", "review");
    assert_true(adopt(at, charge_a, "'state': 'succeeded'"));
    assert_job_state(at, "a", "succeeded");
}

static ledger_fixture *fixture_with_a_retried_adoption(void)
{
    ledger_fixture *at = fixture_new();
    assert_true(adopt(at, charge_a, "'state': 'failed', 'key': 'old'"));
    assert_true(fixture_try(at, "a", (job_input){ .kind = INPUT_RETRY }));
    return at;
}

static void a_job_that_both_systems_paid_goes_to_a_person(void)
{
    ledger_fixture *at = fixture_with_a_retried_adoption();
    fixture_lease(at, 1);
    fixture_answer(at, "a", VERDICT_SUCCEEDED);
    assert_true(adopt(at, charge_a, "'state': 'succeeded'"));
    assert_string_equal(fixture_job(at, "a").status.code.text, "second_success");
}

static void a_payment_under_an_adopted_key_stops_the_next_attempt(void)
{
    ledger_fixture *at = fixture_with_a_retried_adoption();
    assert_int_equal(match(at, "old", ROW_SETTLED), DIFFERENCE_STATE);
    assert_job_state(at, "a", "review");
}

static void a_payment_under_a_forgotten_key_stops_the_next_attempt(void)
{
    ledger_fixture *at = fixture_new();
    fixture_charge(at, "a", "");
    instant now = ledger_now(at->open);
    recovery_gap spot = recovery_gap_between(now, now.wall, true, now.wall);
    assert_true(fixture_try(at, "a", (job_input){ .kind = INPUT_FORGOTTEN, .recovery_gap = spot }));
    fixture_wait(at, HOURS(1));
    assert_true(fixture_resolve(at, "a", RESOLVE_FAILED));
    assert_true(fixture_try(at, "a", (job_input){ .kind = INPUT_RETRY }));
    assert_int_equal(match(at, "a", ROW_SETTLED), DIFFERENCE_STATE);
    assert_job_state(at, "a", "review");
}

static void a_refund_of_another_charge_settles_nothing_though_it_has_the_key(void)
{
    ledger_fixture *at = fixture_new();
    fixture_charge(at, "a b", "");
    fixture_lease(at, 2);
    fixture_answer(at, "a", VERDICT_SUCCEEDED);
    fixture_answer(at, "b", VERDICT_SUCCEEDED);
    fixture_admit(at, "{'id': 'r', 'kind': 'refund', 'charge': 'a', 'amount': '10.00'}");
    statement_row row = { .kind = KIND_REFUND,
                          .key = { "r" },
                          .amount = ten_dollars,
                          .charge_key = { "b" },
                          .charge_id = { "g-b" } };
    assert_int_equal(match_row(at, row), DIFFERENCE_MISSING_IN_LEDGER);
    job_request refund = { .id = { "r" }, .kind = KIND_REFUND, .charge = { "b" } };
    assert_false(adopt(at, refund, "'state': 'succeeded'"));
    assert_contains(at->problem.text, "another charge");
    assert_job_state(at, "r", "pending");
    row.charge_id = (gateway_id){ "g-a" };
    assert_int_equal(match_row(at, row), DIFFERENCE_SETTLES_DOUBT);
}

static void a_row_that_is_reversed_or_undecided_proves_no_payment(void)
{
    ledger_fixture *at = fixture_new();
    fixture_charge(at, "paid revoked open", "");
    fixture_lease(at, 3);
    fixture_answer(at, "paid", VERDICT_SUCCEEDED);
    fixture_answer(at, "revoked", VERDICT_DECLINED);
    fixture_answer(at, "open", VERDICT_ACCEPTED);
    assert_int_equal(match(at, "revoked", ROW_REVERSAL), DIFFERENCE_NONE);
    assert_int_equal(match(at, "revoked", ROW_SETTLED), DIFFERENCE_NONE);
    assert_job_state(at, "revoked", "failed");
    assert_int_equal(match(at, "open", ROW_PROVISIONAL), DIFFERENCE_NONE);
    assert_job_state(at, "open", "submitted");
    assert_int_equal(match(at, "paid", ROW_REVERSAL), DIFFERENCE_STATE);
    assert_string_equal(fixture_job(at, "paid").status.code.text, "reversed");
}

static void credentials_go_to_no_host_but_the_gateways(void)
{
    static const struct {
        const char *type;
        const char *home, *link, *place;
    } rows[] = {
        { "stripe", "https://api.stripe.com", "https://files.stripe.com/f?a=1",
          "own https://files.stripe.com /f?a=1" },
        { "stripe", "https://api.stripe.com", "http://files.stripe.com/f",
          "own https://files.stripe.com /f" },
        { "stripe", "https://api.stripe.com", "https://files.stripe.com.example.com/f", NULL },
        { "stripe", "https://api.stripe.com", "https://files.stripe.com@example.com/f", NULL },
        { "stripe", "https://api.stripe.com", "https://files.stripe.com:8443/f", NULL },
        { "stripe", "https://proxy.example.com", "https://files.stripe.com/f", NULL },
        { "wechatpay", "http://127.0.0.1:1", "http://127.0.0.1:2/f", NULL },
        { "alipay", "https://openapi.alipay.com", "http://bills.example.com/f",
          "bare https://bills.example.com /f" },
        { "alipay", "https://openapi.alipay.com", "file:///etc/passwd", NULL },
        { "alipay", "http://127.0.0.1:1", "https://bills.example.com/f", NULL },
    };
    gateway_settings *gateway = keep(must_have(calloc(1, sizeof *gateway)), free);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        statement_order order = { .gateway = gateway };
        download_place place = { .is_own = false };
        error problem;
        for (gateway->type = 0; strcmp(profile_of(gateway->type)->name, rows[i].type) != 0;)
            gateway->type++;
        TEXT_COPY(gateway->endpoint.url, span_of(rows[i].home));
        TEXT_COPY(order.url, span_of(rows[i].link));
        bool allowed = statement_download_place(&order, &place, &problem);
        const char *found = formatted("%s %s %s", place.is_own ? "own" : "bare",
                                      keep_text(&place.origin), keep_text(&place.target));
        assert_string_equal(allowed ? found : "refused",
                            rows[i].place != NULL ? rows[i].place : "refused");
    }
}

static void a_success_that_was_given_up_does_not_confirm_the_next_attempt(void)
{
    const money amount = { 1000, { "USD" } };
    const statement_row row = { .kind = KIND_CHARGE, .amount = amount, .status = ROW_SETTLED };
    job retried = { .request.amount = amount,
                    .status = {
                        .state = STATE_REVIEW, .attempt = 2, .announced[STATE_SUCCEEDED] = 1 } };
    const struct {
        review_reason reason;
        difference_kind found;
    } rows[] = {
        { REVIEW_FORGOTTEN, DIFFERENCE_SETTLES_DOUBT },
        { REVIEW_RELEASED, DIFFERENCE_SETTLES_DOUBT },
        { REVIEW_SECOND_SUCCESS, DIFFERENCE_NONE },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        retried.status.review = rows[i].reason;
        assert_int_equal(statement_judge(&row, &(row_context){ .subject = &retried, .attempt = 2 }),
                         rows[i].found);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_job_is_missing_once_statements_cover_all_its_time),
        SYSTEM_TEST(the_gap_between_two_files_rows_is_answered_for_but_proves_no_recovery),
        SYSTEM_TEST(a_row_that_is_reversed_or_undecided_proves_no_payment),
        SYSTEM_TEST(another_systems_failure_does_not_end_its_doubt),
        SYSTEM_TEST(a_job_that_both_systems_paid_goes_to_a_person),
        SYSTEM_TEST(a_payment_under_an_adopted_key_stops_the_next_attempt),
        SYSTEM_TEST(a_payment_under_a_forgotten_key_stops_the_next_attempt),
        SYSTEM_TEST(a_refund_of_another_charge_settles_nothing_though_it_has_the_key),
        SYSTEM_TEST(credentials_go_to_no_host_but_the_gateways),
        SYSTEM_TEST(a_success_that_was_given_up_does_not_confirm_the_next_attempt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
