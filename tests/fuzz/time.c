/* Times and durations. */
#include <string.h>

#include "tests/fuzz/target.h"

static void give_seeds(seed_taker *take)
{
    give_texts(take, true,
               WORDS("2030-01-31T09:00:00Z", "2028-02-29 23:59:59.123456+08:00",
                     "1970-01-01t00:00:00z", "9999-12-31T23:59:59.999Z", "2030-06-01T00:00:00-0330",
                     "2030-06-01 12:00:00+08", "250ms", "30s", "5m", "24h", "36500d", "0s"));
    give_texts(take, false,
               WORDS("2030-01-31T09:00:00", "2030-02-30T00:00:00Z", "1970-01-01T00:00:00+01:00",
                     "2030-01-31T09:00:00+24:00", "36501d", "1.5s", "-1s", "30", ""));
}

static bool try_time(span text)
{
    error problem;
    wall_time time;
    wall_time again;
    if (!wall_time_parse(text, &time, &problem)) {
        check_error(&problem);
        return false;
    }
    time_text shown = wall_time_format(time);
    INVARIANT(time.unix_ms > 0, "no time is taken for none");
    INVARIANT(wall_time_parse(span_of(shown.text), &again, &problem) &&
                  again.unix_ms == time.unix_ms,
              "a time reads back as it is shown");
    INVARIANT(text.bytes[text.length - 1] != 'Z' ||
                  (memcmp(text.bytes, shown.text, 10) == 0 &&
                   memcmp(text.bytes + 11, shown.text + 11, 8) == 0),
              "a time in UTC keeps its day and its second");
    return true;
}

static bool try_duration(span text)
{
    error problem;
    duration length;
    duration again;
    if (!duration_parse(text, &length, &problem)) {
        check_error(&problem);
        return false;
    }
    INVARIANT(length.ms >= 0 && length.ms <= DAYS(36500).ms, "a duration is within its limits");
    INVARIANT(duration_parse(span_of(duration_format(length).text), &again, &problem) &&
                  again.ms == length.ms,
              "a duration reads back as it is shown");
    return true;
}

static bool try(span text)
{
    return try_time(text) || try_duration(text);
}

const fuzz_target fuzz_time = { .name = "time", .give_seeds = give_seeds, .try = try };
