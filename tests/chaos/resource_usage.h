/* The private memory and the descriptors of one process, over its life. */
#pragma once

#include "tests/chaos/chaos_state.h"

enum { RESOURCE_USAGE_MOST_SAMPLES = 1024 };

typedef enum { RESOURCE_PRIVATE_KB, RESOURCE_DESCRIPTORS, RESOURCE_KINDS } resource;

/* Starts as zero. */
typedef struct {
    pid_t pid;
    int64_t first_events;
    int64_t last_events;
    int64_t events_between_samples;
    size_t count;
    int64_t samples[RESOURCE_KINDS][RESOURCE_USAGE_MOST_SAMPLES];
} resource_usage;

/* Takes a sample if one is due. They are spread evenly over the events heard, which stand for the
 * work done. Another `pid` than before starts afresh. */
void resource_usage_sample(resource_usage *chart, pid_t pid, int64_t events);

/* Reports, and complains unless both are flat. A life too short to tell is only reported. */
void resource_usage_judge(const resource_usage *chart, const char *role, chaos_state *run);

/* The beginning of /proc/PID/NAME; empty if the process is gone. */
void read_about_process(pid_t pid, const char *name, char *text, size_t size);
