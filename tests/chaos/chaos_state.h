/* What the parts of a chaos run share. Besides the main thread there is one that submits through
 * the API and one that receives events; those two must not use the harness. */
#pragma once

#include <stdatomic.h>

#include "tests/chaos/chaos.h"
#include "tests/chaos/job_plan.h"

typedef enum { NEVER_OFFERED, OFFERED, ACKNOWLEDGED } offer;

typedef struct {
    chaos_options options;
    sandbox mocks[MOCKS];
    int api_port;
    int callback_port;
    int receiver_port;
    int64_t began_us;

    /* An offer for each job number below `most_jobs`, written by whoever claimed the number. */
    uint8_t *offers;
    int64_t most_jobs;
    _Atomic int64_t claimed;
    _Atomic int64_t acknowledged;

    /* Written by the receiver: for each seq below `most_events` a digest of its id, or 0. */
    _Atomic uint32_t *heard;
    int64_t most_events;
    _Atomic int64_t events_heard; /* not counting repeats */
    _Atomic int64_t events_repeated;
    _Atomic int64_t refuses_until_us; /* written by the main thread */

    _Atomic int64_t complaints;
} chaos_state;

/* From 0 to 1: how near the run is to its number of jobs or its time. */
double run_progress(const chaos_state *run);

/* Notes a broken promise, from any thread. Returns whether it was among the few that are shown. */
bool complain(chaos_state *run, const char *pattern, ...) PRINTF_LIKE(2, 3);

/* A line of the run's report. */
void report_line(const char *pattern, ...) PRINTF_LIKE(1, 2);

/* A connection to the API for one thread. Unlike the harness, it keeps only the last reply. */
typedef struct caller caller;
caller *caller_new(const chaos_state *run);
void caller_free(caller *line);
/* A POST if there is a body. Returns the status, or 0 if no whole reply came. */
long caller_call(caller *line, const char *path, span body, span *reply);

#define CHAOS_TOKEN "chaos-0123456789abcdef"
