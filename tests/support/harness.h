/* The harness for system tests, which drive the real binary. This is the one header to include.
 *
 *     static void a_lost_answer_is_not_paid_twice(void)
 *     {
 *         sandbox mock = sandbox_start("");
 *         CONFIGURE(.url = mock.url);
 *         submit("a", "'data': {'sandbox': 'lose_answer'}");
 *         assert_exit(bursar("run"), 0);
 *         assert_at(shown("a"), "state", "succeeded");
 *         audit(mock, 1);
 *     }
 *
 *     int main(void)
 *     {
 *         const struct CMUnitTest tests[] = { SYSTEM_TEST(a_lost_answer_is_not_paid_twice) };
 *         return cmocka_run_group_tests(tests, NULL, NULL);
 *     }
 *
 * When a test fails, the logs of the processes that it started are printed. */
#pragma once

#include "tests/support/sandbox.h"
#include "tests/support/service.h"

typedef struct {
    void (*body)(void);
    bool passed;
} system_test;

/* With TEST_NAME in the environment, tests whose names lack that text are skipped. */
#define SYSTEM_TEST(function) harness_test(#function, &(system_test){ .body = (function) })
struct CMUnitTest harness_test(const char *name, system_test *test);
