/* What the commands print: tables, cells, commands to copy, and the progress line. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/output.h"
#include "cli/display/advice.h"
#include "cli/display/progress.h"
#include "tabular/spreadsheet.h"
#include "tabular/text_table.h"

typedef struct {
    const char *given;
    const char *wanted;
} example;

/* Empties `out`. */
static void assert_printed(buffer *out, const char *wanted)
{
    assert_string_equal(buffer_text(out), wanted);
    buffer_free(out);
}

static void assert_examples(void (*add)(buffer *out, span text), const example *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        buffer out = { 0 };
        add(&out, span_of(rows[i].given));
        assert_printed(&out, rows[i].wanted);
    }
}

static void a_table_is_aligned_by_display_width_and_holds_no_control(void **fixture)
{
    (void)fixture;
    text_table grid = { .layout = "lrl" };
    table_add_headings(&grid, "ID\tSUM\tNOTE");
    table_add_headings(&grid, "注文\t5\t");
    table_add_headings(&grid, "e\u0301\t1000\t\033[2J\n\xff");
    buffer out = { 0 };
    table_flush(&grid, &out);
    assert_printed(&out, "ID     SUM  NOTE\n"
                         "注文     5\n"
                         "e\u0301     1000   [2J ?\n");
    table_add_headings(&grid, "a\t1\tlater");
    table_flush(&grid, &out);
    assert_printed(&out, "a        1  later\n");
}

static void no_cell_can_become_a_formula(void **fixture)
{
    (void)fixture;
    static const example rows[] = {
        { "inv-1", "\"inv-1\"" },
        { "", "\"\"" },
        { "a,\"b\"", "\"a,\"\"b\"\"\"" },
        { "=1+1", "\"'=1+1\"" },
        { "+1", "\"'+1\"" },
        { "-1", "\"'-1\"" },
        { "@SUM(A1)", "\"'@SUM(A1)\"" },
        { "\t\r=1", "\"'  =1\"" },
        { "＝1", "\"'＝1\"" },
        { "a;=1;b;\"=2", "\"a;'=1;b;'\"\"=2\"" },
        { "a\n=1", "\"a =1\"" },
    };
    assert_examples(spreadsheet_add_cell, rows, COUNT_OF(rows));
}

static void a_word_to_copy_means_nothing_to_the_shell(void **fixture)
{
    (void)fixture;
    static const example rows[] = {
        { "inv-1/2.3", "inv-1/2.3" }, { "", "''" },         { "a b", "'a b'" },
        { "$(date)", "'$(date)'" },   { "~", "'~'" },       { "it's", "'it'\\''s'" },
        { "a\nb", "'a b'" },          { "注文", "'注文'" },
    };
    assert_examples(output_add_shell_word, rows, COUNT_OF(rows));
}

static void a_command_to_copy_names_the_configuration_and_guards_its_id(void **fixture)
{
    (void)fixture;
    buffer out = { 0 };
    advice_add_command(&out, &(invocation){ .config_option = "my conf" }, "retry", "a",
                       "--attempt 1");
    assert_printed(&out, "    bursar -c 'my conf' retry a --attempt 1\n");
    advice_add_command(&out, &(invocation){ 0 }, "retry", "--state=failed", "--attempt 1");
    assert_printed(&out, "    bursar retry --attempt 1 -- '--state=failed'\n");
}

static void json_escapes_what_a_terminal_would_obey_and_keeps_its_value(void **fixture)
{
    (void)fixture;
    static const char text[] = "[\"é\\u001B\\u007f\\u009b\\u202e\",19.99]\n";
    json_t *value = json_loads(text, 0, NULL);
    buffer out = { 0 };
    output_add_json(&out, value);
    assert_printed(&out, text);
    json_decref(value);
}

