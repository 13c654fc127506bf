/* Reading the command line. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>

#include "cli/options.h"

static const command_option first_table[] = { { "gateway", "NAME", "" },
                                              { "yes", NULL, "" },
                                              { 0 } };
static const command_option second_table[] = { { "gateway-id", "ID", "" },
                                               { "csv", NULL, "" },
                                               { 0 } };
static const command pay = { .name = "pay",
                             .arguments = "ID",
                             .least_arguments = 1,
                             .most_arguments = 2,
                             .options = { first_table, second_table } };
static const command *const commands[] = { &pay, NULL };

typedef struct {
    char line[256];
    invocation given;
    command_line_mode mode;
    error problem;
} reading;

/* Spaces part the words. */
static bool read_line(reading *result, const char *line)
{
    static char program[] = "bursar";
    char *words[16] = { program };
    int count = 1;
    free(result->given.arguments);
    TEXT_COPY(result->line, span_of(line));
    for (char *rest = result->line; line[0] != '\0' && rest != NULL;)
        words[count++] = strsep(&rest, " ");
    return command_line_read(count, words, commands, &result->given, &result->mode,
                             &result->problem);
}

static void common_options_go_on_either_side_of_the_command(void **fixture)
{
    (void)fixture;
    static const char *const lines[] = { "-c a.conf --json pay x", "pay x -c a.conf --json",
                                         "--json pay --config=a.conf x", "-ca.conf pay --json x" };
    reading result = { 0 };
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        assert_true(read_line(&result, lines[i]));
        assert_ptr_equal(result.given.command, &pay);
        assert_true(result.given.json);
        assert_string_equal(result.given.config_option, "a.conf");
        assert_int_equal(result.given.argument_count, 1);
        assert_string_equal(result.given.arguments[0], "x");
    }
    free(result.given.arguments);
}

static void options_are_found_in_any_table_and_arguments_keep_their_order(void **fixture)
{
    (void)fixture;
    reading result = { 0 };
    assert_true(read_line(&result, "pay - --gateway-id=-7 --yes -- --gateway"));
    assert_string_equal(option_text(&result.given, "gateway-id"), "-7");
    assert_true(option_is_set(&result.given, "yes"));
    assert_null(option_text(&result.given, "gateway"));
    assert_int_equal(result.given.argument_count, 2);
    assert_string_equal(result.given.arguments[0], "-");
    assert_string_equal(result.given.arguments[1], "--gateway");

    int64_t number = 0;
    assert_true(option_integer(&result.given, "gateway-id", -7, 0, &number, &result.problem));
    assert_int_equal(number, -7);
    assert_false(option_integer(&result.given, "gateway-id", 1, 9, &number, &result.problem));
    assert_string_equal(result.problem.text,
                        "--gateway-id: \"-7\" is not a whole number from 1 to 9");
    free(result.given.arguments);
}

static void help_and_version_need_no_arguments(void **fixture)
{
    (void)fixture;
    static const struct {
        const char *line;
        command_line_mode mode;
        const command *about;
    } rows[] = {
        { "help", MODE_HELP, NULL },     { "--help", MODE_HELP, NULL },
        { "help pay", MODE_HELP, &pay }, { "pay -h", MODE_HELP, &pay },
        { "pay help", MODE_RUN, &pay },  { "--version", MODE_VERSION, NULL },
    };
    reading result = { 0 };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (!read_line(&result, rows[i].line) || result.mode != rows[i].mode ||
            result.given.command != rows[i].about)
            fail_msg("misread: %s", rows[i].line);
    free(result.given.arguments);
}

static void a_doubtful_command_line_is_refused_with_the_cause(void **fixture)
{
    (void)fixture;
    static const struct {
        const char *line;
        const char *cause;
    } rows[] = {
        { "", "no command was given; see `bursar help`" },
        { "pa x", "\"pa\" is not a command" },
        { "help nothing", "\"nothing\" is not a command" },
        { "pay", "pay needs ID; see `bursar help pay`" },
        { "pay x y z", "unexpected argument \"z\"" },
        { "pay x --ye", "unknown option --ye" },
        { "pay x --gate main", "unknown option --gate" },
        { "pay x --gateway-i=7", "unknown option --gateway-i" },
        { "pay x -y", "unknown option -y" },
        { "--yes pay x", "unknown option --yes before the command" },
        { "pay x --yes=no", "--yes takes no value" },
        { "pay x --gateway", "--gateway needs a value" },
        { "pay x --gateway=", "--gateway needs a value" },
        { "pay --gateway  x", "--gateway needs a value" },
        { "pay x -c", "-c needs a value" },
        { "pay x --gateway a --gateway b", "--gateway is given twice" },
        { "-c a pay x -c b", "-c is given twice" },
        { "--json pay x --csv", "give --json or --csv, not both" },
    };
    reading result = { 0 };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (read_line(&result, rows[i].line) || result.problem.kind != ERROR_INVALID ||
            strstr(result.problem.text, rows[i].cause) == NULL)
            fail_msg("\"%s\" gave: %s", rows[i].line, result.problem.text);
    free(result.given.arguments);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(common_options_go_on_either_side_of_the_command),
        cmocka_unit_test(options_are_found_in_any_table_and_arguments_keep_their_order),
        cmocka_unit_test(help_and_version_need_no_arguments),
        cmocka_unit_test(a_doubtful_command_line_is_refused_with_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
