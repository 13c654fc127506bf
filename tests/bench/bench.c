/* Runs the chosen benchmarks in turn, several times, and prints the median of each figure. */
#include "tests/bench/bench.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "tests/bench/measure.h"

enum { MOST_RUNS = 99, MOST_FIGURES = 384, MOST_JOBS = 10000000 };

typedef struct {
    const char *name;
    void (*run)(int jobs);
    bool needs_drain;
    bool needs_aged_ledger;
    bool only_once; /* it takes long, and its figure is steady */
} benchmark;

/* `drain` comes first, and next those that are held against it. */
static const benchmark benchmarks[] = {
    { "drain", .run = bench_drain },
    { "floor", bench_floor, .needs_drain = true },
    { "notify", bench_notify, .needs_drain = true },
    { "notify-arrays", bench_notify_arrays, .needs_drain = true },
    { "slow-disk", bench_slow_disk, .needs_drain = true },
    { "not-due", bench_not_due, .needs_drain = true },
    { "paused", bench_paused, .needs_drain = true },
    { "ordered", bench_ordered, .needs_drain = true },
    { "aged", bench_aged, .needs_drain = true, .needs_aged_ledger = true },
    { "backlog", bench_backlog, .needs_drain = true, .only_once = true },
    { "lookups", bench_lookups, .needs_aged_ledger = true },
    { "report", bench_report, .needs_aged_ledger = true },
    { "reading", .run = bench_reading },
    { "workers", .run = bench_workers },
    { "concurrency", .run = bench_concurrency },
    { "slow-gateway", .run = bench_slow_gateway },
    { "file", .run = bench_file },
    { "next-month", .run = bench_next_month },
    { "batch-actions", .run = bench_batch_actions },
    { "console", .run = bench_console, .only_once = true },
    { "features", .run = bench_features, .only_once = true },
    { "arrays", .run = bench_arrays },
    { "submits", .run = bench_submits },
    { "one-client", .run = bench_one_client },
    { "latency", .run = bench_latency },
    { "recovery", .run = bench_recovery },
    { "idle", .run = bench_idle },
    { "reconcile", bench_reconcile, .needs_drain = true },
    { "postgres", .run = bench_postgres },
    { "mysql", .run = bench_mysql },
    { "snapshot", .run = bench_snapshot },
    { "machines", .run = bench_machines, .only_once = true },
    { "http", .run = bench_http },
    { "stripe", .run = bench_stripe },
    { "adyen", .run = bench_adyen },
    { "alipay", .run = bench_alipay },
    { "wechatpay", .run = bench_wechatpay },
    { "stripe-limit", bench_stripe_limit, .only_once = true },
    { "wechatpay-limit", bench_wechatpay_limit, .only_once = true },
    { "adyen-limit", bench_adyen_limit, .only_once = true },
    { "alipay-limit", bench_alipay_limit, .only_once = true },
    { "paypal-limit", bench_paypal_limit, .only_once = true },
    { "http-limit", bench_http_limit, .only_once = true },
};

typedef struct {
    const benchmark *source;
    const char *figure;
    const char *unit;
    const char *aim;
    size_t count;
    double values[MOST_RUNS];
} table_row;

static bool chosen[COUNT_OF(benchmarks)];
static table_row table[MOST_FIGURES];
static const benchmark *running;
static char lasting[PATH_MAX];
static bool keeping;
static bool needs_aged_ledger;

/* The first free row if there is none yet. A NULL `unit` matches any. */
static table_row *row_for(const benchmark *source, const char *figure, const char *unit)
{
    table_row *row = table;
    while (row->source != NULL && (row->source != source || strcmp(row->figure, figure) != 0 ||
                                   (unit != NULL && strcmp(row->unit, unit) != 0)))
        row++;
    INVARIANT(row < table + MOST_FIGURES - 1, "the table has a row for every figure");
    return row;
}

void record_against(const char *aim, const char *figure, const char *unit, double value)
{
    table_row *row = row_for(running, figure, unit);
    if (row->source == NULL)
        *row = (table_row){ .source = running, .figure = figure, .unit = unit, .aim = aim };
    row->values[row->count++] = value;
}

void record(const char *figure, const char *unit, double value)
{
    record_against("", figure, unit, value);
}

double drain_figure(const char *figure)
{
    const table_row *row = row_for(&benchmarks[0], figure, NULL);
    INVARIANT(running->needs_drain && row->count > 0, "drain has run, and has that figure");
    return row->values[row->count - 1];
}

