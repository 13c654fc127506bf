#include "gateway/statements/days.h"

static period period_of(written_time day)
{
    return (period){ .from = day.first, .to = { day.last.unix_ms + 1 } };
}

period statement_day_of(wall_time time, const time_zone *zone)
{
    return period_of(time_zone_day(zone, time));
}

bool statement_day(span text, const time_style *style, period *day)
{
    *day = statement_day_of(clock_wall(), &style->zone);
    if (span_is(text, "yesterday"))
        *day = statement_day_of((wall_time){ day->from.unix_ms - 1 }, &style->zone);
    if (span_is(text, "yesterday") || span_is(text, "today"))
        return true;
    written_time written;
    error unused;
    if (!written_time_parse(text, style, &written, &unused) || written.kind != WRITTEN_DAY)
        return false;
    *day = period_of(written);
    return true;
}
