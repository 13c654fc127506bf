/* Many jobs at once through faults and kills, at each kind of gateway. The sandbox keeps only the
 * promises that are configured, so a repeat that the rules do not allow shows in its books. */
#include "tests/support/gateway_types.h"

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
static void judge(gateway_kind kind, sandbox mock)
{
    audit(mock, JOBS);
    int64_t in_review = jobs_in("review");
    assert_int_equal(jobs_in("succeeded") + jobs_in("failed") + in_review, JOBS);
    assert_int_equal(sandbox_count(mock, "changed_bodies"), 0);
    if (kind.keys || kind.queries) {
        assert_int_equal(in_review, 0);
        assert_int_equal(jobs_in("succeeded"), sandbox_count(mock, "succeeded"));
    } else {
        assert_in_range(in_review, 1, JOBS - 1);
    }
}

static void weather_faults(gateway_kind kind)
{
    const char *faults = formatted(
        STORM_FLAGS " %s", kind.queries ? "--accept 2 --accept-decline 2 --query-error 20" : "");
    sandbox mock = set_up(kind, faults, "timeout = '1s'\n max_sends = 20");
    assert_exit(bursar("run"), 3);
    assert_true(sandbox_count(mock, "fates.lose_answer") > 0);
    assert_true(sandbox_count(mock, "fates.late") > 0);
    judge(kind, mock);
}

static void weather_kills(gateway_kind kind)
{
    sandbox mock = set_up(kind, "--latency 20ms --jitter 20ms --decide-after 100ms",
                          "concurrency = 16\n max_sends = 100");
    process *service = serve();
    for (int64_t nth = 1; nth <= KILLS; nth++) {
        WAIT_UNTIL(sandbox_count(mock, "sends") >= nth * JOBS / KILLS / 2);
        service = kill_in_turn(service, nth);
    }
    await_outcomes();
    assert_int_equal(jobs_in("failed"), 0);
    judge(kind, mock);
}

static void faults_are_settled(const gateway_row *row)
{
    weather_faults((gateway_kind){ .keys = true, .queries = true, .row = row });
}

static void faults_are_settled_by_keys_alone(void)
{
    weather_faults((gateway_kind){ .keys = true });
}

static void faults_are_settled_by_queries_alone(void)
{
    weather_faults((gateway_kind){ .queries = true });
}

static void faults_go_to_review_when_nothing_is_promised(void)
{
    weather_faults((gateway_kind){ 0 });
}

static void kills_are_settled(const gateway_row *row)
{
    weather_kills((gateway_kind){ .keys = true, .queries = true, .row = row });
}

static void kills_are_settled_by_keys_alone(void)
{
    weather_kills((gateway_kind){ .keys = true });
}

static void kills_are_settled_by_queries_alone(void)
{
    weather_kills((gateway_kind){ .queries = true });
}

static void kills_go_to_review_when_nothing_is_promised(void)
{
    weather_kills((gateway_kind){ 0 });
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(faults_are_settled_by_keys_alone),
        SYSTEM_TEST(faults_are_settled_by_queries_alone),
        SYSTEM_TEST(faults_go_to_review_when_nothing_is_promised),
        SYSTEM_TEST(kills_are_settled_by_keys_alone),
        SYSTEM_TEST(kills_are_settled_by_queries_alone),
        SYSTEM_TEST(kills_go_to_review_when_nothing_is_promised),
    };
    return RUN_FOR_EACH_TYPE(faults_are_settled) + RUN_FOR_EACH_TYPE(kills_are_settled) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
