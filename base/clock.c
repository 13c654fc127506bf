#include "base/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/timex.h>
#include <time.h>

static const struct {
    const char *name;
    int64_t ms;
} units[] = { { "d", 86400000 }, { "h", 3600000 }, { "m", 60000 }, { "s", 1000 }, { "ms", 1 } };

static const int64_t longest_duration_ms = INT64_C(36500) * 86400000;
static const int64_t year_10000_ms = INT64_C(253402300800000);

static int64_t read_us(clockid_t clock)
{
    struct timespec now;
    INVARIANT(clock_gettime(clock, &now) == 0, "the system's clocks can be read");
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

wall_time clock_wall(void)
{
    return (wall_time){ read_us(CLOCK_REALTIME) / 1000 };
}

int64_t clock_boot_us(void)
{
    return read_us(CLOCK_BOOTTIME);
}

bool clock_wall_is_synchronised(void)
{
    struct timex state = { 0 };
    return adjtimex(&state) >= 0 && (state.status & STA_UNSYNC) == 0;
}

static size_t count_digits(span text)
{
    size_t count = 0;
    while (count < text.length && text.bytes[count] >= '0' && text.bytes[count] <= '9')
        count++;
    return count;
}

static span skip(span text, size_t length)
{
    return length < text.length ? (span){ text.bytes + length, text.length - length } : (span){ 0 };
}

bool duration_parse(span text, duration *length, error *problem)
{
    span digits = { text.bytes, count_digits(text) };
    for (size_t i = 0; i < COUNT_OF(units) && digits.length > 0; i++) {
        if (!span_is(skip(text, digits.length), units[i].name))
            continue;
        int64_t count = 0;
        if (!span_to_integer(digits, 0, longest_duration_ms / units[i].ms, &count))
            return FAIL(problem, ERROR_INVALID, "\"%.*s\" is longer than 36500d",
                        SPAN_ARGUMENTS(text));
        length->ms = count * units[i].ms;
        return true;
    }
    return FAIL(problem, ERROR_INVALID,
                "\"%.*s\" is not a duration: write a whole number and ms, s, m, h or d, as in 30s",
                SPAN_ARGUMENTS(text));
}

time_text duration_format(duration length)
{
    size_t unit = 0;
    while (units[unit].ms > 1 && (length.ms == 0 || length.ms % units[unit].ms != 0))
        unit++;
    time_text result;
    snprintf(result.text, sizeof result.text, "%" PRId64 "%s", length.ms / units[unit].ms,
             units[unit].name);
    return result;
}

/* Takes a number of `width` digits, then one of `separators`, if there are any. */
static bool take_field(span *rest, size_t width, const char *separators, int *value)
{
    int64_t number = 0;
    if (count_digits(*rest) != width ||
        !span_to_integer((span){ rest->bytes, width }, 0, 9999, &number))
        return false;
    *value = (int)number;
    *rest = skip(*rest, width);
    if (separators[0] == '\0')
        return true;
    if (rest->length == 0 || memchr(separators, rest->bytes[0], strlen(separators)) == NULL)
        return false;
    *rest = skip(*rest, 1);
    return true;
}

static bool take_date_and_time(span *rest, int64_t *unix_ms)
{
    struct tm given = { 0 };
    if (!take_field(rest, 4, "-", &given.tm_year) || !take_field(rest, 2, "-", &given.tm_mon) ||
        !take_field(rest, 2, "Tt ", &given.tm_mday) || !take_field(rest, 2, ":", &given.tm_hour) ||
        !take_field(rest, 2, ":", &given.tm_min) || !take_field(rest, 2, "", &given.tm_sec))
        return false;
    given.tm_year -= 1900;
    given.tm_mon -= 1;
    /* timegm carries 30 February over into March, which shows that there is no such day. */
    struct tm carried = given;
    *unix_ms = (int64_t)timegm(&carried) * 1000;
    return carried.tm_mon == given.tm_mon && carried.tm_mday == given.tm_mday &&
           carried.tm_hour == given.tm_hour && carried.tm_min == given.tm_min;
}

static int64_t take_fraction_ms(span *rest)
{
    if (rest->length == 0 || rest->bytes[0] != '.')
        return 0;
    size_t digits = count_digits(skip(*rest, 1));
    int64_t ms = 0;
    for (size_t i = 1; i <= 3; i++)
        ms = ms * 10 + (i <= digits ? rest->bytes[i] - '0' : 0);
    *rest = skip(*rest, digits > 0 ? digits + 1 : 0);
    return ms;
}

static bool read_offset(span text, int64_t *offset_ms)
{
    *offset_ms = 0;
    if (span_is(text, "Z") || span_is(text, "z"))
        return true;
    if (text.length < 3 || (text.bytes[0] != '+' && text.bytes[0] != '-'))
        return false;
    /* Besides +08:00, strftime writes +0800 and PostgreSQL +08. */
    span first = { text.bytes + 1, 2 };
    span rest = skip(text, text.length == 6 && text.bytes[3] == ':' ? 4 : 3);
    int hours = 0;
    int minutes = 0;
    if (!take_field(&first, 2, "", &hours) ||
        (rest.length > 0 && (rest.length != 2 || !take_field(&rest, 2, "", &minutes))))
        return false;
    *offset_ms = MINUTES(hours * 60 + minutes).ms * (text.bytes[0] == '-' ? -1 : 1);
    return hours < 24 && minutes < 60;
}

bool wall_time_parse(span text, wall_time *time, error *problem)
{
    span rest = text;
    int64_t local_ms = 0;
    int64_t offset_ms = 0;
    bool well_formed = take_date_and_time(&rest, &local_ms);
    local_ms += take_fraction_ms(&rest);
    if (well_formed && rest.length == 0)
        return FAIL(problem, ERROR_INVALID,
                    "\"%.*s\" has no time zone: end it with Z or an offset such as +08:00",
                    SPAN_ARGUMENTS(text));
    if (!well_formed || !read_offset(rest, &offset_ms))
        return FAIL(problem, ERROR_INVALID,
                    "\"%.*s\" is not an RFC 3339 time such as 2030-01-31T09:00:00Z",
                    SPAN_ARGUMENTS(text));
    if (local_ms - offset_ms < 0 || local_ms - offset_ms >= year_10000_ms)
        return FAIL(problem, ERROR_INVALID, "\"%.*s\" is not between 1970 and 9999",
                    SPAN_ARGUMENTS(text));
    /* 0 would stand for "none", and an expiry long past would become no expiry at all. */
    time->unix_ms = local_ms == offset_ms ? 1 : local_ms - offset_ms;
    return true;
}

time_text wall_time_format(wall_time time)
{
    /* Times come in runs within one second, and the calendar is the costly part. */
    static _Thread_local time_t last_second = -1;
    static _Thread_local time_text last;
    time_t second = (time_t)(time.unix_ms / 1000);
    if (second != last_second) {
        struct tm parts = { 0 };
        gmtime_r(&second, &parts);
        strftime(last.text, sizeof last.text, "%Y-%m-%dT%H:%M:%S.000Z", &parts);
        last_second = second;
    }
    time_text result = last;
    uint64_t ms = (uint64_t)time.unix_ms;
    for (size_t i = 22; i >= 20; i--, ms /= 10)
        result.text[i] = (char)('0' + ms % 10);
    return result;
}
