/* A test's own folder and memory, and waiting.
 *
 * A system test runs with an empty temporary folder as its working directory. Whatever the harness
 * returns lives until the test ends, so a test frees nothing. A helper that cannot do its job fails
 * the test. All of it is for the test's main thread only. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/clock.h"

_Noreturn void give_up(const char *pattern, ...) PRINTF_LIKE(1, 2);

/* Has `release` called when the test ends, passed or failed, latest first. Returns `thing`. */
void *keep(void *thing, void (*release)(void *thing));
/* Takes over the buffer's memory. */
const char *keep_text(buffer *text);

const char *formatted(const char *pattern, ...) PRINTF_LIKE(1, 2);
const char *formatted_list(const char *pattern, va_list arguments) PRINTF_LIKE(1, 0);
/* Declares `text`, formatted from the calling function's own variable arguments. */
#define FORMAT_ARGUMENTS(text, pattern)                          \
    va_list arguments;                                           \
    va_start(arguments, pattern);                                \
    const char *const text = formatted_list(pattern, arguments); \
    va_end(arguments)

/* With " for each ', so that JSON in a test needs no backslashes. */
const char *requoted(const char *text);
/* The first `old`, which must be there, becomes `with`. */
const char *replace_first(const char *text, const char *old, const char *with);
/* By the wall clock, in RFC 3339. */
const char *time_from_now(duration wait);

bool contains(const char *text, const char *part);
#define assert_contains(text, part) check_contains((text), (part), true, __FILE__, __LINE__)
#define assert_lacks(text, part) check_contains((text), (part), false, __FILE__, __LINE__)
void check_contains(const char *text, const char *part, bool wanted, const char *file, int line);

void write_file(const char *path, const char *text);
void write_bytes(const char *path, span bytes);
const char *read_file(const char *path);
span read_bytes(const char *path);

/* Fails the test if the condition stays false for a minute. */
#define WAIT_UNTIL(condition)                               \
    for (int64_t began_us = clock_boot_us(); !(condition);) \
    wait_a_little(began_us, #condition, __FILE__, __LINE__)
void wait_a_little(int64_t began_us, const char *condition, const char *file, int line);

/* Only to give something that must NOT happen the time to happen. */
void let_time_pass(duration length);

/* Makes and enters the folder; releases all that was kept, and removes the folder. */
void scratch_begin(void);
void scratch_end(void);
