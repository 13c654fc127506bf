/* A statement's days. */
#pragma once

#include "base/calendar.h"
#include "core/statement.h"

#define CHINA_STANDARD_TIME                                      \
    {                                                            \
        .name = "+08:00", .offset = { INT64_C(8) * 3600 * 1000 } \
    }

period statement_day_of(wall_time time, const time_zone *zone);
/* Whether the text is a date, "yesterday" or "today"; and if so, that day. The zone is known. */
bool statement_day(span text, const time_style *style, period *day);
