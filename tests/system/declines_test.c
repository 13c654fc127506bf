/* What operators and applications do with declined charges. */
#include "tests/support/gateway_types.h"
#include "tests/support/losses.h"

#define SCHEDULE "retry_declines = { '3d', '5d' }"

static json_t *await_declines(const char *id, int count)
{
    WAIT_UNTIL(is_at(shown(id), "declines", formatted("%d", count)) && is_in(id, "retrying"));
    return shown(id);
}

static void an_http_gateway_has_its_own_table_and_its_own_name_for_a_card(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url, .gateway = SCHEDULE
                               "\n payment_method_in = { 'token' }\n"
                               "decline_classes = { '51|61 -> retry_later 4d', '4* -> final' }");
    submit("short", "'data': {'token': 't1', 'sandbox': 'decline:51'}");
    submit("stolen", "'data': {'token': 't2', 'sandbox': 'decline:43'}");
    submit("odd", "'data': {'token': 't3', 'sandbox': 'decline:99'}");
    bursar("run");
    json_t *waiting = shown("short");
    assert_int_equal(unix_ms_at(waiting, "next_try_at") - unix_ms_at(waiting, "updated_at"),
                     DAYS(4).ms);
    assert_at(shown("odd"), "decline_class", "needs_customer");
    json_t *listed = assert_exit(bursar("list --json --decline-class final,retry_later"), 0)->lines;
    assert_string_equal(column_of(listed, "id"), "short stolen");
    assert_contains(bursar("list --decline-class soft")->err, "needs_details");
    assert_contains(bursar("show stolen")->out, "must not be tried again");

    submit("same-card", "'data': {'token': 't2', 'invoice': '7'}");
    bursar("run");
    assert_at(shown("same-card"), "code", "payment_method_blocked");
    assert_contains(bursar("retry --yes --state failed")->out, "Retried 1 job; 2 refused");
    assert_int_equal(sandbox_count(mock, "sends"), 3);
}

static void a_bad_schedule_or_table_is_refused_by_name(void)
{
    CONFIGURE(.url = "http://127.0.0.1:9");
    const char *sound = read_file("bursar.conf");
    static const char *const lines[] = { "retry_declines = { '3 days' }",
                                         "retry_declines = { '0s' }",
                                         "decline_classes = { '51 -> soon' }",
                                         "payment_method_in = { 'a', 'b', 'c', 'd', 'e' }" };
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        write_file(
            "bursar.conf",
            formatted("%s\n%s", sound, gateway_section("other", "http://127.0.0.1:9", lines[i])));
        assert_contains(assert_exit(bursar("status"), 2)->err, formatted("%.14s", lines[i]));
    }
}

static void many_tries_can_be_moved_and_one_marked_as_paid(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url, .gateway = SCHEDULE);
    submit_many("job", 3, "'data': {'sandbox': 'decline,ok'}");
    serve();
    for (int i = 1; i <= 3; i++)
        await_declines(formatted("job-%d", i), 1);
    const char *payday = time_from_now(DAYS(1));
    assert_exit(bursar("retry --yes --state retrying --run-at %s", payday), 0);
    assert_at(shown("job-2"), "next_try_at", payday);

    assert_status(api_post("/v1/jobs/job-1/cancel", "{'paid_elsewhere': 'yes'}"), 400);
    assert_status(api_post("/v1/jobs/job-1/cancel", "{'paid_elsewhere': true}"), 200);
    assert_at(rows_where(all_events(), "type", "job.cancelled"), "0.data.code", "paid_elsewhere");
    assert_exit(bursar("retry --yes --state retrying"), 0);
    await_state("job-2", "succeeded");
    await_state("job-3", "succeeded");
    assert_int_equal(sandbox_count(mock, "sends"), 5);
    audit(mock, 3);
}

static void a_restored_ledger_finds_the_try_that_paid_and_keeps_its_blocked_cards(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url, .gateway = SCHEDULE);
    submit("paid", "'data': {'sandbox': 'decline,decline,ok'}");
    submit("waits", "'data': {'sandbox': 'decline,ok'}");
    submit("stolen", "'data': {'payment_method': 'pm_1', 'sandbox': 'decline:stolen_card'}");
    bursar("run");
    const char *next = text_at(shown("waits"), "next_try_at");
    assert_exit(bursar("backup copy.mdb"), 0);
    for (int i = 0; i < 2; i++) {
        assert_exit(bursar("retry paid"), 0);
        bursar("run");
    }
    assert_true(is_in("paid", "succeeded"));

    lose_the_ledger();
    assert_exit(bursar("restore copy.mdb"), 0);
    assert_true(is_in("waits", "unknown"));
    approve_restored();
    assert_exit(bursar("resume --yes main"), 0);
    serve();
    assert_at(await_state("paid", "succeeded"), "attempt", "3");
    assert_at(await_state("waits", "review"), "code", "schedule_interrupted");
    assert_exit(bursar("retry --yes --state review --code schedule_interrupted"), 0);
    assert_at(shown("waits"), "next_try_at", next);
    await_state("stolen", "failed");
    assert_exit(bursar("retry stolen"), 1);
    assert_status(api_post("/v1/jobs", "{'id': 'same-card', 'amount': '10.00', 'currency': 'EUR', "
                                       "'data': {'payment_method': 'pm_1'}}"),
                  201);
    assert_at(await_state("same-card", "failed"), "code", "payment_method_blocked");
    assert_int_equal(sandbox_count(mock, "sends"), 5);
}

