/* Times and durations as text, and the waits between tries. */
#include "core/policy.h"
#include "tests/support/harness.h"

static void a_time_is_read_with_its_offset_and_shown_in_utc(void)
{
    static const struct {
        const char *text;
        int64_t unix_ms;
        const char *shown;
    } rows[] = {
        { "2023-11-14T22:13:20Z", 1700000000000, "2023-11-14T22:13:20.000Z" },
        { "2023-11-14t22:13:20.5z", 1700000000500, "2023-11-14T22:13:20.500Z" },
        { "2023-11-14 22:13:20.123999Z", 1700000000123, "2023-11-14T22:13:20.123Z" },
        { "2023-11-15T06:13:20+08:00", 1700000000000, "2023-11-14T22:13:20.000Z" },
        { "2023-11-14T18:43:20-03:30", 1700000000000, "2023-11-14T22:13:20.000Z" },
        { "2023-11-14T18:43:20-0330", 1700000000000, "2023-11-14T22:13:20.000Z" },
        { "2023-11-15 06:13:20+08", 1700000000000, "2023-11-14T22:13:20.000Z" },
        { "2024-02-29T00:00:00Z", 1709164800000, "2024-02-29T00:00:00.000Z" },
        { "9999-12-31T23:59:59.999Z", 253402300799999, "9999-12-31T23:59:59.999Z" },
        /* 0 would stand for "none". */
        { "1970-01-01T00:00:00Z", 1, "1970-01-01T00:00:00.001Z" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        wall_time time;
        error problem;
        if (!wall_time_parse(span_of(rows[i].text), &time, &problem))
            give_up("%s", problem.text);
        assert_int_equal(time.unix_ms, rows[i].unix_ms);
        assert_string_equal(wall_time_format(time).text, rows[i].shown);
    }
}

static void a_time_that_would_need_a_guess_is_refused_with_its_cause(void)
{
    static const char *const rows[][2] = {
        { "2030-01-31T09:00:00", "no time zone" },   { "2030-01-31", "RFC 3339" },
        { "2023-02-29T00:00:00Z", "RFC 3339" },      { "2030-13-01T00:00:00Z", "RFC 3339" },
        { "2030-01-31T24:00:00Z", "RFC 3339" },      { "2030-01-31T09:00:61Z", "RFC 3339" },
        { "2030-1-31T09:00:00Z", "RFC 3339" },       { "2030-01-31T09:00:00+080", "RFC 3339" },
        { "2030-01-31T09:00:00+24:00", "RFC 3339" }, { "2030-01-31T09:00:00.Z", "RFC 3339" },
        { "2030-01-31T09:00:00Z ", "RFC 3339" },     { "", "RFC 3339" },
        { "2030-01-31T09:00:00+08:", "RFC 3339" },   { "2030-01-31T09:00:00+8", "RFC 3339" },
        { "1969-12-31T23:59:59Z", "between 1970" },  { "9999-12-31T23:59:59-01:00", "and 9999" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        wall_time time;
        error problem;
        if (wall_time_parse(span_of(rows[i][0]), &time, &problem))
            give_up("%s was taken", rows[i][0]);
        assert_contains(problem.text, rows[i][1]);
    }
}

static void a_duration_is_a_whole_number_and_a_unit(void)
{
    static const struct {
        const char *text;
        int64_t ms;
        const char *shown;
    } rows[] = {
        { "0s", 0, "0ms" },        { "1500ms", 1500, "1500ms" },
        { "90s", 90000, "90s" },   { "120m", 7200000, "2h" },
        { "24h", 86400000, "1d" }, { "36500d", 3153600000000, "36500d" },
    };
    static const char *const refused[] = {
        "", "30", "s", "1.5s", "-1s", "1 s", "1S", "1w", "1h30m", "36501d", "99999999999999999999ms"
    };
    duration length;
    error problem;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_true(duration_parse(span_of(rows[i].text), &length, &problem));
        assert_int_equal(length.ms, rows[i].ms);
        assert_string_equal(duration_format(length).text, rows[i].shown);
    }
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        if (duration_parse(span_of(refused[i]), &length, &problem))
            give_up("%s was taken", refused[i]);
}

static void backoff_doubles_with_jitter_between_its_bounds(void)
{
    static const struct {
        uint32_t consecutive_failures;
        int64_t least;
        int64_t most;
    } rows[] = {
        { 1, 100, 200 },  { 2, 200, 400 },           { 3, 400, 800 },
        { 4, 500, 1000 }, { UINT32_MAX, 500, 1000 },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        int64_t least = INT64_MAX;
        int64_t most = 0;
        for (uint64_t dice = UINT64_MAX - 2000; dice != 0; dice++) {
            int64_t wait =
                backoff_wait((backoff){ { 100 }, { 1000 } }, rows[i].consecutive_failures, dice).ms;
            least = wait < least ? wait : least;
            most = wait > most ? wait : most;
        }
        assert_int_equal(least, rows[i].least);
        assert_int_equal(most, rows[i].most);
    }
    assert_int_equal(backoff_wait((backoff){ { 700 }, { 700 } }, 9, 12345).ms, 700);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_time_is_read_with_its_offset_and_shown_in_utc),
        SYSTEM_TEST(a_time_that_would_need_a_guess_is_refused_with_its_cause),
        SYSTEM_TEST(a_duration_is_a_whole_number_and_a_unit),
        SYSTEM_TEST(backoff_doubles_with_jitter_between_its_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
