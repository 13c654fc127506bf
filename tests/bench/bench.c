/* Runs the chosen benchmarks in turn, several times, and prints the median of each figure. */
#include "tests/bench/bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_RUNS = 99, MOST_FIGURES = 128, MOST_JOBS = 100000000 };

typedef struct {
    const char *name;
    void (*run)(int jobs);
    bool chosen;
} benchmark;

static benchmark benchmarks[] = {
    { "drain", bench_drain, false },         { "floor", bench_floor, false },
    { "file", bench_file, false },           { "submits", bench_submits, false },
    { "latency", bench_latency, false },     { "recovery", bench_recovery, false },
    { "idle", bench_idle, false },           { "reconcile", bench_reconcile, false },
    { "http", bench_http, false },           { "stripe", bench_stripe, false },
    { "adyen", bench_adyen, false },         { "alipay", bench_alipay, false },
    { "wechatpay", bench_wechatpay, false },
};

typedef struct {
    const benchmark *source;
    const char *figure;
    const char *unit;
    size_t count;
    double values[MOST_RUNS];
} table_row;

static table_row table[MOST_FIGURES];
static const benchmark *running;

void record(const char *figure, const char *unit, double value)
{
    table_row *row = table;
    while (row->source != NULL && (row->source != running || strcmp(row->figure, figure) != 0))
        row++;
    INVARIANT(row < table + MOST_FIGURES - 1, "the table has a row for every figure");
    if (row->source == NULL)
        *row = (table_row){ .source = running, .figure = figure, .unit = unit };
    row->values[row->count++] = value;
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
    printf("| %-9s | %-28s | %-7s | %9s | %9s | %9s |\n", "Benchmark", "Figure", "Unit", "Median",
           "Least", "Most");
    puts("|-----------|------------------------------|---------|----------:|----------:|----------:"
         "|");
    for (table_row *row = table; row->source != NULL; row++) {
        double median = quantile(row->values, row->count, 0.5);
        int decimals = (median < 100) + (median < 10);
        printf("| %-9s | %-28s | %-7s | %9.*f | %9.*f | %9.*f |\n", row->source->name, row->figure,
               row->unit, decimals, median, decimals, row->values[0], decimals,
               row->values[row->count - 1]);
    }
}

/* Also runs at exit, which is where a failed check leads. */
static void clear_up(void)
{
    static bool clearing;
    if (running == NULL || clearing)
        return;
    clearing = true;
    processes_end(true);
    scratch_end();
}

static void run_once(const benchmark *chosen, int jobs)
{
    scratch_begin();
    running = chosen;
    chosen->run(jobs);
    running = NULL;
    bool sound = processes_end(false);
    scratch_end();
    assert_true(sound);
}

static bool choose(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(benchmarks); i++)
        if (strcmp(benchmarks[i].name, name) == 0)
            return benchmarks[i].chosen = true;
    return false;
}

static int refuse_usage(void)
{
    fputs("usage: bench [--runs COUNT] [--jobs COUNT] [BENCHMARK...]\nbenchmarks:", stderr);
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
        } else {
            understood = choose(arguments[i]);
            all = false;
        }
        if (!understood)
            return refuse_usage();
    }

    atexit(clear_up);
    for (int run = 1; run <= runs; run++) {
        fprintf(stderr, "run %d of %d\n", run, (int)runs);
        for (size_t i = 0; i < COUNT_OF(benchmarks); i++)
            if (all || benchmarks[i].chosen)
                run_once(&benchmarks[i], (int)jobs);
    }
    print_table();
    return 0;
}
