#include "tests/chaos/resource_usage.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Pools of connections, buffers and the ledger's journal of names take that long to fill, so
 * samples begin only then. */
enum { WARM_UP_EVENTS = 100000, LEAST_EVENTS_TO_JUDGE = 100000 };
enum { QUARTERS = 4, SPARE_KB = 3072, SPARE_DESCRIPTORS = 8 };

void read_about_process(pid_t pid, const char *name, char *text, size_t size)
{
    char path[96];
    snprintf(path, sizeof path, "/proc/%d/%s", (int)pid, name);
    read_beginning(path, text, size);
}

static int64_t private_kb(pid_t pid)
{
    static const char name[] = "RssAnon:";
    char status[4096];
    read_about_process(pid, "status", status, sizeof status);
    const char *line = strstr(status, name);
    return line != NULL ? strtoll(line + strlen(name), NULL, 10) : 0;
}

static int64_t descriptors(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/fd", (int)pid);
    DIR *folder = opendir(path);
    if (folder == NULL)
        return 0;
    int64_t count = 0;
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;)
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

static void thin_out(resource_usage *chart)
{
    chart->count /= 2;
    chart->events_between_samples *= 2;
    for (resource kind = 0; kind < RESOURCE_KINDS; kind++)
        for (size_t i = 0; i < chart->count; i++)
            chart->samples[kind][i] = chart->samples[kind][2 * i];
}

void resource_usage_sample(resource_usage *chart, pid_t pid, int64_t events)
{
    if (chart->pid != pid)
        *chart = (resource_usage){ .pid = pid,
                                   .first_events = events + WARM_UP_EVENTS,
                                   .last_events = events + WARM_UP_EVENTS,
                                   .events_between_samples = 256 };
    if (events < chart->last_events + chart->events_between_samples)
        return;
    if (chart->count == RESOURCE_USAGE_MOST_SAMPLES)
        thin_out(chart);
    chart->last_events = events;
    chart->samples[RESOURCE_PRIVATE_KB][chart->count] = private_kb(pid);
    chart->samples[RESOURCE_DESCRIPTORS][chart->count++] = descriptors(pid);
}

static int compare_samples(const void *left, const void *right)
{
    return (*(const int64_t *)left > *(const int64_t *)right) -
           (*(const int64_t *)left < *(const int64_t *)right);
}

typedef struct {
    int64_t median;
    int64_t most;
} level;

static level level_in_quarter(const resource_usage *chart, resource kind, size_t quarter)
{
    int64_t sorted[RESOURCE_USAGE_MOST_SAMPLES / QUARTERS];
    size_t count = chart->count / QUARTERS;
    memcpy(sorted, chart->samples[kind] + quarter * count, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_samples);
    return (level){ sorted[count / 2], sorted[count - 1] };
}

/* Memory rises with the largest burst so far, and descriptors come and go with connections. So the
 * last quarter is held against what was usual in the second, and against the most in the first. */
static bool is_flat(const resource_usage *chart, resource kind)
{
    static const char *const names[RESOURCE_KINDS] = { "private kB", "descriptors" };
    level levels[QUARTERS];
    buffer text = { 0 };
    for (size_t quarter = 0; quarter < QUARTERS; quarter++) {
        levels[quarter] = level_in_quarter(chart, kind, quarter);
        buffer_printf(&text, " %7" PRId64 " (%" PRId64 ")", levels[quarter].median,
                      levels[quarter].most);
    }
    report_line("  %-12s%s", names[kind], keep_text(&text));
    return levels[QUARTERS - 1].median <= (kind == RESOURCE_PRIVATE_KB
                                               ? levels[1].median + SPARE_KB
                                               : levels[0].most + SPARE_DESCRIPTORS);
}

void resource_usage_judge(const resource_usage *chart, const char *role, chaos_state *run)
{
    int64_t events = chart->last_events - chart->first_events;
    if (events < LEAST_EVENTS_TO_JUDGE || chart->count < QUARTERS) {
        report_line("no %s was watched for long enough to judge its memory and descriptors", role);
        if (run->events_heard >= 10L * LEAST_EVENTS_TO_JUDGE)
            complain(run, "no %s lived long, although one was spared", role);
        return;
    }
    report_line("one %s over %" PRId64 " events, median (and most) in each quarter:", role, events);
    if (!is_flat(chart, RESOURCE_PRIVATE_KB))
        complain(run, "the memory of a %s grows", role);
    if (!is_flat(chart, RESOURCE_DESCRIPTORS))
        complain(run, "the descriptors of a %s grow", role);
}
