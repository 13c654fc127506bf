#include "cli/statements/days.h"

#include <stdio.h>

#include "cli/files/words.h"

bool zoned_time_parse(span text, const char *zone, wall_time *time, fault *problem)
{
    enum { DATE_BYTES = sizeof "2030-01-31" - 1 };
    span clock = span_after(text, DATE_BYTES);
    if (clock.length == 0 || !is_digit(clock.bytes[clock.length - 1]) || span_has(clock, '+') ||
        span_has(clock, '-'))
        return wall_time_parse(text, time, problem);
    char zoned[64];
    if (zone != NULL && text_copy(zoned, sizeof zoned - strlen(zone), text)) {
        memcpy(zoned + text.length, zone, strlen(zone) + 1);
        if (wall_time_parse(span_of(zoned), time, problem))
            return true;
    }
    (void)wall_time_parse(text, time, problem);
    if (zone == NULL)
        fault_set(problem, FAULT_INVALID, "%s; --zone gives one to every time", problem->text);
    return false;
}

duration zone_offset(const char *zone)
{
    wall_time midnight = { 0 };
    fault unused;
    return zoned_time_parse(SPAN_LITERAL("1970-01-03 00:00:00"), zone, &midnight, &unused)
               ? MILLISECONDS(DAYS(2).ms - midnight.unix_ms)
               : MILLISECONDS(0);
}

period statement_day_of(wall_time time, const char *zone)
{
    int64_t from = time.unix_ms - (time.unix_ms + zone_offset(zone).ms) % DAYS(1).ms;
    return (period){ .from = { from }, .to = { from + DAYS(1).ms } };
}

bool statement_day(span text, const char *zone, period *day)
{
    wall_time time = clock_wall();
    char noon[sizeof "2030-01-31 12:00:00"];
    fault unused;
    time.unix_ms -= span_is(text, "yesterday") ? DAYS(1).ms : 0;
    bool is_day = span_is(text, "yesterday") || span_is(text, "today") ||
                  (snprintf(noon, sizeof noon, "%.*s 12:00:00", SPAN_ARGUMENTS(text)) ==
                       (int)sizeof noon - 1 &&
                   zoned_time_parse(span_of(noon), zone, &time, &unused));
    *day = statement_day_of(time, zone);
    return is_day;
}
