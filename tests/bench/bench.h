/* The benchmarks. docs/performance.md says what each figure means.
 *
 * Each runs in a fresh folder of the system tests' rig, checks that the work was really done, and
 * hands its figures to `record`. */
#pragma once

#include "tests/support/rig.h"

enum { BENCH_CONNECTIONS = 64 };

void bench_drain(int jobs);
void bench_floor(int jobs);
void bench_file(int jobs);
void bench_reconcile(int jobs);
void bench_submits(int jobs);
void bench_latency(int jobs);
void bench_recovery(int jobs);
void bench_idle(int jobs);
void bench_http(int jobs);
void bench_stripe(int jobs);
void bench_adyen(int jobs);
void bench_alipay(int jobs);
void bench_wechatpay(int jobs);

/* One run's value of a figure. Both texts are literals. */
void record(const char *figure, const char *unit, double value);

/* Sorts the values. `fraction` is 0.5 for the median. */
double quantile(double *values, size_t count, double fraction);
double seconds_since(int64_t began_us);
/* Of a living process, all its threads together. */
double cpu_seconds(pid_t pid);