static void digits_are_grouped_in_thousands(void **fixture)
{
    (void)fixture;
    assert_string_equal(group_digits("999.999").text, "999.999");
    assert_string_equal(group_digits("1234567.8901").text, "1,234,567.8901");
    assert_string_equal(group_count(-100000).text, "-100,000");
    assert_string_equal(group_count(0).text, "0");
}

static void text_is_wrapped_at_spaces_under_its_indent(void **fixture)
{
    (void)fixture;
    buffer out = { 0 };
    output_add_wrapped(&out, span_of("12345 7890 longer-than-the-room a\n\nb"), 70);
    buffer wanted = { 0 };
    buffer_printf(&wanted, "12345 7890\n%70slonger-than-the-room\n%70sa\n\n%70sb\n", "", "", "");
    assert_printed(&out, buffer_text(&wanted));
    buffer_free(&wanted);
}

static void assert_counts(progress *shown, int64_t second, int succeeded, int pending, int unknown,
                          const char *wanted)
{
    json_t *status = json_pack("{s{sisisi}}", "jobs", "succeeded", succeeded, "pending", pending,
                               "unknown", unknown);
    buffer line = { 0 };
    progress_add_counts(&line, shown, status, second * 1000000);
    assert_printed(&line, wanted);
    json_decref(status);
}

static void progress_counts_only_this_run_and_takes_its_rate_from_recent_readings(void **fixture)
{
    (void)fixture;
    progress shown = { 0 };
    assert_counts(&shown, 0, 500, 200000, 0, "0 of 200,000 done");
    assert_counts(&shown, 2, 4500, 195997, 3,
                  "4,000 of 200,000 done, 2,000/s, 1m 39s left, 3 in doubt");
    for (int second = 3; second < 2 + PROGRESS_SAMPLES; second++) {
        json_t *status = json_pack("{s{si}}", "jobs", "succeeded", 4500);
        buffer line = { 0 };
        progress_add_counts(&line, &shown, status, second * INT64_C(1000000));
        buffer_free(&line);
        json_decref(status);
    }
    assert_counts(&shown, 40, 4500, 196000, 0, "4,000 of 200,000 done");
    assert_counts(&shown, 41, 400, 200100, 0, "0 of 200,100 done");
}

static void progress_gives_the_most_pressing_reason_for_waiting(void **fixture)
{
    (void)fixture;
    static const example rows[] = {
        { "{\"supervisor\":{},\"jobs\":{\"processing\":1,\"unknown\":1}}", "" },
        { "{\"supervisor\":null,\"jobs\":{\"unknown\":1}}", "" },
        { "{\"supervisor\":{},\"jobs\":{\"submitted\":1}}", "waiting for the gateway to decide" },
        { "{\"supervisor\":{},\"jobs\":{\"retrying\":1},\"gateways\":[{\"waiting_for\":\"a is "
          "down\",\"backlog\":0},{\"waiting_for\":\"b is down\",\"backlog\":1}]}",
          "b is down" },
        { "{\"supervisor\":{\"store_fault\":\"disk full\",\"draining\":true}}",
          "cannot store: disk full" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        json_t *status = json_loads(rows[i].given, 0, NULL);
        assert_non_null(status);
        buffer reason = { 0 };
        progress_add_reason(&reason, status);
        assert_printed(&reason, rows[i].wanted);
        json_decref(status);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_is_aligned_by_display_width_and_holds_no_control),
        cmocka_unit_test(no_cell_can_become_a_formula),
        cmocka_unit_test(a_word_to_copy_means_nothing_to_the_shell),
        cmocka_unit_test(a_command_to_copy_names_the_configuration_and_guards_its_id),
        cmocka_unit_test(json_escapes_what_a_terminal_would_obey_and_keeps_its_value),
        cmocka_unit_test(digits_are_grouped_in_thousands),
        cmocka_unit_test(text_is_wrapped_at_spaces_under_its_indent),
        cmocka_unit_test(progress_counts_only_this_run_and_takes_its_rate_from_recent_readings),
        cmocka_unit_test(progress_gives_the_most_pressing_reason_for_waiting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
