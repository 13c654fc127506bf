/* Charges, refunds and compensations at Stripe's and Adyen's sandboxes, through faults and kills.
 */
#include "tests/support/gateway_types.h"

enum { CHARGES = 300, REFUNDS = 100, UNDONE = 60, KILLS = 6 };

/* The first charges are refunded in part. */
static void submit_all(const gateway_row *row)
{
    submit_many("job", CHARGES, row->members);
    buffer lines = { 0 };
    for (int i = 1; i <= REFUNDS; i++)
        buffer_printf(&lines,
                      "{'id': 'back-%d', 'kind': 'refund', 'charge': 'job-%d', 'amount': '0.40', "
                      "'currency': 'EUR'}\n",
                      i, i);
    write_file("refunds.jsonl", requoted(keep_text(&lines)));
    assert_exit(bursar("submit --yes refunds.jsonl"), 0);
}

/* Every fifth: some are paid by now, some in flight, and some not sent yet. */
static void compensate_some(sandbox mock)
{
    WAIT_UNTIL(sandbox_count(mock, "sends") >= CHARGES / 3);
    for (int i = 1; i <= UNDONE; i++)
        assert_status(api_post(formatted("/v1/jobs/job-%d/compensate", i * CHARGES / UNDONE),
                               "{'reason': 'sent in error'}"),
                      200);
}

static int64_t returned_of(json_t *books, json_t *charge)
{
    json_t *returns = rows_where(rows_where(books, "charge", text_at(charge, "gateway_id")),
                                 "status", "succeeded");
    int64_t sum = 0;
    for (size_t i = 0; i < json_array_size(returns); i++)
        sum += integer_at(json_array_get(returns, i), "amount_minor");
    return sum;
}

/* A refund that only a person can settle keeps its charge compensating, so that is not counted. */
static bool no_job_is_under_way(void)
{
    json_t *jobs = value_at(status_now(), "jobs");
    int64_t count = 0;
    for (const char *const *state =
             WORDS("pending", "processing", "retrying", "submitted", "unknown");
         *state != NULL; state++)
        count += integer_at(jobs, *state);
    return count == 0;
}

static bool is_at_rest(sandbox mock)
{
    return sandbox_count(mock, "late_pending") + sandbox_count(mock, "undecided") +
               sandbox_count(mock, "callbacks_pending") ==
           0;
}

/* Returns the jobs that are in review. */
static json_t *judge(sandbox mock, process *service)
{
    WAIT_UNTIL(no_job_is_under_way() && is_at_rest(mock) && no_job_is_under_way());
    assert_exit(stop(service, SIGTERM), 0);
    json_t *records = assert_exit(bursar("list --json"), 0)->lines;
    json_t *books = sandbox_rows(mock, "books");
    json_t *undone = rows_where(records, "state", "compensated");
    audit(mock, json_array_size(records));
    assert_int_equal(sandbox_count(mock, "changed_bodies"), 0);
    assert_in_range(json_array_size(undone), 1, UNDONE);
    for (size_t i = 0; i < json_array_size(undone); i++) {
        json_t *charge = json_array_get(undone, i);
        assert_int_equal(returned_of(books, charge), integer_at(charge, "amount_minor"));
    }
    return rows_where(records, "state", "review");
}

static void weather_faults(const char *type)
{
    const gateway_row *row = row_of(type);
    sandbox mock = stand_up(row,
                            STORM_FLAGS " --accept 2 --accept-decline 2 "
                                        "--query-error 20",
                            "timeout = '1s'\n max_sends = 12");
    submit_all(row);
    process *service = serve();
    compensate_some(mock);
    json_t *left = judge(mock, service);
    assert_true(sandbox_count(mock, "fates.lose_answer") > 0);
    assert_true(sandbox_count(mock, "fates.late") > 0);
    /* Only a compensation that was declined, and a refund under which Stripe has stored a 500. */
    size_t stored_errors =
        contains(type, "stripe")
            ? count_where(rows_where(left, "kind", "refund"), "code", "outcome_unknown")
            : 0;
    if (count_where(left, "code", "compensation_failed") + stored_errors != json_array_size(left))
        give_up("in review: %s", dumped(left));
}

static void weather_kills(const char *type)
{
    const gateway_row *row = row_of(type);
    sandbox mock = stand_up(row, "--latency 20ms --jitter 20ms --decide-after 20ms --late-by 100ms",
                            "concurrency = 16\n max_sends = 100");
    submit_all(row);
    process *service = serve();
    compensate_some(mock);
    for (int64_t nth = 1; nth <= KILLS; nth++) {
        WAIT_UNTIL(sandbox_count(mock, "sends") >= CHARGES / 3 + nth * CHARGES / KILLS / 2);
        service = kill_in_turn(service, nth);
    }
    assert_string_equal(dumped(judge(mock, service)), "[]");
    assert_int_equal(jobs_in("failed") + jobs_in("compensating"), 0);
}

static void stripe_weathers_faults(void)
{
    weather_faults("stripe");
}

static void adyen_weathers_faults(void)
{
    weather_faults("adyen");
}

static void stripe_weathers_kills(void)
{
    weather_kills("stripe");
}

static void adyen_weathers_kills(void)
{
    weather_kills("adyen");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(stripe_weathers_faults),
        SYSTEM_TEST(adyen_weathers_faults),
        SYSTEM_TEST(stripe_weathers_kills),
        SYSTEM_TEST(adyen_weathers_kills),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
