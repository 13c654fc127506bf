/* Jumps of the wall clock under the real binary, by libfaketime. The monotonic clock runs true. */
#include <errno.h>
#include <stdio.h>

#include "tests/faults/faulty.h"

static void set_wall_clock(const char *offset)
{
    write_file("offset.new", offset);
    assert_return_code(rename("offset.new", "offset"), errno);
}

static process *start_with_false_clock(const char *line)
{
    return process_start((launch){
        .words = split_words(line),
        .environment = WORDS("LD_PRELOAD=/usr/$LIB/faketime/libfaketimeMT.so.1",
                             "FAKETIME_TIMESTAMP_FILE=offset", "FAKETIME_NO_CACHE=1",
                             "FAKETIME_DONT_FAKE_MONOTONIC=1"),
    });
}

static process *serve_with_false_clock(void)
{
    set_wall_clock("+0");
    return await_ready(start_with_false_clock("bursar serve"));
}

/* Returns the worker that waits for the answer. */
static pid_t hold_call(sandbox mock, const char *id)
{
    int64_t held = sandbox_count(mock, "fates.hold");
    submit(id, "'data': {'sandbox': 'hold,ok'}");
    WAIT_UNTIL(sandbox_count(mock, "fates.hold") > held);
    return worker_pid(0);
}

static void a_jump_forwards_closes_the_window_of_a_key(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_KEYS, .more = "workers = 1");
    serve_with_false_clock();
    pid_t worker = hold_call(mock, "within");
    set_wall_clock("+1h");
    send_signal(worker, SIGKILL);
    await_state("within", "succeeded");
    assert_int_equal(sandbox_count(mock, "replays"), 1);

    worker = hold_call(mock, "beyond");
    set_wall_clock("+26h");
    send_signal(worker, SIGKILL);
    assert_at(await_state("beyond", "review"), "code", "outcome_unknown");
    assert_int_equal(sandbox_count(mock, "sends"), 3);
}

static void a_jump_forwards_ends_no_lease(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_NONE, .more = "workers = 1");
    serve_with_false_clock();
    pid_t worker = hold_call(mock, "job");
    set_wall_clock("+365d");
    let_time_pass(MILLISECONDS(600));
    sandbox_release(mock);
    await_state("job", "succeeded");
    assert_false(is_gone(worker));
}

static void a_jump_forwards_brings_run_at_and_expires_at_once_it_is_confirmed(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url);
    process *service = serve_with_false_clock();
    const char *soon = formatted("'run_at': '%s'", time_from_now(HOURS(1)));
    submit("due", soon);
    submit("missed", formatted("%s, 'expires_at': '%s'", soon, time_from_now(HOURS(2))));
    set_wall_clock("+3h");
    submit("plain", "");
    await_state("plain", "succeeded");
    assert_contains(text_at(shown("due"), "waiting_for"), "the clock to be confirmed");
    assert_at(shown("missed"), "state", "pending");
    assert_contains(log_of(service), "the clock has jumped");
    assert_contains(bursar("status")->out, "nothing has confirmed");
    assert_contains(api_get("/metrics").body, "\nbursar_clock_in_doubt 1\n");

    assert_contains(assert_exit(bursar("confirm-clock %s", time_from_now(HOURS(0))), 1)->err,
                    "set it right");
    assert_exit(bursar("confirm-clock %s", time_from_now(HOURS(3))), 0);
    await_state("due", "succeeded");
    assert_at(await_state("missed", "cancelled"), "code", "expired");
    assert_at(status_now(), "clock_jump", "null");
    audit(mock, 3);
}

static void a_run_that_starts_during_a_jump_sends_nothing_early(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url);
    submit("later", formatted("'run_at': '%s'", time_from_now(DAYS(30))));
    set_wall_clock("+365d");
    assert_contains(assert_exit(start_with_false_clock("bursar run"), 3)->out, "confirm-clock");
    assert_int_equal(sandbox_count(mock, "sends"), 0);
    assert_at(status_now(), "clock_jump", "null");
}

/* The ledger was last used a month ago, before a reboot, and there is no time service. */
static void after_a_month_off_only_a_gateway_at_another_address_confirms_the_clock(void)
{
    set_wall_clock("-30d");
    assert_exit(start_with_false_clock("bursar init"), 0);
    sandbox own = sandbox_start("");
    sandbox other = sandbox_start("--listen 127.0.0.2:0");
    CONFIGURE(.url = own.url);
    write_file("job.csv",
               formatted("id,amount,currency,run_at\ndue,1.00,EUR,%s\n", time_from_now(DAYS(-1))));
    assert_exit(start_with_false_clock("bursar submit job.csv"), 0);

    TEXT_COPY(plan_begin()->boot_id, SPAN_LITERAL("another boot"));
    assert_exit(faulty_start("run"), 3);
    CONFIGURE(.url = other.url);
    assert_exit(faulty_start("run"), 0);
    assert_int_equal(sandbox_count(other, "sends"), 1);
}

static void a_jump_backwards_delays_no_backoff(void)
{
    sandbox mock = sandbox_start("--outage 429 --retry-after 0s");
    CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_KEYS);
    serve_with_false_clock();
    submit("job", "");
    await_state("job", "retrying");
    set_wall_clock("-2d");
    sandbox_set(mock, "{'outage': 'none'}");
    json_t *record = await_state("job", "succeeded");
    assert_true(unix_ms_at(status_now(), "clock_jump.reads") < unix_ms_at(record, "created_at"));
    assert_true(unix_ms_at(record, "updated_at") >= unix_ms_at(record, "created_at"));
    audit(mock, 1);
}

static void a_jump_backwards_delays_no_lease(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url, .capabilities = "query = true", .gateway = "timeout = '1s'",
              .more = "workers = 1\n lease_grace = '100ms'");
    serve_with_false_clock();
    pid_t worker = hold_call(mock, "job");
    send_signal(worker, SIGSTOP);
    set_wall_clock("-2d");
    WAIT_UNTIL(is_gone(worker));
    await_state("job", "succeeded");
    audit(mock, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_jump_forwards_closes_the_window_of_a_key),
        SYSTEM_TEST(a_jump_forwards_ends_no_lease),
        SYSTEM_TEST(a_jump_forwards_brings_run_at_and_expires_at_once_it_is_confirmed),
        SYSTEM_TEST(a_run_that_starts_during_a_jump_sends_nothing_early),
        SYSTEM_TEST(after_a_month_off_only_a_gateway_at_another_address_confirms_the_clock),
        SYSTEM_TEST(a_jump_backwards_delays_no_backoff),
        SYSTEM_TEST(a_jump_backwards_delays_no_lease),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
