/* The two clocks, and times and durations as text.
 *
 * The wall clock is for people and may jump either way. The steady clock is for leases, time-outs
 * and settling: it never runs backwards, and never ahead of real time. */
#pragma once

#include "base/text.h"

typedef struct {
    int64_t ms;
} duration;

/* 0 stands for "none". */
typedef struct {
    int64_t unix_ms;
} wall_time;

/* Time on a ledger's own line, which goes on across reboots and leaves out the time that the
 * machine was off. 0 stands for "none". */
typedef struct {
    int64_t ms;
} steady_time;

/* One reading of both clocks. */
typedef struct {
    wall_time wall; /* the latest that it can be */
    steady_time steady;
    steady_time boot_began; /* a steady time before this one was read before the last reboot */
    bool wall_synchronised; /* the kernel says that a time service keeps the wall clock right */
    duration wall_doubt;    /* how much earlier it may be, while a jump awaits confirmation */
} instant;

/* The earliest that it can be. Whatever cannot be undone waits for this, and not for `wall`. */
static inline wall_time earliest_wall(instant now)
{
    return (wall_time){ now.wall.unix_ms - now.wall_doubt.ms };
}

/* False for no time. */
static inline bool has_surely_come(instant now, wall_time time)
{
    return time.unix_ms != 0 && time.unix_ms <= earliest_wall(now).unix_ms;
}

#define MILLISECONDS(count) ((duration){ (count) })
#define SECONDS(count) ((duration){ (count) * (int64_t)1000 })
#define MINUTES(count) SECONDS((count) * (int64_t)60)
#define HOURS(count) MINUTES((count) * (int64_t)60)
#define DAYS(count) HOURS((count) * (int64_t)24)

static inline steady_time steady_after(steady_time start, duration wait)
{
    return (steady_time){ start.ms + wait.ms };
}

/* For libev, which counts in seconds. */
static inline double duration_seconds(duration length)
{
    return (double)length.ms / 1000;
}

wall_time clock_wall(void);
/* Microseconds since boot, suspended time included. The same in every process. */
int64_t clock_boot_us(void);
/* No time: later than any such reading. */
#define NEVER_US INT64_MAX
bool clock_wall_is_synchronised(void);

/* A whole number and a unit: ms, s, m, h or d. At most 36500d. */
bool duration_parse(span text, duration *length, error *problem);

typedef struct {
    char text[32];
} time_text;

/* In the largest unit that is exact, as duration_parse reads it. */
time_text duration_format(duration length);

#define YEAR_10000_MS INT64_C(253402300800000)

/* +08:00, +0800 as strftime writes it, or +08 as PostgreSQL does. */
bool utc_offset_parse(span text, size_t least_hour_digits, duration *offset);

/* RFC 3339, from 1970 to 9999; an offset may also be +0800 or +08. A time with no offset from UTC
 * is refused as ambiguous. The first millisecond of 1970 is read as the second. */
bool wall_time_parse(span text, wall_time *time, error *problem);
/* RFC 3339 in UTC, to the millisecond. */
time_text wall_time_format(wall_time time);
