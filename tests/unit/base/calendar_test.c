/* Time zones, and times as people write them. */
#include "base/calendar.h"

#include <stdlib.h>

#include "tests/support/harness.h"

static time_style style_of(const char *zone, const char *form)
{
    time_style style = { 0 };
    error problem;
    assert_true(zone == NULL || time_zone_parse(span_of(zone), &style.zone, &problem));
    assert_true(form == NULL || date_form_parse(span_of(form), &style.dates, &problem));
    return style;
}

static void assert_is_at(wall_time time, const char *expected)
{
    wall_time wanted;
    error problem;
    assert_true(wall_time_parse(span_of(expected), &wanted, &problem));
    assert_string_equal(wall_time_format(time).text, wall_time_format(wanted).text);
}

static void a_time_is_read_as_people_write_it(void)
{
    static const struct {
        const char *text, *zone, *form, *utc;
    } rows[] = {
        { "2030-01-31T09:00:00.5+08:00", NULL, NULL, "2030-01-31T01:00:00.500Z" },
        { "2030-01-31t09:00:00.123999z", "Asia/Tokyo", NULL, "2030-01-31T09:00:00.123Z" },
        { "2030-01-31 09:00:00 -0330", NULL, NULL, "2030-01-31T12:30:00Z" },
        { "2030-01-31 09:00 UTC", NULL, NULL, "2030-01-31T09:00:00Z" },
        { "2030-01-31 09:00 GMT+8", NULL, NULL, "2030-01-31T01:00:00Z" },
        { "2030/1/31 9:05", "+08:00", NULL, "2030-01-31T01:05:00Z" },
        { "2030/3/4 9:05", "UTC", "DD/MM/YYYY", "2030-03-04T09:05:00Z" },
        { "31.01.2030, 09:00", "Europe/Madrid", NULL, "2030-01-31T08:00:00Z" },
        { "31/07/2030 09:00", "Europe/Madrid", NULL, "2030-07-31T07:00:00Z" },
        { "31/07/2090 09:00", "Europe/Madrid", NULL, "2090-07-31T07:00:00Z" },
        { "1/31/2030 9:00 PM", "America/New_York", NULL, "2030-02-01T02:00:00Z" },
        { "1/31/2030 12:10\u202fam", "UTC", NULL, "2030-01-31T00:10:00Z" },
        { "1/31/2030 12:10pm", "UTC", NULL, "2030-01-31T12:10:00Z" },
        { "04/04/2030", "UTC", NULL, "2030-04-04T00:00:00Z" },
        { "03/04/2030", "UTC", "DD/MM/YYYY", "2030-04-03T00:00:00Z" },
        { "03/04/30", "UTC", "m/d/yy", "2030-03-04T00:00:00Z" },
        { "30/04/03", "UTC", "ymd", "2030-04-03T00:00:00Z" },
        { "3-Apr-30", "UTC", "dmy", "2030-04-03T00:00:00Z" },
        { "3 April 2030", "UTC", "mdy", "2030-04-03T00:00:00Z" },
        { "Apr 3, 2030 1:00 PM", "UTC", NULL, "2030-04-03T13:00:00Z" },
        { "2030年4月3日 09:00:00", "Asia/Shanghai", NULL, "2030-04-03T01:00:00Z" },
        { "20300403", "UTC", NULL, "2030-04-03T00:00:00Z" },
        { "20300403091011", "UTC", NULL, "2030-04-03T09:10:11Z" },
        { "2030-03-31 01:59:59", "Europe/Madrid", NULL, "2030-03-31T00:59:59Z" },
        { "2030-03-31 03:00", "Europe/Madrid", NULL, "2030-03-31T01:00:00Z" },
        { "2030-10-27 01:59:59", "Europe/Madrid", NULL, "2030-10-26T23:59:59Z" },
        { "2030-10-27 03:00", "Europe/Madrid", NULL, "2030-10-27T02:00:00Z" },
        { "2030-10-27 02:30+01:00", "Europe/Madrid", NULL, "2030-10-27T01:30:00Z" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        time_style style = style_of(rows[i].zone, rows[i].form);
        wall_time time;
        error problem;
        if (!written_moment_parse(span_of(rows[i].text), &style, &time, &problem))
            fail_msg("%s", problem.text);
        assert_is_at(time, rows[i].utc);
    }
}

static void a_time_that_would_need_a_guess_is_refused(void)
{
    static const struct {
        const char *text, *zone, *form, *cause;
    } rows[] = {
        { "03/04/2030", "UTC", NULL, "more than one date" },
        { "31/01/30", "UTC", NULL, "more than one date" },
        { "3-Apr-30", "UTC", NULL, "more than one date" },
        { "01/31/2030", "UTC", "dmy", "not in the date form" },
        { "03/04/2030", "UTC", "ymd", "not a date" },
        { "2030-01-31", NULL, NULL, "no time zone" },
        { "2030-01-31 09:00", NULL, NULL, "no time zone" },
        { "2030-03-31 02:00", "Europe/Madrid", NULL, "never came" },
        { "2011-12-30", "Pacific/Apia", NULL, "never came" },
        { "2030-10-27 02:00", "Europe/Madrid", NULL, "came twice" },
        { "2030-02-29", "UTC", NULL, "not a date" },
        { "2030-13-01", "UTC", NULL, "not a date" },
        { "2030-01/31", "UTC", NULL, "not a date" },
        { "2030-01-31 24:00", "UTC", NULL, "not a date" },
        { "2030-01-31 13:00 PM", "UTC", NULL, "not a date" },
        { "2030-01-31 09:00 CST", "UTC", NULL, "not a date" },
        { "2030-01-31 09:0", "UTC", NULL, "not a date" },
        { "2030-01-31 09", "UTC", NULL, "not a date" },
        { "47514", "UTC", NULL, "not a date" },
        { "", "UTC", NULL, "not a date" },
        { "1969-12-31", "UTC", NULL, "between 1970" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        time_style style = style_of(rows[i].zone, rows[i].form);
        wall_time time;
        error problem;
        if (written_moment_parse(span_of(rows[i].text), &style, &time, &problem))
            fail_msg("%s was read", rows[i].text);
        if (strstr(problem.text, rows[i].cause) == NULL)
            fail_msg("%s", problem.text);
    }
}

static void a_day_or_a_repeated_hour_is_read_as_all_that_it_could_be(void)
{
    static const struct {
        const char *text, *zone;
        written_kind kind;
        const char *first, *last;
    } rows[] = {
        { "2030-03-31", "Europe/Madrid", WRITTEN_DAY, "2030-03-30T23:00:00Z",
          "2030-03-31T21:59:59.999Z" },
        { "2030-10-27", "Europe/Madrid", WRITTEN_DAY, "2030-10-26T22:00:00Z",
          "2030-10-27T22:59:59.999Z" },
        { "2018-11-04", "America/Sao_Paulo", WRITTEN_DAY, "2018-11-04T03:00:00Z",
          "2018-11-05T01:59:59.999Z" },
        { "2030-10-27 02:30", "Europe/Madrid", WRITTEN_TWICE, "2030-10-27T00:30:00Z",
          "2030-10-27T01:30:00Z" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        time_style style = style_of(rows[i].zone, NULL);
        written_time time;
        error problem;
        assert_true(written_time_parse(span_of(rows[i].text), &style, &time, &problem));
        assert_int_equal(time.kind, rows[i].kind);
        assert_is_at(time.first, rows[i].first);
        assert_is_at(time.last, rows[i].last);
        if (time.kind == WRITTEN_DAY)
            assert_is_at(time_zone_day(&style.zone, time.last).first, rows[i].first);
    }
}

static void only_a_zone_that_exists_is_taken_and_the_process_keeps_its_own(void)
{
    static const char *const bad[] = { "",       "Europe/Madird",       "Europe", "CET",
                                       "+8",     "right/Europe/Madrid", "+24:00", "Europe/../UTC",
                                       "+08:00x" };
    time_zone zone;
    error problem;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        if (time_zone_parse(span_of(bad[i]), &zone, &problem))
            fail_msg("%s was taken", bad[i]);
    assert_int_equal(setenv("TZ", "Asia/Tokyo", 1), 0);
    assert_true(time_zone_parse(SPAN_LITERAL("Asia/Kolkata"), &zone, &problem));
    assert_int_equal(time_zone_offset(&zone, clock_wall()).ms, MINUTES(330).ms);
    assert_string_equal(getenv("TZ"), "Asia/Tokyo");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_time_is_read_as_people_write_it),
        SYSTEM_TEST(a_time_that_would_need_a_guess_is_refused),
        SYSTEM_TEST(a_day_or_a_repeated_hour_is_read_as_all_that_it_could_be),
        SYSTEM_TEST(only_a_zone_that_exists_is_taken_and_the_process_keeps_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
