#include "base/calendar.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <time.h>

#include "base/scan.h"

enum { DAY_SECONDS = 86400, DAY_MS = DAY_SECONDS * 1000 };

static bool take(span *rest, const char *word)
{
    size_t length = strlen(word);
    if (rest->bytes == NULL || rest->length < length || strncasecmp(rest->bytes, word, length) != 0)
        return false;
    *rest = span_after(*rest, length);
    return true;
}

/* Newer spreadsheets put a narrow no-break space before AM. */
static bool take_spaces(span *rest)
{
    size_t before = rest->length;
    while (rest->length > 0 &&
           (span_take_one_of(rest, " ") != 0 || ((unsigned char)rest->bytes[0] >= 0x80 &&
                                                 (take(rest, "\u00a0") || take(rest, "\u202f")))))
        continue;
    return rest->length < before;
}

/* Zones. */

static bool read_offset(span text, duration *offset)
{
    *offset = MILLISECONDS(0);
    if (span_take_one_of(&text, "Zz") != 0)
        return text.length == 0;
    bool named = take(&text, "UTC") || take(&text, "GMT");
    if (text.length == 0)
        return named;
    return utc_offset_parse(text, named ? 1 : 2, offset);
}

/* The C library takes a name that it cannot find for UTC, and says nothing. */
static bool is_in_tzdata(const char *name)
{
    const char *folder = getenv("TZDIR");
    buffer path = { 0 };
    buffer_printf(&path, "%s/%s",
                  folder != NULL && folder[0] != '\0' ? folder : "/usr/share/zoneinfo", name);
    FILE *file = fopen(buffer_text(&path), "rbe");
    buffer_free(&path);
    if (file == NULL)
        return false;
    char magic[4];
    bool found = fread(magic, sizeof magic, 1, file) == 1 && memcmp(magic, "TZif", 4) == 0;
    (void)fclose(file);
    return found;
}

bool time_zone_parse(span text, time_zone *zone, error *problem)
{
    *zone = (time_zone){ 0 };
    if (TEXT_COPY(zone->name, text) && read_offset(text, &zone->offset))
        return true;
    /* Those under right/ count leap seconds, which our clock does not. */
    zone->has_rules = zone->name[0] >= 'A' && zone->name[0] <= 'Z' && span_has(text, '/') &&
                      !span_has(text, '.') && is_in_tzdata(zone->name);
    if (zone->has_rules)
        return true;
    *zone = (time_zone){ 0 };
    return FAIL(problem, ERROR_INVALID,
                "\"%.*s\" is not a time zone: write UTC, an offset such as +08:00, or a name that "
                "this system's tzdata has, such as Europe/Madrid",
                SPAN_ARGUMENTS(text));
}

/* A zone's offsets in one day of UTC. No zone has changed twice in a day. */
typedef struct {
    bool filled;
    int64_t day;
    time_t change; /* the first second of `after` */
    long before, after;
} day_offsets;

static long local_offset(time_t second)
{
    struct tm parts = { 0 };
    localtime_r(&second, &parts);
    return parts.tm_gmtoff;
}

static void set_local_zone(const char *name)
{
    INVARIANT((name != NULL ? setenv("TZ", name, 1) : unsetenv("TZ")) == 0, "TZ can be set");
    tzset();
}

static day_offsets look_up_day(const char *name, int64_t day)
{
    const char *usual = getenv("TZ");
    char *kept = usual != NULL ? must_have(strdup(usual)) : NULL;
    set_local_zone(name);
    time_t low = (time_t)(day * DAY_SECONDS);
    day_offsets found = { .filled = true, .day = day, .change = low + DAY_SECONDS };
    found.before = local_offset(low);
    found.after = local_offset(found.change);
    while (found.before != found.after && found.change - low > 1) {
        time_t middle = low + (found.change - low) / 2;
        *(local_offset(middle) == found.before ? &low : &found.change) = middle;
    }
    set_local_zone(kept);
    free(kept);
    return found;
}

static int64_t day_number(int64_t ms)
{
    return ms / DAY_MS - (ms % DAY_MS < 0);
}

