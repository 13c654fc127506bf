/* How far the wall clock is believed.
 *
 * The steady clock says what the wall clock should read, going by the last reading that was
 * believed. A reading far from that is a jump; so is the time that a machine was off. Until a jump
 * is confirmed, the true time is taken to lie anywhere between the two. */
#pragma once

#include "base/clock.h"

/* Two clocks that differ by no more than this agree. */
#define CLOCK_TOLERANCE MINUTES(5)
/* A time service can be wrong for a moment, and a gateway can share our clock. */
#define CLOCK_PROBATION MINUTES(1)

/* Who says that the wall clock is right, besides the kernel. Stored: add at the end. */
typedef enum {
    TIME_SOURCE_NONE,
    TIME_SOURCE_GATEWAY,
    TIME_SOURCE_PERSON,
    TIME_SOURCES
} time_source;

/* All zero to begin with: the first reading is believed. */
typedef struct {
    wall_time believed; /* the last reading that was, */
    steady_time believed_at;
    /* The jump that awaits confirmation. */
    duration jump; /* forwards if positive; 0 for none */
    steady_time jump_seen;
    time_source confirmed_by;
} timekeeping;

/* From the clocks as they were read, to the time that decisions go by. */
instant timekeeping_judge(timekeeping *kept, instant read);

bool clocks_agree(wall_time left, wall_time right);
