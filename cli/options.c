#include "cli/options.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const command_option common_options[] = {
    { "config", "FILE",
      "the configuration (also -c); default: $BURSAR_CONFIG, else ./bursar.conf, else "
      "/etc/bursar/bursar.conf" },
    { "json", NULL, "print results as JSON, one value a line" },
    { "help", NULL, "show help (also -h)" },
    { 0 },
};

/* What getopt_long returns. A command's own options are numbered from CODE_OWN. */
enum {
    CODE_WORD = 1,
    CODE_NO_VALUE = ':',
    CODE_UNKNOWN = '?',
    CODE_CONFIG = 'c',
    CODE_HELP = 'h',
    CODE_JSON = 256,
    CODE_VERSION,
    CODE_OWN,
};

enum { COMMON_OPTIONS = 4 };

typedef struct {
    const command *const *commands;
    invocation *given;
    command_line_mode mode;
    struct option known[COMMON_OPTIONS + COMMAND_MOST_OPTIONS + 1];
} parser;

bool usage_error(const invocation *given, error *problem, const char *pattern, ...)
{
    char cause[512];
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(cause, sizeof cause, pattern, arguments);
    va_end(arguments);
    return FAIL(problem, ERROR_INVALID, "%s; see `bursar help%s%s`", cause,
                given->command != NULL ? " " : "",
                given->command != NULL ? given->command->name : "");
}

const command_option *command_option_at(const command *subject, size_t number)
{
    for (size_t i = 0; i < COMMAND_MOST_TABLES && subject->options[i] != NULL; i++)
        for (const command_option *option = subject->options[i]; option->name != NULL; option++)
            if (number-- == 0)
                return option;
    return NULL;
}

static void register_options(parser *reading, const command *chosen)
{
    const command_option *option = NULL;
    for (size_t i = 0; (option = command_option_at(chosen, i)) != NULL; i++) {
        INVARIANT(i < COMMAND_MOST_OPTIONS, "a command's options fit in an invocation");
        reading->known[COMMON_OPTIONS + i] = (struct option){
            .name = option->name,
            .has_arg = option->value != NULL ? required_argument : no_argument,
            .val = CODE_OWN + (int)i,
        };
    }
}

static bool take_word(parser *reading, char *word, error *problem)
{
    invocation *given = reading->given;
    if (given->command != NULL) {
        given->arguments[given->argument_count++] = word;
        return true;
    }
    if (strcmp(word, "help") == 0) {
        reading->mode = MODE_HELP;
        return true;
    }
    for (const command *const *candidate = reading->commands; *candidate != NULL; candidate++) {
        if (strcmp(word, (*candidate)->name) == 0) {
            given->command = *candidate;
            register_options(reading, *candidate);
            return true;
        }
    }
    return usage_error(given, problem, "\"%s\" is not a command", word);
}

/* getopt_long takes any unambiguous beginning of a name, which a later option could make mean
 * something else. */
static bool is_spelled_out(const parser *reading, span name)
{
    for (const struct option *option = reading->known; option->name != NULL; option++)
        if (span_is((span){ name.bytes + 2, name.length - 2 }, option->name))
            return true;
    return false;
}

static bool take_repeat(invocation *given, int code, span name, error *problem)
{
    const command_option *option =
        code >= CODE_OWN ? command_option_at(given->command, (size_t)(code - CODE_OWN)) : NULL;
    if (option == NULL || option->value == NULL || strstr(option->value, "...") == NULL)
        return usage_error(given, problem, "%.*s is given twice", SPAN_ARGUMENTS(name));
    if (given->repeat_count == COMMAND_MOST_REPEATS)
        return usage_error(given, problem, "%.*s is given too often", SPAN_ARGUMENTS(name));
    given->repeats[given->repeat_count].name = option->name;
    given->repeats[given->repeat_count++].value = optarg;
    return true;
}

