/* Jumps of the wall clock: what waits for a confirmation, and what gives one. */
#include "store/jobs/retention.h"
#include "store/jobs/wall_clock.h"
#include "tests/support/ledger_fixture.h"

static const char *time_in(const ledger_fixture *at, duration wait)
{
    return formatted("%s", wall_time_format((wall_time){ at->clock.wall.unix_ms + wait.ms }).text);
}

static void jump(ledger_fixture *at, duration length)
{
    at->clock.wall.unix_ms += length.ms;
    fixture_commit(at);
}

static void reboot_after(ledger_fixture *at, duration length, bool synchronised)
{
    TEXT_COPY(at->clock.boot_id, span_of("second"));
    at->clock.wall_synchronised = synchronised;
    at->clock.wall.unix_ms += length.ms;
    fixture_reopen(at);
}

static ledger_fixture *fixture_with_next_months_job(void)
{
    ledger_fixture *at = fixture_new();
    fixture_charge(at, "a", formatted("'run_at': '%s'", time_in(at, DAYS(30))));
    fixture_commit(at);
    return at;
}

static void three_seconds_a_year_ahead_send_expire_and_prune_nothing(void)
{
    ledger_fixture *at = fixture_new();
    at->clock.wall_synchronised = true;
    fixture_charge(at, "paid", "");
    fixture_lease(at, 1);
    fixture_answer(at, "paid", VERDICT_SUCCEEDED);
    fixture_charge(at, "later", formatted("'run_at': '%s'", time_in(at, DAYS(30))));
    fixture_charge(at, "lapsing",
                   formatted("'run_at': '%s', 'expires_at': '%s'", time_in(at, DAYS(6)),
                             time_in(at, DAYS(7))));
    jump(at, DAYS(365));
    fixture_wait(at, SECONDS(3));
    leases_pass_deadlines(at->open);
    retention_step(at->open, DAYS(30), &(pruning){ 0 });
    assert_string_equal(fixture_lease(at, 9), "");
    assert_job_state(at, "lapsing", "pending");
    job paid = fixture_job(at, "paid");
    assert_false(job_is_pruned(&paid));

    jump(at, DAYS(-365));
    assert_int_equal(wall_clock_measure(at->open).jump.ms, 0);
    fixture_wait(at, DAYS(6));
    assert_string_equal(fixture_lease(at, 9), "lapsing");
}

static void a_correction_holds_once_a_time_service_has_kept_it_for_a_minute(void)
{
    ledger_fixture *at = fixture_with_next_months_job();
    at->clock.wall_synchronised = false;
    jump(at, DAYS(31));
    fixture_wait(at, DAYS(1));
    assert_string_equal(fixture_lease(at, 1), "");
    at->clock.wall_synchronised = true;
    jump(at, DAYS(1));
    fixture_wait(at, SECONDS(59));
    assert_string_equal(fixture_lease(at, 1), "");
    fixture_wait(at, SECONDS(1));
    assert_string_equal(fixture_lease(at, 1), "a");
}

static void a_suspend_is_no_jump(void)
{
    ledger_fixture *at = fixture_with_next_months_job();
    at->clock.wall_synchronised = false;
    fixture_wait(at, DAYS(31));
    assert_string_equal(fixture_lease(at, 1), "a");
}

static void a_month_switched_off_counts_at_once_on_a_synchronised_clock(void)
{
    ledger_fixture *at = fixture_with_next_months_job();
    reboot_after(at, DAYS(31), true);
    assert_string_equal(fixture_lease(at, 1), "a");
}

static void after_a_boot_with_no_time_service_it_takes_a_gateway_that_agrees(void)
{
    ledger_fixture *at = fixture_with_next_months_job();
    wall_time before = at->clock.wall;
    reboot_after(at, DAYS(31), false);
    assert_false(wall_clock_confirm(at->open, TIME_SOURCE_GATEWAY, before));
    assert_string_equal(fixture_lease(at, 1), "");
    assert_true(wall_clock_confirm(at->open, TIME_SOURCE_GATEWAY, at->clock.wall));
    assert_string_equal(fixture_lease(at, 1), "a");
}

static void what_spoke_for_one_jump_does_not_confirm_the_next(void)
{
    ledger_fixture *at = fixture_with_next_months_job();
    at->clock.wall_synchronised = false;
    jump(at, DAYS(1));
    assert_true(wall_clock_confirm(at->open, TIME_SOURCE_GATEWAY, at->clock.wall));
    jump(at, DAYS(365));
    fixture_wait(at, HOURS(1));
    assert_string_equal(fixture_lease(at, 1), "");
}

static void what_is_done_while_the_clock_is_behind_is_not_old_when_it_returns(void)
{
    ledger_fixture *at = fixture_new();
    wall_time right = at->clock.wall;
    jump(at, DAYS(-365));
    fixture_charge(at, "a", "");
    jump(at, DAYS(365));
    assert_int_equal(fixture_job(at, "a").status.created_at.unix_ms, right.unix_ms);
    assert_int_equal(wall_clock_measure(at->open).jump.ms, 0);
}

static void jobs_submitted_during_a_jump_are_held_until_it_is_undone(void)
{
    ledger_fixture *at = fixture_new();
    const char *next_month = formatted("'run_at': '%s'", time_in(at, DAYS(30)));
    const char *next_week = formatted("'expires_at': '%s'", time_in(at, DAYS(7)));
    fixture_charge(at, "queued", next_week);
    jump(at, DAYS(365));
    fixture_charge(at, "later", next_month);
    fixture_charge(at, "lapsing", next_week);
    fixture_charge(at, "plain", "");
    wall_clock_release_jobs(at->open);
    assert_string_equal(fixture_lease(at, 9), "plain");
    assert_int_equal(fixture_job(at, "queued").status.hold, HOLD_CLOCK);
    assert_int_equal(fixture_job(at, "lapsing").status.hold, HOLD_CLOCK);
    jump(at, DAYS(-365));
    wall_clock_release_jobs(at->open);
    assert_string_equal(fixture_lease(at, 9), "queued lapsing");
}

static void a_job_that_may_have_expired_while_the_machine_was_off_is_never_sent(void)
{
    ledger_fixture *at = fixture_new();
    fixture_charge(at, "a", formatted("'expires_at': '%s'", time_in(at, DAYS(7))));
    reboot_after(at, DAYS(31), false);
    assert_string_equal(fixture_lease(at, 1), "");
    assert_job_state(at, "a", "pending");
    assert_true(wall_clock_confirm(at->open, TIME_SOURCE_PERSON, at->clock.wall));
    wall_clock_release_jobs(at->open);
    assert_job_state(at, "a", "cancelled");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(three_seconds_a_year_ahead_send_expire_and_prune_nothing),
        SYSTEM_TEST(a_correction_holds_once_a_time_service_has_kept_it_for_a_minute),
        SYSTEM_TEST(a_suspend_is_no_jump),
        SYSTEM_TEST(a_month_switched_off_counts_at_once_on_a_synchronised_clock),
        SYSTEM_TEST(after_a_boot_with_no_time_service_it_takes_a_gateway_that_agrees),
        SYSTEM_TEST(what_spoke_for_one_jump_does_not_confirm_the_next),
        SYSTEM_TEST(what_is_done_while_the_clock_is_behind_is_not_old_when_it_returns),
        SYSTEM_TEST(jobs_submitted_during_a_jump_are_held_until_it_is_undone),
        SYSTEM_TEST(a_job_that_may_have_expired_while_the_machine_was_off_is_never_sent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