static int compare_values(const void *left, const void *right)
{
    double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

double quantile(double *values, size_t count, double fraction)
{
    qsort(values, count, sizeof *values, compare_values);
    double place = (double)(count - 1) * fraction;
    size_t below = (size_t)place;
    size_t above = below + 1 < count ? below + 1 : below;
    return values[below] + (values[above] - values[below]) * (place - (double)below);
}

double seconds_since(int64_t began_us)
{
    return (double)(clock_boot_us() - began_us) / 1e6;
}

double cpu_seconds(pid_t pid)
{
    clockid_t its_clock = 0;
    struct timespec used = { 0 };
    if (clock_getcpuclockid(pid, &its_clock) != 0 || clock_gettime(its_clock, &used) != 0)
        give_up("cannot read the CPU time of process %d", (int)pid);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static void print_table(void)
{
    printf("| %-12s | %-27s | %-9s | %9s | %9s | %9s | %-12s |\n", "Benchmark", "Figure", "Unit",
           "Median", "Least", "Most", "Aim");
    puts("|--------------|-----------------------------|-----------|"
         "----------:|----------:|----------:|--------------|");
    for (table_row *row = table; row->source != NULL; row++) {
        double median = quantile(row->values, row->count, 0.5);
        int decimals = (median < 100) + (median < 10);
        printf("| %-12s | %-27s | %-9s | %9.*f | %9.*f | %9.*f | %-12s |\n", row->source->name,
               row->figure, row->unit, decimals, median, decimals, row->values[0], decimals,
               row->values[row->count - 1], row->aim);
    }
}

void start_afresh(void)
{
    bool sound = processes_end(false);
    scratch_end();
    scratch_begin();
    assert_true(sound);
}

const char *lasting_folder(void)
{
    if (lasting[0] == '\0') {
        char name[] = "../bursar-bench-XXXXXX";
        if (mkdtemp(name) == NULL || realpath(name, lasting) == NULL)
            give_up("cannot make a folder for the aged ledger: %s", strerror(errno));
    }
    return lasting;
}

/* Runs at exit, which is also where a failed check leads. */
static void clear_up(void)
{
    processes_end(true);
    /* Within the scratch folder, it is removed with that. */
    if (lasting[0] != '\0' && !keeping && rename(lasting, "lasting") != 0)
        perror(lasting);
    scratch_end();
}

static void run_in_turn(int run, int jobs)
{
    for (size_t i = 0; i < COUNT_OF(benchmarks); i++) {
        running = &benchmarks[i];
        if (chosen[i] && (run == 1 || !running->only_once)) {
            running->run(jobs);
            start_afresh();
        }
    }
}

/* NULL chooses all. */
static bool choose(const char *name)
{
    bool known = false;
    for (size_t i = 0; i < COUNT_OF(benchmarks); i++) {
        if (name == NULL || strcmp(benchmarks[i].name, name) == 0) {
            known = chosen[i] = true;
            chosen[0] = chosen[0] || benchmarks[i].needs_drain;
            needs_aged_ledger = needs_aged_ledger || benchmarks[i].needs_aged_ledger;
        }
    }
    return known;
}

static bool keep_in(const char *folder)
{
    keeping = folder != NULL && (mkdir(folder, 0700) == 0 || errno == EEXIST) &&
              realpath(folder, lasting) != NULL;
    if (folder != NULL && !keeping)
        perror(folder);
    return keeping;
}

static int refuse_usage(void)
{
    fputs("usage: bench [--runs COUNT] [--jobs COUNT] [--keep FOLDER] [BENCHMARK...]\nbenchmarks:",
          stderr);
    for (size_t i = 0; i < COUNT_OF(benchmarks); i++)
        fprintf(stderr, " %s", benchmarks[i].name);
    fputs("\n", stderr);
    return 2;
}

int main(int count, char **arguments)
{
    int64_t runs = 5;
    int64_t jobs = 200000;
    bool all = true;
    for (int i = 1; i < count; i++) {
        bool understood = false;
        if (strcmp(arguments[i], "--runs") == 0) {
            understood = span_to_integer(span_of(arguments[++i]), 1, MOST_RUNS, &runs);
        } else if (strcmp(arguments[i], "--jobs") == 0) {
            understood = span_to_integer(span_of(arguments[++i]), 1000, MOST_JOBS, &jobs);
        } else if (strcmp(arguments[i], "--keep") == 0) {
            understood = keep_in(arguments[++i]);
        } else {
            understood = choose(arguments[i]);
            all = false;
        }
        if (!understood)
            return refuse_usage();
    }

    if (all)
        choose(NULL);
    scratch_begin();
    atexit(clear_up);
    /* Now, so that its minutes do not come between a figure and its baseline. */
    if (needs_aged_ledger) {
        aged_ledger((int)jobs);
        start_afresh();
    }
    for (int run = 1; run <= runs; run++) {
        fprintf(stderr, "run %d of %d\n", run, (int)runs);
        run_in_turn(run, (int)jobs);
    }
    print_table();
    return 0;
}