/* The operator repeats no cancellation, and the try is due when the gateway is resumed. */
static void lose_a_payment_by_other_means(const char *type, bool is_declined_in_backup)
{
    const gateway_row *row = row_of(type);
    sandbox mock = stand_up(row, "--decide-after 10ms", SCHEDULE);
    sandbox_script(mock, "dues", "'sandbox': 'decline,ok'");
    submit("dues", row->members);
    if (!is_declined_in_backup)
        assert_exit(bursar("backup copy.mdb"), 0);
    process *service = serve();
    await_declines("dues", 1);
    stop(service, SIGTERM);
    if (is_declined_in_backup) {
        assert_exit(bursar("retry dues"), 0);
        assert_exit(bursar("backup copy.mdb"), 0);
    }
    assert_exit(bursar("cancel dues --paid-elsewhere"), 0);

    lose_the_ledger();
    assert_exit(bursar("restore copy.mdb"), 0);
    approve_restored();
    assert_exit(bursar("resume --yes main"), 0);
    serve();
    await_state("dues", "review");
    assert_int_equal(json_array_size(sandbox_rows(mock, "books")), 1);
}

static void a_restore_leaves_a_waiting_job_to_a_person(void)
{
    lose_a_payment_by_other_means("http", true);
    assert_contains(bursar("show dues")->out, "--paid-elsewhere");
    assert_exit(bursar("cancel dues --paid-elsewhere"), 0);
    assert_at(shown("dues"), "code", "paid_elsewhere");
}

static void a_restore_does_not_schedule_a_decline_that_it_finds(void)
{
    lose_a_payment_by_other_means("http", false);
    assert_at(shown("dues"), "code", "schedule_interrupted");
    assert_exit(bursar("retry dues --data '{\"payment_method\": \"pm_2\"}'"), 0);
    await_state("dues", "succeeded");
}

static void a_restore_does_not_replay_a_waiting_job_at_stripe(void)
{
    lose_a_payment_by_other_means("stripe", true);
}

static void a_restore_does_not_replay_a_waiting_job_at_adyen(void)
{
    lose_a_payment_by_other_means("adyen", true);
}

static void a_decline_that_only_a_webhook_brings_has_its_class(void)
{
    const gateway_row *row = row_of("adyen");
    sandbox mock = stand_up(row, "--decide-after 10ms", SCHEDULE);
    sandbox_script(mock, "short", "'sandbox': 'accept_decline:Not_enough_balance:30'");
    sandbox_script(mock, "blocked", "'sandbox': 'accept_decline:Blocked_Card'");
    serve();
    submit("short", row->members);
    json_t *waiting = await_declines("short", 1);
    assert_true(unix_ms_at(waiting, "next_try_at") >=
                unix_ms_at(waiting, "created_at") + DAYS(10).ms);
    submit("blocked", row->members);
    assert_at(await_state("blocked", "failed"), "decline_class", "final");
}

static void a_code_that_the_customer_showed_is_not_tried_again(void)
{
    sandbox mock = stand_up(row_of("alipay"), "--decline 100", SCHEDULE);
    submit("a", "'currency': 'CNY', 'data': {'subject': 'tea', 'auth_code': '281234567890123456'}");
    bursar("run");
    assert_at(shown("a"), "state", "failed");
    assert_at(shown("a"), "decline_class", "needs_customer");
    audit(mock, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(an_http_gateway_has_its_own_table_and_its_own_name_for_a_card),
        SYSTEM_TEST(a_bad_schedule_or_table_is_refused_by_name),
        SYSTEM_TEST(many_tries_can_be_moved_and_one_marked_as_paid),
        SYSTEM_TEST(a_restored_ledger_finds_the_try_that_paid_and_keeps_its_blocked_cards),
        SYSTEM_TEST(a_restore_leaves_a_waiting_job_to_a_person),
        SYSTEM_TEST(a_restore_does_not_schedule_a_decline_that_it_finds),
        SYSTEM_TEST(a_restore_does_not_replay_a_waiting_job_at_stripe),
        SYSTEM_TEST(a_restore_does_not_replay_a_waiting_job_at_adyen),
        SYSTEM_TEST(a_decline_that_only_a_webhook_brings_has_its_class),
        SYSTEM_TEST(a_code_that_the_customer_showed_is_not_tried_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
