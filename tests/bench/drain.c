/* Whole commands on a large file: storing it, paying it, and reconciling it. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/bench/workload.h"

enum { SAMPLE_MS = 50 };

typedef struct {
    double seconds;
    double cpu_seconds;
    double private_mb;
    double resident_mb;
} cost;

static double megabytes_at(const char *status, const char *name)
{
    const char *line = strstr(status, name);
    return line != NULL ? strtod(line + strlen(name), NULL) * 1024 / 1e6 : 0;
}

static void add_memory(pid_t pid, cost *sum)
{
    /* A worker may end at any moment. */
    char status[4096] = "";
    FILE *file = fopen(formatted("/proc/%d/status", (int)pid), "re");
    if (file == NULL)
        return;
    status[fread(status, 1, sizeof status - 1, file)] = '\0';
    fclose(file);
    sum->private_mb += megabytes_at(status, "RssAnon:");
    sum->resident_mb += megabytes_at(status, "VmRSS:");
}

static void sample_memory(pid_t command, json_t *workers, cost *peak)
{
    cost now = { 0 };
    add_memory(command, &now);
    for (size_t i = 0; i < json_array_size(workers); i++)
        add_memory((pid_t)integer_at(json_array_get(workers, i), "pid"), &now);
    peak->private_mb = fmax(peak->private_mb, now.private_mb);
    peak->resident_mb = fmax(peak->resident_mb, now.resident_mb);
}

/* Of a child that has ended, with all the children that it reaped. Only the bare system call gives
 * this and leaves the child unreaped. */
static double cpu_seconds_of_family(pid_t pid)
{
    siginfo_t end;
    struct rusage used = { 0 };
    assert_return_code(syscall(SYS_waitid, P_PID, pid, &end, WEXITED | WNOWAIT, &used), errno);
    return (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
           (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6;
}

static cost measure_command(const char *line)
{
    cost spent = { 0 };
    json_t *workers = NULL;
    int64_t began_us = clock_boot_us();
    process *command = bursar_start("%s", line);
    do {
        if (json_array_size(workers) == 0)
            workers = value_at(api_get("/v1/status").json, "workers");
        sample_memory(command->pid, workers, &spent);
    } while (!ends_within(command->pid, SAMPLE_MS));
    spent.seconds = seconds_since(began_us);
    assert_exit(command, 0);
    spent.cpu_seconds = cpu_seconds_of_family(command->pid);
    return spent;
}

static void record_cost(cost spent, int jobs)
{
    record("rate", "jobs/s", jobs / spent.seconds);
    record("CPU a job", "us", spent.cpu_seconds * 1e6 / jobs);
    record("peak private memory", "MB", spent.private_mb);
    record("peak RSS", "MB", spent.resident_mb);
    record("ledger a job", "bytes", (double)integer_at(status_now(), "ledger.used_bytes") / jobs);
}

void bench_drain(int jobs)
{
    configure_defaults(start_nginx(), "");
    write_payment_file("payments.csv", jobs);
    assert_exit(bursar("submit payments.csv"), 0);
    cost spent = measure_command("run");
    assert_int_equal(jobs_in("succeeded"), jobs);
    record_cost(spent, jobs);
}

void bench_file(int jobs)
{
    configure_defaults(formatted("http://127.0.0.1:%d", free_port()), "");
    write_payment_file("payments.csv", jobs);
    cost spent = measure_command("submit payments.csv");
    assert_int_equal(jobs_in("pending"), jobs);
    record_cost(spent, jobs);
}

/* Adopts the payments, and lists them in two statements: in their order, and scattered. */
static void write_statements(int jobs)
{
    const int64_t stride = 100000007; /* a prime beyond any number of jobs */
    buffer texts[3] = { 0 };
    buffer_add_text(&texts[2], "id,gateway_id,amount_minor,currency,state,customer,reference\n");
    for (int64_t nth = 0; nth < 2 * (int64_t)jobs; nth++) {
        buffer *text = &texts[nth / jobs];
        payment row = nth_payment((int)(nth < jobs ? nth : nth * stride % jobs));
        if (text->length == 0)
            buffer_add_text(text, "key,gateway_id,type,amount,currency,time\n");
        buffer_printf(text, "%s,tx_%s,charge,%d.%02d,USD,%s\n", row.id, row.id,
                      row.amount_minor / 100, row.amount_minor % 100,
                      wall_time_format(clock_wall()).text);
        if (nth < jobs)
            buffer_printf(&texts[2], "%s,tx_%s,%d,USD,succeeded,%s,%s\n", row.id, row.id,
                          row.amount_minor, row.customer, row.reference);
    }
    static const char *const names[] = { "ordered.csv", "scattered.csv", "paid.csv" };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        write_bytes(names[i], buffer_span(&texts[i]));
        buffer_free(&texts[i]);
    }
    assert_exit(bursar("adopt paid.csv"), 0);
}

/* Pays one job after another until the command has ended, and returns the longest that one took. */
static double slowest_payment_during(const process *command)
{
    double slowest = 0;
    for (int nth = 0; !ends_within(command->pid, SAMPLE_MS); nth++) {
        int64_t began_us = clock_boot_us();
        const char *job = formatted("{'id': 'live-%d', 'amount': '1.00', 'currency': 'USD'}", nth);
        assert_at(api_post("/v1/jobs?wait=60s", job).json, "state", "succeeded");
        slowest = fmax(slowest, seconds_since(began_us));
    }
    return slowest;
}

void bench_reconcile(int jobs)
{
    configure_defaults(start_nginx(), "");
    write_statements(jobs);
    process *service = serve();
    double cpu_before = cpu_seconds(service->pid);
    cost spent = measure_command("reconcile ordered.csv");
    assert_int_equal(integer_at(bursar("reconciliations --json")->json, "matched"), jobs);
    record("rate", "rows/s", jobs / spent.seconds);
    record("CPU a row", "us",
           (spent.cpu_seconds + cpu_seconds(service->pid) - cpu_before) * 1e6 / jobs);
    record("peak private memory", "MB", spent.private_mb);
    record("rate, rows scattered", "rows/s",
           jobs / measure_command("reconcile scattered.csv").seconds);
    process *command = bursar_start("reconcile ordered.csv");
    record("slowest payment meanwhile", "ms", slowest_payment_during(command) * 1e3);
    assert_exit(command, 0);
}
