/* Default settings against a sandbox that limits the rate. These are bound by that limit and not by
 * the machine, so each runs for a fixed time. */
#include "tests/bench/bench.h"
#include "tests/support/gateway_types.h"

/* Finding a limit costs some throttled calls, which a shorter run would not spread over enough. */
enum { RUN_SECONDS = 60 };

typedef struct {
    const char *flags;   /* of the sandbox */
    const char *counter; /* of what is limited */
    double rate;
} limit;

/* It is on all calls together, however many a type needs for a charge. */
static const limit unpublished = { "--rate 50", "requests", 50 };

static void pay_within_limit(gateway_row row, limit set, int other_percent)
{
    double allowed = set.rate * (100 - other_percent) / 100;
    row.calls_back = false;
    sandbox mock = stand_up_with_default_rate(
        &row, formatted("%s --other-client %d --latency 100ms", set.flags, other_percent), "");
    submit_many("job", (int)(allowed * RUN_SECONDS * 2), row.members);
    serve();
    int64_t began_us = clock_boot_us();
    let_time_pass(SECONDS(RUN_SECONDS));
    double passed = (double)sandbox_count(mock, set.counter);
    double seconds = seconds_since(began_us);
    double throttled = (double)sandbox_count(mock, "over_limit");
    double calls = throttled + (double)sandbox_count(mock, "requests");
    assert_int_equal(sandbox_count(mock, "executed_twice"), 0);
    bool is_shared = other_percent > 0;
    /* The sandbox's buckets start full, which is worth one more second. */
    record_against("at least 90", is_shared ? "of the limit, shared" : "of the limit", "%",
                   100 * passed / (allowed * (seconds + 1)));
    record_against("under 1", is_shared ? "throttled, shared" : "throttled", "%",
                   100 * throttled / calls);
}

static void pay_alone_and_beside_another(gateway_row row, limit set)
{
    pay_within_limit(row, set, 0);
    start_afresh();
    pay_within_limit(row, set, 50);
}

void bench_stripe_limit(int jobs)
{
    (void)jobs;
    gateway_row live = *row_of("stripe");
    live.flags = "";
    live.settings = "api_key = sk_live_madeUp";
    pay_alone_and_beside_another(live, (limit){ "--limits published", "executions", 25 });
}

void bench_wechatpay_limit(int jobs)
{
    (void)jobs;
    gateway_row barcode = *row_of("wechatpay");
    barcode.members = "'currency': 'CNY', 'data': {'description': 'a', "
                      "'auth_code': '130061098828009406', 'store_id': 'shop-1'}";
    pay_alone_and_beside_another(barcode, (limit){ "--limits published", "executions", 33 });
}

void bench_adyen_limit(int jobs)
{
    (void)jobs;
    pay_alone_and_beside_another(*row_of("adyen"), unpublished);
}

void bench_alipay_limit(int jobs)
{
    (void)jobs;
    pay_alone_and_beside_another(*row_of("alipay"), unpublished);
}

void bench_paypal_limit(int jobs)
{
    (void)jobs;
    pay_alone_and_beside_another(*row_of("paypal"), unpublished);
}

void bench_http_limit(int jobs)
{
    (void)jobs;
    pay_alone_and_beside_another(*row_of("http"), unpublished);
}
