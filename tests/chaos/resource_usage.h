/* The private memory and the descriptors of one process, over its life. */
#pragma once

#include "tests/chaos/chaos_state.h"

enum { VITALS_MOST_SAMPLES = 1024 };

typedef enum { VITAL_PRIVATE_KB, VITAL_DESCRIPTORS, VITAL_KINDS } vital;

/* Starts as zero. */
typedef struct {
    pid_t pid;
    int64_t first_events;
    int64_t last_events;
    int64_t events_between_samples;
    size_t count;
    int64_t samples[VITAL_KINDS][VITALS_MOST_SAMPLES];
} vitals;

/* Takes a sample if one is due. They are spread evenly over the events heard, which stand for the
 * work done. Another `pid` than before starts afresh. */
void vitals_sample(vitals *chart, pid_t pid, int64_t events);

/* Reports, and complains unless both are flat. A life too short to tell is only reported. */
void vitals_judge(const vitals *chart, const char *role, trial *run);

/* The beginning of /proc/PID/NAME; empty if the process is gone. */
void read_about_process(pid_t pid, const char *name, char *text, size_t size);
