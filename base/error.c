#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/sensitive/sensitive.h"

static void write_text(error *problem, const char *pattern, va_list arguments, const char *ending)
    PRINTF_LIKE(2, 0);

static void write_text(error *problem, const char *pattern, va_list arguments, const char *ending)
{
    /* Built apart, since the arguments and the ending may be the error's own text. */
    char text[sizeof problem->text];
    int length = vsnprintf(text, sizeof text, pattern, arguments);
    if (ending[0] != '\0' && length >= 0 && (size_t)length + 3 < sizeof text) {
        size_t room = sizeof text - (size_t)length;
        snprintf(text + length, room, ": %.*s", (int)room - 3, ending);
    }
    memcpy(problem->text, text, sizeof text);
}

/* A refusal quotes its input, where a card number may have strayed into any field. */
static void mask_cards(error *problem)
{
    if (problem->kind == ERROR_INVALID)
        sensitive_mask_in_place(problem->text, sizeof problem->text);
}

void error_set(error *problem, error_kind kind, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    write_text(problem, pattern, arguments, "");
    va_end(arguments);
    problem->kind = kind;
    mask_cards(problem);
}

void error_set_errno(error *problem, const char *pattern, ...)
{
    const char *cause = strerror(errno);
    va_list arguments;
    va_start(arguments, pattern);
    write_text(problem, pattern, arguments, cause);
    va_end(arguments);
    problem->kind = ERROR_UNAVAILABLE;
}

void error_prefix(error *problem, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    write_text(problem, pattern, arguments, problem->text);
    va_end(arguments);
    mask_cards(problem);
}

void panic(const char *file, int line, const char *sentence)
{
    fprintf(stderr, "bursar: %s:%d: broken invariant: %s\n", file, line, sentence);
    abort();
}

void *must_have(void *memory)
{
    if (memory == NULL) {
        fputs("bursar: out of memory\n", stderr);
        abort();
    }
    return memory;
}
