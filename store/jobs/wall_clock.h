/* A jump of the wall clock that awaits confirmation. core/timekeeping.h has the rule. */
#pragma once

#include "core/timekeeping.h"
#include "store/ledger.h"

typedef struct {
    duration jump; /* forwards if positive; 0 if the clock is believed */
    wall_time reads;
    wall_time expected;
} wall_clock_figures;
wall_clock_figures wall_clock_measure(const transaction *open);

/* `source` says that it is now `time`, which counts if the wall clock agrees. Returns whether it
 * does. The transaction's time changes if that confirms the jump. */
bool wall_clock_confirm(transaction *open, time_source source, wall_time time);

/* Once the clock is believed, plans some of the jobs that were held for it. Returns when to call it
 * again, since nothing announces a confirmation: a reading of clock_boot_us, 0 for at once, or
 * NEVER_US. */
int64_t wall_clock_release_jobs(transaction *open);
