#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/harness.h"

static process *start_demo(const char *flags)
{
    assert_int_equal(mkdir("tmp", 0700), 0);
    /* It must neither read nor touch an installation that it finds. */
    write_file("bursar.conf", "not a configuration");
    return process_start((launch){ .words = split_words(formatted("bursar demo %s", flags)),
                                   .environment = WORDS("TMPDIR=tmp", "BURSAR_CONFIG=absent") });
}

static void the_demo_kills_the_engine_and_finds_nobody_charged_twice(void)
{
    json_t *report = assert_exit(start_demo("--count 1000 --json"), 0)->json;
    assert_at(report, "holds", "true");
    assert_int_equal(integer_at(report, "paid") + integer_at(report, "declined"), 1000);
    assert_int_equal(integer_at(report, "paid"), integer_at(report, "sandbox.succeeded"));
    assert_at(report, "sandbox.executed_twice", "0");
    assert_true(integer_at(report, "workers_killed") > 0);
    assert_true(integer_at(report, "supervisors_killed") > 0);
    assert_int_equal(rmdir("tmp"), 0);
}

static void an_interrupted_demo_leaves_no_file_and_no_process(void)
{
    process *demo = start_demo("");
    WAIT_UNTIL(contains(log_of(demo), "kill -9"));
    const char *children = read_file(formatted("/proc/%d/task/%d/children", demo->pid, demo->pid));
    send_signal(-demo->pid, SIGINT);
    assert_contains(assert_exit(demo, 1)->err, "interrupted");
    assert_int_equal(rmdir("tmp"), 0);

    int count = 0;
    char *rest = NULL;
    for (long child; (child = strtol(children, &rest, 10)) > 0; children = rest, count++)
        assert_true(is_gone((pid_t)child));
    assert_true(count >= 2);
}

static void the_console_demo_has_traffic_and_jobs_to_review_until_it_is_interrupted(void)
{
    process *demo = start_demo("--console --json");
    WAIT_UNTIL(contains(output_of(demo), "\n"));
    json_t *way_in = parsed(output_of(demo));
    const char *token = text_at(way_in, "token");
    const char *url = formatted("%sv1/status", text_at(way_in, "url"));
    assert_contains(HTTP(.url = text_at(way_in, "url")).body, "<title>bursar</title>");
    assert_status(HTTP(.url = url), 401);
    WAIT_UNTIL(integer_at(HTTP(.url = url, .token = token).json, "jobs.review") >= 3);
    WAIT_UNTIL(count_where(value_at(HTTP(.url = url, .token = token).json, "totals"), "kind",
                           "refund") > 0);
    send_signal(-demo->pid, SIGINT);
    assert_exit(demo, 0);
    assert_int_equal(HTTP(.url = url).status, 0);
    assert_int_equal(rmdir("tmp"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(the_demo_kills_the_engine_and_finds_nobody_charged_twice),
        SYSTEM_TEST(an_interrupted_demo_leaves_no_file_and_no_process),
        SYSTEM_TEST(the_console_demo_has_traffic_and_jobs_to_review_until_it_is_interrupted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
