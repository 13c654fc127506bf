#include "shm/counters.h"

const int64_t histogram_bounds_us[HISTOGRAM_BOUNDS] = {
    500,    1000,   2500,    5000,    10000,   25000,    50000,    100000,
    250000, 500000, 1000000, 2500000, 5000000, 10000000, 30000000, 60000000,
};

static uint64_t reading(const _Atomic uint64_t *counter)
{
    return atomic_load_explicit(counter, memory_order_relaxed);
}

static void raise_by(_Atomic uint64_t *counter, uint64_t step)
{
    atomic_store_explicit(counter, reading(counter) + step, memory_order_relaxed);
}

static void note_time(time_counters *own, int64_t took_us)
{
    size_t bucket = 0;
    while (bucket < HISTOGRAM_BOUNDS && took_us > histogram_bounds_us[bucket])
        bucket++;
    raise_by(&own->counts[bucket], 1);
    raise_by(&own->sum_us, took_us > 0 ? (uint64_t)took_us : 0);
}

void counters_read_times(const time_counters *counters, histogram *total)
{
    for (size_t bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
        total->counts[bucket] += reading(&counters->counts[bucket]);
    total->sum_us += reading(&counters->sum_us);
}

void counters_note_call(call_counters *own, verdict said, int64_t took_us)
{
    raise_by(&own->verdicts[said], 1);
    note_time(&own->latency, took_us);
}

void counters_note_flushing(commit_counters *own, bool flushing)
{
    int64_t began_us = atomic_exchange(&own->began_us, flushing ? clock_boot_us() : 0);
    if (!flushing && began_us > 0)
        note_time(&own->latency, clock_boot_us() - began_us);
}

void counters_read_calls(const call_counters *counters, calls_view *total)
{
    for (verdict said = 0; said < VERDICTS; said++)
        total->verdicts[said] += reading(&counters->verdicts[said]);
    counters_read_times(&counters->latency, &total->latency);
}
