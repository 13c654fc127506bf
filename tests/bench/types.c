/* Each type of gateway over TLS, against its own protocol of the sandbox. */
#include <stdlib.h>
#include <string.h>

#include "tests/bench/bench.h"
#include "tests/support/gateway_types.h"

/* A signature costs as much as twenty plain requests. */
enum { FRACTION_OF_THE_JOBS = 20 };

/* The machine-readable line is "+F2:N:2048:SIGNATURES:VERIFICATIONS", each a second. */
static double openssl_signatures_a_second(void)
{
    process *speed =
        process_start((launch){ .words = split_words("openssl speed -mr -seconds 1 rsa2048") });
    const char *figure = strstr(assert_exit(speed, 0)->out, ":2048:");
    assert_non_null(figure);
    return strtod(figure + strlen(":2048:"), NULL);
}

static void pay_over_tls(const char *type, int all_jobs, bool signs)
{
    int jobs = all_jobs / FRACTION_OF_THE_JOBS + 1;
    gateway_row row = *row_of(type);
    /* Only the calls are measured, and these answers settle a job without a callback. */
    row.calls_back = false;
    make_certificates();
    sandbox mock = stand_up(&row, "--tls-cert cert.pem --tls-key key.pem --decide-after 0ms",
                            formatted("ca_file = ca.pem\n concurrency = %d", BENCH_CONNECTIONS));
    submit_many("job", jobs, row.members);
    double signing_rate = signs ? openssl_signatures_a_second() : 0;

    int64_t began_us = clock_boot_us();
    assert_exit(bursar("run"), 0);
    double seconds = seconds_since(began_us);
    assert_int_equal(jobs_in("succeeded"), jobs);
    double request_rate = (double)sandbox_count(mock, "requests") / seconds;
    record("rate", "jobs/s", jobs / seconds);
    record("requests", "calls/s", request_rate);
    if (signs)
        record("of openssl's signing rate", "%", 100 * request_rate / signing_rate);
}

void bench_http(int jobs)
{
    pay_over_tls("http", jobs, false);
}

void bench_stripe(int jobs)
{
    pay_over_tls("stripe", jobs, false);
}

void bench_adyen(int jobs)
{
    pay_over_tls("adyen", jobs, false);
}

void bench_alipay(int jobs)
{
    pay_over_tls("alipay", jobs, true);
}

void bench_wechatpay(int jobs)
{
    pay_over_tls("wechatpay", jobs, true);
}