/* Changing the C library's zone reads a file, so the answers are kept. */
static day_offsets offsets_around(const time_zone *zone, int64_t unix_ms)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static time_zone kept_for;
    static day_offsets kept[2048];
    int64_t day = day_number(unix_ms);
    pthread_mutex_lock(&lock);
    if (strcmp(kept_for.name, zone->name) != 0) {
        kept_for = *zone;
        memset(kept, 0, sizeof kept);
    }
    day_offsets *place = &kept[(uint64_t)day % COUNT_OF(kept)];
    if (!place->filled || place->day != day)
        *place = look_up_day(zone->name, day);
    day_offsets found = *place;
    pthread_mutex_unlock(&lock);
    return found;
}

duration time_zone_offset(const time_zone *zone, wall_time time)
{
    if (!zone->has_rules)
        return zone->offset;
    day_offsets found = offsets_around(zone, time.unix_ms);
    return SECONDS(time.unix_ms < SECONDS(found.change).ms ? found.before : found.after);
}

static int64_t shown_at(const time_zone *zone, int64_t unix_ms)
{
    return unix_ms + time_zone_offset(zone, (wall_time){ unix_ms }).ms;
}

/* When the zone's clocks showed `local_ms`. If they skipped it, returns false, and `first` is when
 * they would have shown it. */
static bool find_moments(const time_zone *zone, int64_t local_ms, written_time *time)
{
    int64_t by_old = local_ms - time_zone_offset(zone, (wall_time){ local_ms - DAY_MS }).ms;
    int64_t by_new = local_ms - time_zone_offset(zone, (wall_time){ local_ms + DAY_MS }).ms;
    bool old_holds = by_old == by_new || shown_at(zone, by_old) == local_ms;
    bool new_holds = by_old != by_new && shown_at(zone, by_new) == local_ms;
    *time = (written_time){
        .kind = old_holds && new_holds ? WRITTEN_TWICE : WRITTEN_MOMENT,
        .first = { new_holds && !old_holds ? by_new : by_old },
        .last = { new_holds ? by_new : by_old },
    };
    return old_holds || new_holds;
}

/* Some zones skip midnight, and their day then begins at one o'clock. */
static written_time find_day(const time_zone *zone, int64_t local_midnight_ms)
{
    written_time start;
    written_time end;
    (void)find_moments(zone, local_midnight_ms, &start);
    (void)find_moments(zone, local_midnight_ms + DAY_MS, &end);
    return (written_time){ WRITTEN_DAY, start.first, { end.first.unix_ms - 1 } };
}

written_time time_zone_day(const time_zone *zone, wall_time time)
{
    return find_day(zone, day_number(shown_at(zone, time.unix_ms)) * DAY_MS);
}

/* Dates. */

bool date_form_parse(span text, date_form *form, error *problem)
{
    static const char *const orders[] = {
        [DATES_DAY_FIRST] = "dmy", [DATES_MONTH_FIRST] = "mdy", [DATES_YEAR_FIRST] = "ymd"
    };
    for (date_form tried = DATES_DAY_FIRST; tried <= DATES_YEAR_FIRST; tried++) {
        span rest = text;
        size_t found = 0;
        for (size_t i = 0; i < 3; i++) {
            const char letter[] = { orders[tried][i], '\0' };
            found += take(&rest, letter);
            while (take(&rest, letter))
                continue;
            (void)span_take_one_of(&rest, "/-. ");
        }
        if (found == 3 && rest.length == 0) {
            *form = tried;
            return true;
        }
    }
    return FAIL(problem, ERROR_INVALID,
                "\"%.*s\" is not a date form: write DD/MM/YYYY, MM/DD/YYYY or YYYY/MM/DD",
                SPAN_ARGUMENTS(text));
}

typedef struct {
    int value;
    size_t digits; /* 0 for a month's name */
} date_part;

static bool take_date_part(span *rest, date_part *part)
{
    static const char *const months[] = { "january",   "february", "march",    "april",
                                          "may",       "june",     "july",     "august",
                                          "september", "october",  "november", "december" };
    part->digits = span_take_digits(rest, 8, &part->value);
    for (size_t i = 0; i < COUNT_OF(months) && part->digits == 0; i++) {
        const char brief[] = { months[i][0], months[i][1], months[i][2], '\0' };
        part->value = (int)i + 1;
        if (take(rest, months[i]) || take(rest, brief))
            return true;
    }
    return part->digits > 0;
}

