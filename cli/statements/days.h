/* Times and days in a zone, which is "Z" or an offset such as "+08:00". */
#pragma once

#include "core/statement.h"

/* RFC 3339, where `zone`, unless it is NULL, stands in for one that is left out. */
bool zoned_time_parse(span text, const char *zone, wall_time *time, fault *problem);

/* How far the zone is ahead of UTC. */
duration zone_offset(const char *zone);

period statement_day_of(wall_time time, const char *zone);
/* Whether the text is a date, "yesterday" or "today"; and if so, that day. */
bool statement_day(span text, const char *zone, period *day);
