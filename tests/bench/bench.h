/* The benchmarks. docs/performance.md says what each figure means.
 *
 * Each runs in a fresh folder of the system tests' harness, checks that the work was really done,
 * and hands its figures to `record`. */
#pragma once

#include "tests/support/harness.h"

enum { BENCH_CONNECTIONS = 64 };
/* Multiples of `jobs`: a million and ten million by default. */
enum { BENCH_BULK = 5, BENCH_AGED = 50 };

void bench_drain(int jobs);
void bench_floor(int jobs);
void bench_concurrency(int jobs);
void bench_notify(int jobs);
void bench_notify_arrays(int jobs);
void bench_slow_disk(int jobs);
void bench_not_due(int jobs);
void bench_paused(int jobs);
void bench_ordered(int jobs);
void bench_aged(int jobs);
void bench_backlog(int jobs);
void bench_workers(int jobs);
void bench_lookups(int jobs);
void bench_report(int jobs);
void bench_reading(int jobs);
void bench_slow_gateway(int jobs);
void bench_file(int jobs);
void bench_next_month(int jobs);
void bench_batch_actions(int jobs);
void bench_console(int jobs);
void bench_features(int jobs);
void bench_arrays(int jobs);
void bench_reconcile(int jobs);
void bench_submits(int jobs);
void bench_one_client(int jobs);
void bench_latency(int jobs);
void bench_recovery(int jobs);
void bench_idle(int jobs);
void bench_postgres(int jobs);
void bench_mysql(int jobs);
void bench_snapshot(int jobs);
void bench_machines(int jobs);
void bench_http(int jobs);
void bench_stripe(int jobs);
void bench_adyen(int jobs);
void bench_alipay(int jobs);
void bench_wechatpay(int jobs);
void bench_stripe_limit(int jobs);
void bench_wechatpay_limit(int jobs);
void bench_adyen_limit(int jobs);
void bench_alipay_limit(int jobs);
void bench_paypal_limit(int jobs);
void bench_http_limit(int jobs);

/* One run's value of a figure. Both texts are literals. */
void record(const char *figure, const char *unit, double value);
/* The same for a figure that has an aim, such as "at least 60". */
void record_against(const char *aim, const char *figure, const char *unit, double value);
/* What `drain` recorded in this run, for the benchmarks that are held against it. */
double drain_figure(const char *figure);

/* Ends the processes, frees what the harness returned, and enters a new, empty folder. */
void start_afresh(void);
/* A folder that outlives the runs: that of --keep, or else one that is removed at exit. */
const char *lasting_folder(void);

/* Sorts the values. `fraction` is 0.5 for the median. */
double quantile(double *values, size_t count, double fraction);
double seconds_since(int64_t began_us);
/* Of a living process, all its threads together. */
double cpu_seconds(pid_t pid);