static bool take_date_parts(span *rest, date_part parts[3], bool *compact)
{
    if (!take_date_part(rest, &parts[0]))
        return false;
    *compact = parts[0].digits == 8;
    if (*compact) {
        int all = parts[0].value;
        parts[0] = (date_part){ all / 10000, 4 };
        parts[1] = (date_part){ all / 100 % 100, 2 };
        parts[2] = (date_part){ all % 100, 2 };
        return true;
    }
    char separator = span_take_one_of(rest, "-/. ");
    if (separator == 0)
        return parts[0].digits == 4 && take(rest, "年") && take_date_part(rest, &parts[1]) &&
               take(rest, "月") && take_date_part(rest, &parts[2]) && take(rest, "日");
    if (!take_date_part(rest, &parts[1]))
        return false;
    if (separator == ' ' && parts[0].digits > 0 && parts[1].digits > 0)
        return false;
    if (separator == ' ')
        (void)span_take_one_of(rest, ",");
    return span_take_one_of(rest, "-/. ") == separator && take_date_part(rest, &parts[2]);
}

typedef enum { DATE_GOOD, DATE_BAD, DATE_AMBIGUOUS, DATE_OF_OTHER_FORM } date_reading;

/* The order that the date itself shows, if it does. */
static date_form evident_form(const date_part parts[3])
{
    if (parts[0].digits == 4)
        return DATES_YEAR_FIRST;
    if (parts[0].digits == 0)
        return DATES_MONTH_FIRST;
    if (parts[2].digits != 4)
        return DATES_UNSTATED;
    if (parts[1].digits == 0 || parts[0].value > 12 || parts[0].value == parts[1].value)
        return DATES_DAY_FIRST;
    return parts[1].value > 12 ? DATES_MONTH_FIRST : DATES_UNSTATED;
}

static date_reading read_date(const date_part parts[3], date_form stated, int64_t *midnight_ms)
{
    static const struct {
        size_t year, month, day;
    } places[] = { [DATES_DAY_FIRST] = { 2, 1, 0 },
                   [DATES_MONTH_FIRST] = { 2, 0, 1 },
                   [DATES_YEAR_FIRST] = { 0, 1, 2 } };
    /* A stated form binds every date that it could be needed for: one that contradicts it shows
     * that its neighbours are being misread. */
    bool needs_no_form = parts[0].digits == 4 || parts[0].digits == 0 ||
                         (parts[1].digits == 0 && parts[2].digits == 4);
    date_form form = needs_no_form || stated == DATES_UNSTATED ? evident_form(parts) : stated;
    if (form == DATES_UNSTATED)
        return DATE_AMBIGUOUS;
    date_part year = parts[places[form].year];
    date_part month = parts[places[form].month];
    date_part day = parts[places[form].day];
    struct tm given = { .tm_year = year.digits == 2 ? year.value + 100 : year.value - 1900,
                        .tm_mon = month.value - 1,
                        .tm_mday = day.value };
    /* Dates come in runs, and the calendar is the costly part. */
    static _Thread_local struct tm last = { .tm_mday = 1, .tm_year = 70 };
    static _Thread_local int64_t last_ms;
    if (given.tm_mday != last.tm_mday || given.tm_mon != last.tm_mon ||
        given.tm_year != last.tm_year) {
        /* timegm carries 30 February over into March, which shows that there is no such day. */
        last = given;
        last_ms = (int64_t)timegm(&last) * 1000;
    }
    *midnight_ms = last_ms;
    if ((year.digits == 2 || year.digits == 4) && month.digits <= 2 && day.digits > 0 &&
        day.digits <= 2 && last.tm_mon == given.tm_mon && last.tm_mday == given.tm_mday)
        return DATE_GOOD;
    return evident_form(parts) != form && evident_form(parts) != DATES_UNSTATED ? DATE_OF_OTHER_FORM
                                                                                : DATE_BAD;
}

