/* Which traceparent headers are passed on. */
#include "base/traceparent.h"
#include "tests/support/test_folder.h"

#define IDS "-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-"

static void only_a_valid_header_is_kept_and_as_version_00(void **fixture)
{
    (void)fixture;
    static const struct {
        const char *given;
        const char *kept;
    } rows[] = {
        { "00" IDS "01", "00" IDS "01" },
        { "00" IDS "02", "00" IDS "02" },
        { "cc" IDS "0b-what-comes-later", "00" IDS "01" },
        { "01" IDS "fe", "00" IDS "00" },
        { "", "" },
        { "00" IDS "0", "" },
        { "00" IDS "0g", "" },
        { "00" IDS "01-more", "" },
        { "00" IDS "\r\n", "" },
        { "cc" IDS "01.more", "" },
        { "ff" IDS "01", "" },
        { "0x" IDS "01", "" },
        { "00-4BF92F3577B34DA6A3CE929D0E0E4736-00f067aa0ba902b7-01", "" },
        { "00-00000000000000000000000000000000-00f067aa0ba902b7-01", "" },
        { "00-4bf92f3577b34da6a3ce929d0e0e4736-0000000000000000-01", "" },
        { "00-4bf92f3577b34da6a3ce929d0e0e473-600f067aa0ba902b7-01", "" },
        { "00_4bf92f3577b34da6a3ce929d0e0e4736_00f067aa0ba902b7_01", "" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        trace_parent got = trace_parent_parse(span_of(rows[i].given));
        if (!span_is(span_of(got.text), rows[i].kept))
            fail_msg("\"%s\" gave \"%s\"", rows[i].given, got.text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_valid_header_is_kept_and_as_version_00),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
