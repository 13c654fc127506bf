/* The event feed and the outbox. */
#include "store/jobs/gateways.h"
#include "tests/support/ledger_fixture.h"

static const party_name shop = { "shop" };

static void settle(desk *at, delivery tried, delivery_outcome outcome)
{
    outbox_settle(at->open, &tried, outcome, &(outcome_code){ "http_500" });
}

/* Events 1 and 3 are of job "a", and 2 is of job "b". */
static desk *desk_with_events(void)
{
    desk *at = desk_new();
    desk_charge(at, "a b", "");
    desk_lease(at, 9);
    desk_answer(at, "a", VERDICT_DECLINED);
    desk_answer(at, "b", VERDICT_SUCCEEDED);
    assert_true(desk_try(at, "a", (fact){ .kind = FACT_RETRY, .data = SPAN_LITERAL("{\"x\":1}") }));
    desk_lease(at, 9);
    desk_answer(at, "a", VERDICT_SUCCEEDED);
    desk_reopen(at);
    return at;
}

static void each_outcome_has_an_event_that_shows_the_job_as_it_was(void)
{
    desk *at = desk_with_events();
    assert_string_equal(desk_events(at), "a:failed b:succeeded a:succeeded");
    event told;
    assert_true(events_read(at->open, (event_number){ 1 }, &told, &at->problem));
    assert_true(told.job.status.attempt == 1 && span_is(told.job.request.data, "{}"));
    assert_false(events_read(at->open, (event_number){ 4 }, &told, &at->problem));
}

static void an_outage_is_announced_once_each_way(void)
{
    desk *at = desk_new();
    static const bool reports[] = { false, true, true, false, false };
    for (size_t i = 0; i < COUNT_OF(reports); i++) {
        gateways_announce(at->open, &(party_name){ "main" }, reports[i], "");
        desk_reopen(at);
    }
    assert_string_equal(desk_events(at), "main:down main:up");
}

static void a_jobs_events_go_in_order_and_hold_up_no_other_jobs(void)
{
    desk *at = desk_with_events();
    assert_string_equal(desk_lease_deliveries(at), "1 2");
    settle(at, at->deliveries[0], DELIVERY_FAILED);
    assert_string_equal(outbox_measure(at->open, &shop).last_error.text, "http_500");
    settle(at, at->deliveries[1], DELIVERY_DONE);
    assert_int_not_equal(desk_job(at, "b").status.notified_at.unix_ms, 0);
    assert_string_equal(desk_lease_deliveries(at), "");
    outbox_figures figures = outbox_measure(at->open, &shop);
    assert_true(figures.backlog == 2 && figures.delivered == 1 && figures.oldest.value == 1);

    desk_wait(at, SECONDS(5));
    assert_string_equal(desk_lease_deliveries(at), "1");
    settle(at, at->deliveries[0], DELIVERY_DONE);
    assert_int_equal(desk_job(at, "a").status.notified_at.unix_ms, 0);
    assert_string_equal(desk_lease_deliveries(at), "3");
    settle(at, at->deliveries[0], DELIVERY_DONE);
    assert_int_equal(desk_job(at, "a").status.notified_at.unix_ms, at->clock.wall.unix_ms);
    assert_false(leases_work_remains(at->open));
    assert_string_equal(desk_lease(at, 9), "");
}

static void a_delivery_whose_worker_died_is_made_again_and_its_old_lease_is_void(void)
{
    desk *at = desk_with_events();
    desk_lease_deliveries(at);
    delivery stale = at->deliveries[0];
    desk_reopen(at);
    leases_recover(at->open, NULL, NULL);
    assert_string_equal(desk_lease_deliveries(at), "1 2");
    settle(at, stale, DELIVERY_DONE);
    assert_int_equal(outbox_measure(at->open, &shop).backlog, 3);
    assert_string_equal(desk_lease_deliveries(at), "");
}

static void a_job_is_notified_only_once_every_receiver_has_its_event(void)
{
    desk *at = desk_new();
    at->rules.receivers[at->rules.receiver_count++].name = (party_name){ "audit" };
    desk_commit(at);
    desk_charge(at, "a", "");
    assert_true(desk_try(at, "a", (fact){ .kind = FACT_CANCEL }));
    assert_string_equal(desk_lease_deliveries(at), "1");
    settle(at, at->deliveries[0], DELIVERY_DONE);
    settle(at, at->deliveries[0], DELIVERY_DONE);
    assert_int_equal(desk_job(at, "a").status.notified_at.unix_ms, 0);
    assert_int_equal(outbox_measure(at->open, &(party_name){ "audit" }).backlog, 1);
}

static void sending_again_ends_a_wait_and_never_owes_an_event_twice(void)
{
    desk *at = desk_with_events();
    desk_lease_deliveries(at);
    settle(at, at->deliveries[0], DELIVERY_FAILED);
    settle(at, at->deliveries[1], DELIVERY_DONE);
    for (uint64_t i = 0; i < 6; i++)
        assert_true(outbox_send_again(at->open, &shop, (event_number){ 1 + i % 3 }, &at->problem));
    assert_string_equal(desk_lease_deliveries(at), "1 2");
    assert_int_equal(outbox_measure(at->open, &shop).backlog, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(each_outcome_has_an_event_that_shows_the_job_as_it_was),
        SYSTEM_TEST(an_outage_is_announced_once_each_way),
        SYSTEM_TEST(a_jobs_events_go_in_order_and_hold_up_no_other_jobs),
        SYSTEM_TEST(a_delivery_whose_worker_died_is_made_again_and_its_old_lease_is_void),
        SYSTEM_TEST(a_job_is_notified_only_once_every_receiver_has_its_event),
        SYSTEM_TEST(sending_again_ends_a_wait_and_never_owes_an_event_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
