/* The log tells only of what was committed. */
#include <fcntl.h>
#include <unistd.h>

#include "store/db/notices.h"
#include "tests/support/harness.h"

static const char *logged_at_the_end(held_notices *held, bool committed)
{
    int usual = dup(STDERR_FILENO);
    int file = open("log", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    assert_true(usual >= 0 && file >= 0 && dup2(file, STDERR_FILENO) >= 0);
    notices_release(held, committed);
    dup2(usual, STDERR_FILENO);
    close(file);
    close(usual);
    return read_file("log");
}

static void a_failed_commit_logs_nothing_and_uses_up_no_line(void)
{
    static held_notices held;
    for (int i = 0; i < 2 * NOTICES_IN_A_PERIOD; i++)
        notices_hold(&held, NOTICE_SET_ASIDE, &(notice){ .job = { "undone" } });
    assert_string_equal(logged_at_the_end(&held, false), "");

    notices_hold(&held, NOTICE_SET_ASIDE, &(notice){ .job = { "done" }, .number = { 7 } });
    const char *log = logged_at_the_end(&held, true);
    assert_contains(log, "set aside and will not be sent\" job=done job_number=7\n");
    assert_lacks(log, "undone");
    assert_string_equal(logged_at_the_end(&held, true), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = { SYSTEM_TEST(
        a_failed_commit_logs_nothing_and_uses_up_no_line) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
