/* Jumps of the wall clock under the real binary, by libfaketime. The monotonic clock runs true. */
#include <errno.h>
#include <stdio.h>

#include "tests/faults/faulty.h"

static void set_wall_clock(const char *offset)
{
    write_file("offset.new", offset);
    assert_return_code(rename("offset.new", "offset"), errno);
}

static void serve_with_false_clock(void)
{
    set_wall_clock("+0");
    await_ready(process_start((launch){
        .words = split_words("bursar serve"),
        .environment = WORDS("LD_PRELOAD=/usr/$LIB/faketime/libfaketimeMT.so.1",
                             "FAKETIME_TIMESTAMP_FILE=offset", "FAKETIME_NO_CACHE=1",
                             "FAKETIME_DONT_FAKE_MONOTONIC=1"),
    }));
}

/* Returns the worker that waits for the answer. */
static pid_t hold_call(sandbox bank, const char *id)
{
    int64_t held = sandbox_count(bank, "fates.hold");
    submit(id, "'data': {'sandbox': 'hold,ok'}");
    WAIT_UNTIL(sandbox_count(bank, "fates.hold") > held);
    return worker_pid(0);
}

static void a_jump_forwards_closes_the_window_of_a_key(void)
{
    sandbox bank = sandbox_start("");
    CONFIGURE(.url = bank.url, .promises = PROMISES_KEYS, .more = "workers = 1");
    serve_with_false_clock();
    pid_t worker = hold_call(bank, "within");
    set_wall_clock("+1h");
    send_signal(worker, SIGKILL);
    await_state("within", "succeeded");
    assert_int_equal(sandbox_count(bank, "replays"), 1);

    worker = hold_call(bank, "beyond");
    set_wall_clock("+26h");
    send_signal(worker, SIGKILL);
    assert_at(await_state("beyond", "review"), "code", "outcome_unknown");
    assert_int_equal(sandbox_count(bank, "sends"), 3);
}

static void a_jump_forwards_ends_no_lease(void)
{
    sandbox bank = sandbox_start("");
    CONFIGURE(.url = bank.url, .promises = PROMISES_NONE, .more = "workers = 1");
    serve_with_false_clock();
    pid_t worker = hold_call(bank, "job");
    set_wall_clock("+365d");
    let_time_pass(MILLISECONDS(600));
    sandbox_release(bank);
    await_state("job", "succeeded");
    assert_false(is_gone(worker));
}

static void a_jump_forwards_brings_run_at_and_expires_at(void)
{
    sandbox bank = sandbox_start("");
    CONFIGURE(.url = bank.url);
    serve_with_false_clock();
    wall_time now = clock_wall();
    time_text soon = wall_time_format((wall_time){ now.unix_ms + HOURS(1).ms });
    time_text later = wall_time_format((wall_time){ now.unix_ms + HOURS(2).ms });
    submit("due", formatted("'run_at': '%s'", soon.text));
    submit("missed", formatted("'run_at': '%s', 'expires_at': '%s'", soon.text, later.text));
    set_wall_clock("+3h");
    await_state("due", "succeeded");
    assert_at(await_state("missed", "cancelled"), "code", "expired");
    audit(bank, 2);
}

static void a_jump_backwards_delays_no_backoff(void)
{
    sandbox bank = sandbox_start("--outage 429 --retry-after 0s");
    CONFIGURE(.url = bank.url, .promises = PROMISES_KEYS);
    serve_with_false_clock();
    submit("job", "");
    await_state("job", "retrying");
    set_wall_clock("-2d");
    sandbox_set(bank, "{'outage': 'none'}");
    json_t *record = await_state("job", "succeeded");
    assert_true(unix_ms_at(record, "updated_at") < unix_ms_at(record, "created_at") - DAYS(1).ms);
    audit(bank, 1);
}

static void a_jump_backwards_delays_no_lease(void)
{
    sandbox bank = sandbox_start("");
    CONFIGURE(.url = bank.url, .promises = "query = true", .gateway = "timeout = '1s'",
              .more = "workers = 1\n lease_grace = '100ms'");
    serve_with_false_clock();
    pid_t worker = hold_call(bank, "job");
    send_signal(worker, SIGSTOP);
    set_wall_clock("-2d");
    WAIT_UNTIL(is_gone(worker));
    await_state("job", "succeeded");
    audit(bank, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_jump_forwards_closes_the_window_of_a_key),
        SYSTEM_TEST(a_jump_forwards_ends_no_lease),
        SYSTEM_TEST(a_jump_forwards_brings_run_at_and_expires_at),
        SYSTEM_TEST(a_jump_backwards_delays_no_backoff),
        SYSTEM_TEST(a_jump_backwards_delays_no_lease),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
