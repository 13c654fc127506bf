/* Time zones, and times as people and spreadsheets write them. */
#pragma once

#include "base/clock.h"

/* A value that may be copied. { 0 } stands for "not known". */
typedef struct {
    char name[64];
    bool has_rules; /* it is in the system's tzdata; otherwise it is always `offset` */
    duration offset;
} time_zone;

#define ZONE_UTC ((time_zone){ .name = "UTC" })

static inline bool time_zone_is_known(const time_zone *zone)
{
    return zone->name[0] != '\0';
}

/* UTC, an offset such as +08:00, or a name such as Europe/Madrid. Abbreviations are refused, since
 * CST is three zones and tzdata's CET is not the fixed offset that a report means by it. */
bool time_zone_parse(span text, time_zone *zone, error *problem);

/* How far a known zone is ahead of UTC at that time. The C library has one zone for the whole
 * process, so with a named one this and what follows set TZ for a moment: no other thread may read
 * the environment or the local time meanwhile. */
duration time_zone_offset(const time_zone *zone, wall_time time);

typedef enum { DATES_UNSTATED, DATES_DAY_FIRST, DATES_MONTH_FIRST, DATES_YEAR_FIRST } date_form;

/* Such as DD/MM/YYYY, M/D/YY or dmy. Only the order counts. */
bool date_form_parse(span text, date_form *form, error *problem);

/* What a file's times leave unsaid. */
typedef struct {
    time_zone zone;
    date_form dates;
} time_style;

typedef enum {
    WRITTEN_MOMENT, /* `first` and `last` are the same. Seconds that are left out are 0 */
    WRITTEN_DAY,    /* a date alone: the first and last millisecond of its 23 to 25 hours */
    WRITTEN_TWICE,  /* the clocks were put back, and showed it at `first` and again at `last` */
} written_kind;

typedef struct {
    written_kind kind;
    wall_time first, last;
} written_time;

/* The day of a known zone that the time falls in. */
written_time time_zone_day(const time_zone *zone, wall_time time);

/* Reads a date, then perhaps a time of day, then perhaps Z, UTC, GMT or an offset:
 *
 *     2030-01-31T09:00:00.5+08:00   2030/1/31 9:00   31.01.2030   1/31/2030 9:00 PM
 *     31-Jan-2030   January 31, 2030   2030年1月31日   20300131   20300131090000
 *
 * It refuses what the style leaves ambiguous: no zone, 03/04/2030, or a year of two digits.
 * It also refuses a time that the zone's clocks skipped. Years are from 1970 to 9999. */
bool written_time_parse(span text, const time_style *style, written_time *time, error *problem);

/* The same for a caller that needs one moment. A date alone is the start of its day, and a time
 * that came twice is refused. */
bool written_moment_parse(span text, const time_style *style, wall_time *time, error *problem);
