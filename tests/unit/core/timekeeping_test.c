/* Jumps of the wall clock: what waits for a confirmation, and what gives one. */
#include "store/db/wall_clock.h"
#include "store/jobs/retention.h"
#include "tests/support/ledger_fixture.h"

static const char *time_in(const desk *at, duration wait)
{
    return formatted("%s", wall_time_format((wall_time){ at->clock.wall.unix_ms + wait.ms }).text);
}

static void jump(desk *at, duration length)
{
    at->clock.wall.unix_ms += length.ms;
    desk_commit(at);
}

static void reboot_after(desk *at, duration length, bool synchronised)
{
    TEXT_COPY(at->clock.boot_id, span_of("second"));
    at->clock.wall_synchronised = synchronised;
    at->clock.wall.unix_ms += length.ms;
    desk_reopen(at);
}

static desk *desk_with_next_months_job(void)
{
    desk *at = desk_new();
    desk_charge(at, "a", formatted("'run_at': '%s'", time_in(at, DAYS(30))));
    desk_commit(at);
    return at;
}

static void three_seconds_a_year_ahead_send_expire_and_prune_nothing(void)
{
    desk *at = desk_new();
    at->clock.wall_synchronised = true;
    desk_charge(at, "paid", "");
    desk_lease(at, 1);
    desk_answer(at, "paid", VERDICT_SUCCEEDED);
    desk_charge(at, "later", formatted("'run_at': '%s'", time_in(at, DAYS(30))));
    desk_charge(at, "lapsing",
                formatted("'run_at': '%s', 'expires_at': '%s'", time_in(at, DAYS(6)),
                          time_in(at, DAYS(7))));
    jump(at, DAYS(365));
    desk_wait(at, SECONDS(3));
    leases_pass_deadlines(at->open);
    retention_step(at->open, DAYS(30), &(pruning){ 0 });
    assert_string_equal(desk_lease(at, 9), "");
    assert_job_state(at, "lapsing", "pending");
    job paid = desk_job(at, "paid");
    assert_false(job_is_pruned(&paid));

    jump(at, DAYS(-365));
    assert_int_equal(wall_clock_measure(at->open).jump.ms, 0);
    desk_wait(at, DAYS(6));
    assert_string_equal(desk_lease(at, 9), "lapsing");
}

static void a_correction_holds_once_a_time_service_has_kept_it_for_a_minute(void)
{
    desk *at = desk_with_next_months_job();
    at->clock.wall_synchronised = false;
    jump(at, DAYS(31));
    desk_wait(at, DAYS(1));
    assert_string_equal(desk_lease(at, 1), "");
    at->clock.wall_synchronised = true;
    jump(at, DAYS(1));
    desk_wait(at, SECONDS(59));
    assert_string_equal(desk_lease(at, 1), "");
    desk_wait(at, SECONDS(1));
    assert_string_equal(desk_lease(at, 1), "a");
}

static void a_suspend_is_no_jump(void)
{
    desk *at = desk_with_next_months_job();
    at->clock.wall_synchronised = false;
    desk_wait(at, DAYS(31));
    assert_string_equal(desk_lease(at, 1), "a");
}

static void a_month_switched_off_counts_at_once_on_a_synchronised_clock(void)
{
    desk *at = desk_with_next_months_job();
    reboot_after(at, DAYS(31), true);
    assert_string_equal(desk_lease(at, 1), "a");
}

static void after_a_boot_with_no_time_service_it_takes_a_gateway_that_agrees(void)
{
    desk *at = desk_with_next_months_job();
    wall_time before = at->clock.wall;
    reboot_after(at, DAYS(31), false);
    assert_false(wall_clock_vouch(at->open, VOUCHER_GATEWAY, before));
    assert_string_equal(desk_lease(at, 1), "");
    assert_true(wall_clock_vouch(at->open, VOUCHER_GATEWAY, at->clock.wall));
    assert_string_equal(desk_lease(at, 1), "a");
}

static void what_spoke_for_one_jump_does_not_confirm_the_next(void)
{
    desk *at = desk_with_next_months_job();
    at->clock.wall_synchronised = false;
    jump(at, DAYS(1));
    assert_true(wall_clock_vouch(at->open, VOUCHER_GATEWAY, at->clock.wall));
    jump(at, DAYS(365));
    desk_wait(at, HOURS(1));
    assert_string_equal(desk_lease(at, 1), "");
}

static void what_is_done_while_the_clock_is_behind_is_not_old_when_it_returns(void)
{
    desk *at = desk_new();
    wall_time right = at->clock.wall;
    jump(at, DAYS(-365));
    desk_charge(at, "a", "");
    jump(at, DAYS(365));
    assert_int_equal(desk_job(at, "a").status.created_at.unix_ms, right.unix_ms);
    assert_int_equal(wall_clock_measure(at->open).jump.ms, 0);
}

static void jobs_submitted_during_a_jump_are_held_until_it_is_undone(void)
{
    desk *at = desk_new();
    const char *next_month = formatted("'run_at': '%s'", time_in(at, DAYS(30)));
    const char *next_week = formatted("'expires_at': '%s'", time_in(at, DAYS(7)));
    desk_charge(at, "queued", next_week);
    jump(at, DAYS(365));
    desk_charge(at, "later", next_month);
    desk_charge(at, "lapsing", next_week);
    desk_charge(at, "plain", "");
    wall_clock_release_jobs(at->open);
    assert_string_equal(desk_lease(at, 9), "plain");
    assert_int_equal(desk_job(at, "queued").status.hold, HOLD_CLOCK);
    assert_int_equal(desk_job(at, "lapsing").status.hold, HOLD_CLOCK);
    jump(at, DAYS(-365));
    wall_clock_release_jobs(at->open);
    assert_string_equal(desk_lease(at, 9), "queued lapsing");
}

static void a_job_that_may_have_expired_while_the_machine_was_off_is_never_sent(void)
{
    desk *at = desk_new();
    desk_charge(at, "a", formatted("'expires_at': '%s'", time_in(at, DAYS(7))));
    reboot_after(at, DAYS(31), false);
    assert_string_equal(desk_lease(at, 1), "");
    assert_job_state(at, "a", "pending");
    assert_true(wall_clock_vouch(at->open, VOUCHER_PERSON, at->clock.wall));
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
