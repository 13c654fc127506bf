/* What a supervisor refuses to start on. A ledger that seemed empty would charge everyone again. */
#include <stdio.h>
#include <unistd.h>

#include "tests/support/harness.h"

static const char data_file[] = "ledger/ledger.mdb";

static sandbox pay_a_file(void)
{
    sandbox mock = sandbox_start("--idempotency-window none --query-window none");
    CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_NONE);
    write_payments("january.csv", "inv", 300);
    assert_exit(bursar("run january.csv"), 0);
    return mock;
}

static void assert_refused(sandbox mock)
{
    static const char *const commands[] = { "run january.csv", "submit january.csv", "serve" };
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        process *refused = bursar("%s", commands[i]);
        assert_in_range(refused->status, 1, 2);
        assert_contains(refused->err, "ledger");
    }
    assert_int_equal(sandbox_count(mock, "requests"), 300);
}

static void a_second_supervisor_is_refused_with_the_first_ones_pid(void)
{
    CONFIGURE(.url = sandbox_start("").url);
    process *first = serve();
    assert_contains(assert_exit(bursar("serve"), 1)->err, formatted("%d", (int)first->pid));
    submit("a", "");
    await_state("a", "succeeded");
    assert_int_equal(integer_at(status_now(), "supervisor.pid"), first->pid);
}

static void a_missing_folder_is_refused(void)
{
    sandbox mock = pay_a_file();
    assert_int_equal(rename("ledger", "elsewhere"), 0);
    assert_refused(mock);
    assert_int_equal(access("ledger", F_OK), -1);
}

static void a_missing_file_is_refused(void)
{
    sandbox mock = pay_a_file();
    assert_int_equal(unlink(data_file), 0);
    assert_refused(mock);
    assert_int_equal(access(data_file, F_OK), -1);
}

static void an_empty_file_is_refused_and_not_made_anew_by_init(void)
{
    sandbox mock = pay_a_file();
    assert_int_equal(truncate(data_file, 0), 0);
    assert_refused(mock);
    bursar("init");
    assert_refused(mock);
}

static void a_file_cut_short_is_refused(void)
{
    sandbox mock = pay_a_file();
    const off_t lengths[] = { integer_at(status_now(), "ledger.used_bytes") / 2, 8192, 4096, 100 };
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        assert_int_equal(truncate(data_file, lengths[i]), 0);
        assert_refused(mock);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_second_supervisor_is_refused_with_the_first_ones_pid),
        SYSTEM_TEST(a_missing_folder_is_refused),
        SYSTEM_TEST(a_missing_file_is_refused),
        SYSTEM_TEST(an_empty_file_is_refused_and_not_made_anew_by_init),
        SYSTEM_TEST(a_file_cut_short_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
