/* Charges, refunds and compensations at Stripe and Adyen, through faults and kills. */
#include "tests/support/gateway_types.h"
#include "tests/support/storm.h"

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
static void compensate_some(storm *run)
{
    storm_round(run, CHARGES / 3);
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

/* Returns the jobs that are in review. */
static json_t *check_outcomes(sandbox mock, process *service)
{
    storm_await_rest(mock);
    assert_exit(stop(service, SIGTERM), 0);
    json_t *records = assert_exit(bursar("list --json"), 0)->lines;
    json_t *books = sandbox_rows(mock, "books");
    json_t *undone = rows_where(records, "state", "compensated");
    storm_audit(mock, json_array_size(records));
    assert_in_range(json_array_size(undone), 1, UNDONE);
    for (size_t i = 0; i < json_array_size(undone); i++) {
        json_t *charge = json_array_get(undone, i);
        assert_int_equal(returned_of(books, charge), integer_at(charge, "amount_minor"));
    }
    return rows_where(records, "state", "review");
}

static void run_with_faults(const char *type)
{
    const gateway_row *row = row_of(type);
    sandbox mock =
        stand_up(row, STORM_FAULTS STORM_QUERY_FAULTS, STORM_FAULT_SETTINGS "max_sends = 12");
    submit_all(row);
    storm run = { .mock = mock, .service = serve() };
    compensate_some(&run);
    json_t *left = check_outcomes(mock, run.service);
    storm_assert_faults(mock);
    /* Only a compensation that was declined, and a refund under which Stripe has stored a 500. */
    size_t stored_errors =
        contains(type, "stripe")
            ? count_where(rows_where(left, "kind", "refund"), "code", "outcome_unknown")
            : 0;
    if (count_where(left, "code", "compensation_failed") + stored_errors != json_array_size(left))
        give_up("in review: %s", dumped(left));
}

static void run_with_kills(const char *type)
{
    const gateway_row *row = row_of(type);
    sandbox mock =
        stand_up(row, STORM_LATENCY "--decide-after 20ms --late-by 100ms", STORM_KILL_SETTINGS);
    submit_all(row);
    storm run = { .mock = mock, .service = serve() };
    compensate_some(&run);
    storm_kill(&run, KILLS, CHARGES / KILLS / 2);
    assert_string_equal(dumped(check_outcomes(mock, run.service)), "[]");
    assert_int_equal(jobs_in("failed") + jobs_in("compensating"), 0);
}

static void stripe_pays_once_through_faults(void)
{
    run_with_faults("stripe");
}

static void adyen_pays_once_through_faults(void)
{
    run_with_faults("adyen");
}

static void stripe_pays_once_through_kills(void)
{
    run_with_kills("stripe");
}

static void adyen_pays_once_through_kills(void)
{
    run_with_kills("adyen");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(stripe_pays_once_through_faults),
        SYSTEM_TEST(adyen_pays_once_through_faults),
        SYSTEM_TEST(stripe_pays_once_through_kills),
        SYSTEM_TEST(adyen_pays_once_through_kills),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