static bool take_option(parser *reading, int code, const char *word, error *problem)
{
    invocation *given = reading->given;
    bool is_long = word[1] == '-';
    span name = { word, strcspn(word, "=") };
    if (is_long ? !is_spelled_out(reading, name) : code == CODE_UNKNOWN)
        return usage_error(given, problem, "unknown option %.*s%s", SPAN_ARGUMENTS(name),
                           given->command == NULL ? " before the command" : "");
    if (code == CODE_UNKNOWN)
        return usage_error(given, problem, "%.*s takes no value", SPAN_ARGUMENTS(name));
    if (code == CODE_NO_VALUE || (optarg != NULL && optarg[0] == '\0'))
        return usage_error(given, problem, "%.*s needs a value", SPAN_ARGUMENTS(name));

    if (code == CODE_JSON) {
        given->json = true;
    } else if (code == CODE_HELP || code == CODE_VERSION) {
        reading->mode = code == CODE_HELP ? MODE_HELP : MODE_VERSION;
    } else {
        const char **value =
            code == CODE_CONFIG ? &given->config_option : &given->values[code - CODE_OWN];
        if (*value != NULL)
            return take_repeat(given, code, name, problem);
        *value = optarg != NULL ? optarg : "";
    }
    return true;
}

static bool check_arguments(const invocation *given, error *problem)
{
    const command *chosen = given->command;
    if (chosen == NULL)
        return usage_error(given, problem, "no command was given");
    if (given->argument_count < chosen->least_arguments)
        return usage_error(given, problem, "%s needs %s", chosen->name, chosen->arguments);
    if (given->argument_count > chosen->most_arguments)
        return usage_error(given, problem, "unexpected argument \"%s\"",
                           given->arguments[chosen->most_arguments]);
    const command_option *option = NULL;
    for (size_t i = 0; given->json && (option = command_option_at(chosen, i)) != NULL; i++)
        if (given->values[i] != NULL && strcmp(option->name, "csv") == 0)
            return usage_error(given, problem, "give --json or --csv, not both");
    return true;
}

bool command_line_read(int count, char **words, const command *const *commands, invocation *given,
                       command_line_mode *mode, error *problem)
{
    *given = (invocation){ .arguments = must_have(calloc((size_t)count + 1, sizeof *words)) };
    parser reading = {
        .commands = commands,
        .given = given,
        .known = {
            { "config", required_argument, NULL, CODE_CONFIG },
            { "help", no_argument, NULL, CODE_HELP },
            { "json", no_argument, NULL, CODE_JSON },
            { "version", no_argument, NULL, CODE_VERSION },
        },
    };
    /* The '-' has words returned in order, so the options that are known can grow at the command's
     * name. The ':' leaves the error messages to us. */
    optind = 0;
    for (;;) {
        const char *word = words[optind > 0 ? optind : 1];
        int code = getopt_long(count, words, "-:c:h", reading.known, NULL);
        if (code == -1)
            break;
        if (code == CODE_WORD ? !take_word(&reading, optarg, problem)
                              : !take_option(&reading, code, word, problem))
            return false;
    }
    for (int i = optind; i < count; i++)
        if (!take_word(&reading, words[i], problem))
            return false;
    *mode = reading.mode;
    return reading.mode != MODE_RUN || check_arguments(given, problem);
}

const char *option_text(const invocation *given, const char *name)
{
    for (size_t i = 0;; i++) {
        const command_option *option = command_option_at(given->command, i);
        INVARIANT(option != NULL, "a command asks only for its own options");
        if (strcmp(option->name, name) == 0)
            return given->values[i];
    }
}

bool option_is_set(const invocation *given, const char *name)
{
    return option_text(given, name) != NULL;
}

const char *option_nth(const invocation *given, const char *name, size_t nth)
{
    for (size_t i = 0; nth > 0 && i < given->repeat_count; i++)
        if (strcmp(given->repeats[i].name, name) == 0 && --nth == 0)
            return given->repeats[i].value;
    return nth == 0 ? option_text(given, name) : NULL;
}

bool option_integer(const invocation *given, const char *name, int64_t least, int64_t most,
                    int64_t *value, error *problem)
{
    const char *text = option_text(given, name);
    if (text == NULL || span_to_integer(span_of(text), least, most, value))
        return true;
    if (most == INT64_MAX)
        return FAIL(problem, ERROR_INVALID,
                    "--%s: \"%s\" is not a whole number from %" PRId64 " up", name, text, least);
    return FAIL(problem, ERROR_INVALID,
                "--%s: \"%s\" is not a whole number from %" PRId64 " to %" PRId64, name, text,
                least, most);
}

bool option_duration(const invocation *given, const char *name, duration *value, error *problem)
{
    const char *text = option_text(given, name);
    return text == NULL || duration_parse(span_of(text), value, problem) ||
           FAIL_PREFIX(problem, "--%s", name);
}
