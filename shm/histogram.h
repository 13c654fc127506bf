/* Counts of how long something took, in fixed buckets. */
#pragma once

#include <stdint.h>

enum { HISTOGRAM_BOUNDS = 16, HISTOGRAM_BUCKETS = HISTOGRAM_BOUNDS + 1 };

/* The longest time of each bucket but the last, which takes the rest. */
extern const int64_t histogram_bounds_us[HISTOGRAM_BOUNDS];

/* Each time is counted in one bucket only. */
typedef struct {
    uint64_t counts[HISTOGRAM_BUCKETS];
    uint64_t sum_us;
} histogram;
