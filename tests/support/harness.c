#include "tests/support/harness.h"

#include <stdlib.h>

static int begin(void **state)
{
    (void)state;
    /* The machine's own settings must not reach a test. */
    unsetenv("BURSAR_CONFIG");
    signal(SIGPIPE, SIG_IGN);
    scratch_begin();
    return 0;
}

static void run(void **state)
{
    system_test *test = *state;
    test->body();
    test->passed = true;
}

static int end(void **state)
{
    const system_test *test = *state;
    bool sound = processes_end(!test->passed);
    scratch_end();
    return sound ? 0 : -1;
}

static void pass_over(void **state)
{
    (void)state;
    skip();
}

struct CMUnitTest harness_test(const char *name, system_test *test)
{
    const char *wanted = getenv("TEST_NAME");
    if (wanted != NULL && !contains(name, wanted))
        return (struct CMUnitTest){ .name = name, .test_func = pass_over };
    return (struct CMUnitTest){ name, run, begin, end, test };
}
