/* Many jobs at once through faults and kills, at each kind of gateway. The sandbox keeps only the
 * promises that are configured, so a repeat that the rules do not allow shows in its books. */
#include "tests/support/gateway_types.h"
#include "tests/support/storm.h"

enum { JOBS = 1000, KILLS = 9 };

typedef struct {
    bool keys;
    bool queries;
    const gateway_row *row; /* if not NULL, it is of this type, and settles every doubt */
} gateway_kind;

static sandbox set_up(gateway_kind kind, const char *faults, const char *settings)
{
    if (kind.row != NULL) {
        sandbox mock = stand_up(kind.row, faults, settings);
        submit_many("job", JOBS, kind.row->members);
        return mock;
    }
    sandbox mock = sandbox_start(formatted("%s %s %s", kind.keys ? "" : "--idempotency-window none",
                                           kind.queries ? "" : "--query-window none", faults));
    CONFIGURE(.url = mock.url, .gateway = settings,
              .capabilities = formatted("%s%s", kind.keys ? CAPABILITIES_KEYS : "",
                                        kind.queries ? "query = true\n settle_time = '2s'" : ""));
    submit_many("job", JOBS, "");
    return mock;
}

/* Any promise is enough to settle every job. With none, doubt must go to a person. */
static void check_outcomes(gateway_kind kind, sandbox mock)
{
    storm_audit(mock, JOBS);
    int64_t in_review = jobs_in("review");
    assert_int_equal(jobs_in("succeeded") + jobs_in("failed") + in_review, JOBS);
    if (kind.keys || kind.queries) {
        assert_int_equal(in_review, 0);
        assert_int_equal(jobs_in("succeeded"), sandbox_count(mock, "succeeded"));
    } else {
        assert_in_range(in_review, 1, JOBS - 1);
    }
}

static void run_with_faults(gateway_kind kind)
{
    sandbox mock = set_up(kind, kind.queries ? STORM_FAULTS STORM_QUERY_FAULTS : STORM_FAULTS,
                          STORM_FAULT_SETTINGS "max_sends = 20");
    assert_exit(storm_finish(mock, bursar_start("run")), 3);
    storm_assert_faults(mock);
    check_outcomes(kind, mock);
}

static void run_with_kills(gateway_kind kind)
{
    sandbox mock = set_up(kind, STORM_LATENCY "--decide-after 100ms", STORM_KILL_SETTINGS);
    storm_kill(&(storm){ .mock = mock, .service = serve() }, KILLS, JOBS / KILLS / 2);
    await_outcomes();
    assert_int_equal(jobs_in("failed"), 0);
    check_outcomes(kind, mock);
}

static void faults_are_settled(const gateway_row *row)
{
    run_with_faults((gateway_kind){ .keys = true, .queries = true, .row = row });
}

static void faults_are_settled_by_keys_alone(void)
{
    run_with_faults((gateway_kind){ .keys = true });
}

static void faults_are_settled_by_queries_alone(void)
{
    run_with_faults((gateway_kind){ .queries = true });
}

static void faults_go_to_review_when_nothing_is_promised(void)
{
    run_with_faults((gateway_kind){ 0 });
}

static void a_decline_that_times_out_fails_its_job_when_the_order_expires(void)
{
    const gateway_row *row = row_of("alipay");
    sandbox mock = stand_up(row, "--throttle 100 --retry-after 0s", STORM_FAULT_SETTINGS);
    submit("a", row->members);
    process *running = bursar_start("run");
    /* The query that comes before the first send must be answered in time. */
    WAIT_UNTIL(sandbox_count(mock, "sends") > 0);
    sandbox_set(mock, "{'throttle': 0, 'decline': 100, 'latency': '1h'}");
    WAIT_UNTIL(sandbox_count(mock, "fates.decline") > 0);
    sandbox_set(mock, "{'latency': '0s'}");
    assert_exit(storm_finish(mock, running), 3);
    assert_at(shown("a"), "state", "failed");
    storm_audit(mock, 1);
}

static void kills_are_settled(const gateway_row *row)
{
    run_with_kills((gateway_kind){ .keys = true, .queries = true, .row = row });
}

static void kills_are_settled_by_keys_alone(void)
{
    run_with_kills((gateway_kind){ .keys = true });
}

static void kills_are_settled_by_queries_alone(void)
{
    run_with_kills((gateway_kind){ .queries = true });
}

static void kills_go_to_review_when_nothing_is_promised(void)
{
    run_with_kills((gateway_kind){ 0 });
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(faults_are_settled_by_keys_alone),
        SYSTEM_TEST(faults_are_settled_by_queries_alone),
        SYSTEM_TEST(faults_go_to_review_when_nothing_is_promised),
        SYSTEM_TEST(a_decline_that_times_out_fails_its_job_when_the_order_expires),
        SYSTEM_TEST(kills_are_settled_by_keys_alone),
        SYSTEM_TEST(kills_are_settled_by_queries_alone),
        SYSTEM_TEST(kills_go_to_review_when_nothing_is_promised),
    };
    return RUN_FOR_EACH_TYPE(faults_are_settled) + RUN_FOR_EACH_TYPE(kills_are_settled) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
