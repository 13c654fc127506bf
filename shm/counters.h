/* Counters on the job board that only rise, for the status to read.
 *
 * Each has one writer at a time and cache lines of its own, and nothing is decided by it. So,
 * unlike the rest of the board, it is read and written with no ordering, which costs no more than a
 * plain addition. A death between two stores leaves one call partly counted. */
#pragma once

#include <stdalign.h>
#include <stdatomic.h>

#include "shm/view.h"

typedef struct {
    _Atomic uint64_t counts[HISTOGRAM_BUCKETS];
    _Atomic uint64_t sum_us;
} time_counters;

/* One worker slot's calls to one gateway. */
typedef struct {
    alignas(64) _Atomic uint64_t verdicts[VERDICTS];
    time_counters latency;
} call_counters;

/* One process's commits. */
typedef struct {
    alignas(64) time_counters latency;
    _Atomic int64_t began_us; /* 0 between commits */
} commit_counters;

void counters_note_call(call_counters *own, verdict said, int64_t took_us);

/* To be called at each change of write phase. */
void counters_note_flushing(commit_counters *own, bool flushing);

/* Each adds a counter's reading to `total`. */
void counters_read_calls(const call_counters *counters, calls_view *total);
void counters_read_times(const time_counters *counters, histogram *total);