/* Times. */

static bool take_time_of_day(span *rest, bool compact, int64_t *ms)
{
    int hour = 0;
    int minute = 0;
    int second = 0;
    int fraction = 0;
    if (span_take_digits(rest, 2, &hour) == 0)
        return false;
    bool colons = span_take_one_of(rest, ":") != 0;
    if ((!colons && !compact) || span_take_digits(rest, 2, &minute) != 2)
        return false;
    if (!colons || span_take_one_of(rest, ":") != 0) {
        if (span_take_digits(rest, 2, &second) != 2)
            return false;
        fraction = span_take_fraction_ms(rest);
    }
    (void)take_spaces(rest);
    bool afternoon = take(rest, "PM");
    if (afternoon || take(rest, "AM")) {
        if (hour < 1 || hour > 12)
            return false;
        hour = hour % 12 + (afternoon ? 12 : 0);
        (void)take_spaces(rest);
    }
    *ms = SECONDS((hour * 60 + minute) * 60 + second).ms + fraction;
    return hour < 24 && minute < 60 && second < 60;
}

static bool refuse(span text, const char *reason, error *problem)
{
    return FAIL(problem, ERROR_INVALID, "\"%.*s\" %s", SPAN_ARGUMENTS(text), reason);
}

bool written_time_parse(span text, const time_style *style, written_time *time, error *problem)
{
    static const char *const reasons[] = {
        [DATE_BAD] = "is not a date or time such as 2030-01-31, 2030/1/31 9:00 or "
                     "2030-01-31T09:00:00Z",
        [DATE_AMBIGUOUS] = "could be more than one date: give the date form, such as DD/MM/YYYY or "
                           "MM/DD/YYYY, with --date-form",
        [DATE_OF_OTHER_FORM] = "is not in the date form that was given",
    };
    span rest = text;
    date_part parts[3];
    bool compact = false;
    int64_t local_ms = 0;
    int64_t of_day_ms = 0;
    if (!take_date_parts(&rest, parts, &compact))
        return refuse(text, reasons[DATE_BAD], problem);
    bool is_day = rest.length == 0;
    if (!is_day) {
        (void)span_take_one_of(&rest, "Tt,");
        (void)take_spaces(&rest);
    }
    const time_zone *zone = &style->zone;
    time_zone own = { .name = "its own" };
    if (!is_day && (!take_time_of_day(&rest, compact, &of_day_ms) ||
                    (rest.length > 0 && !read_offset(rest, &own.offset))))
        return refuse(text, reasons[DATE_BAD], problem);
    date_reading date = read_date(parts, style->dates, &local_ms);
    if (date != DATE_GOOD)
        return refuse(text, reasons[date], problem);
    zone = rest.length > 0 ? &own : zone;
    if (!time_zone_is_known(zone))
        return refuse(text, "has no time zone: give one, such as UTC or Europe/Madrid, with --zone",
                      problem);
    if (is_day)
        *time = find_day(zone, local_ms);
    if (is_day ? time->last.unix_ms < time->first.unix_ms
               : !find_moments(zone, local_ms + of_day_ms, time))
        return FAIL(problem, ERROR_INVALID,
                    "\"%.*s\" never came in %s, where the clocks were put forward: is that the "
                    "right zone?",
                    SPAN_ARGUMENTS(text), zone->name);
    if (time->first.unix_ms < 0 || time->last.unix_ms >= YEAR_10000_MS)
        return refuse(text, "is not between 1970 and 9999", problem);
    /* 0 would stand for "none". */
    time->first.unix_ms += time->first.unix_ms == 0;
    time->last.unix_ms += time->last.unix_ms == 0;
    return true;
}

bool written_moment_parse(span text, const time_style *style, wall_time *time, error *problem)
{
    written_time written;
    if (!written_time_parse(text, style, &written, problem))
        return false;
    *time = written.first;
    return written.kind != WRITTEN_TWICE ||
           FAIL(problem, ERROR_INVALID,
                "\"%.*s\" came twice in %s, where the clocks were put back: end it with its offset",
                SPAN_ARGUMENTS(text), style->zone.name);
}
