/* Queries about jobs in review go on for good, and must not get in the way of payments. */
#include "tests/support/harness.h"

static void failing_queries_about_jobs_in_review_are_no_outage(void)
{
    sandbox mock = sandbox_start("--idempotency-window none");
    CONFIGURE(.url = mock.url, .capabilities = "query = true");
    process *service = serve();
    for (int nth = 0; nth < 6; nth++) {
        const char *id = formatted("lost-%d", nth);
        submit(id, "'data': {'sandbox': 'lose_request'}");
        await_state(id, "review");
    }
    sandbox_set(mock, "{'query_error': 100}");
    int64_t queries = sandbox_count(mock, "queries");
    WAIT_UNTIL(sandbox_count(mock, "queries") >= queries + 18);
    assert_at(status_now(), "gateways.0.health", "up");
    assert_lacks(log_of(service), "is down");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(failing_queries_about_jobs_in_review_are_no_outage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
