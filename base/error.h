/* What went wrong, in words for the person who must put it right.
 *
 * A function that can fail returns false or NULL and fills in the `error` that it was given. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(pattern, first) __attribute__((format(printf, pattern, first)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef enum {
    ERROR_NONE,
    ERROR_INVALID,     /* bad usage, configuration or input */
    ERROR_NOT_FOUND,   /* no such job, gateway or receiver */
    ERROR_CONFLICT,    /* well formed, but at odds with the ledger */
    ERROR_TOO_LARGE,   /* past a stated limit */
    ERROR_DAMAGED,     /* a stored record fails its checksum */
    ERROR_UNAVAILABLE, /* the disk or the system refused; the same request may work later */
    ERROR_GONE,        /* retention has pruned it */
} error_kind;

typedef struct {
    error_kind kind;
    char text[768];
} error;

void error_set(error *problem, error_kind kind, const char *pattern, ...) PRINTF_LIKE(3, 4);

/* Sets ERROR_UNAVAILABLE, and ends the text with the meaning of errno. */
void error_set_errno(error *problem, const char *pattern, ...) PRINTF_LIKE(2, 3);

/* Puts "CONTEXT: " before the text. */
void error_prefix(error *problem, const char *pattern, ...) PRINTF_LIKE(2, 3);

/* The same as expressions that are false, for `return FAIL(...)`. */
#define FAIL(...) (error_set(__VA_ARGS__), false)
#define FAIL_ERRNO(...) (error_set_errno(__VA_ARGS__), false)
#define FAIL_PREFIX(...) (error_prefix(__VA_ARGS__), false)

/* An invariant is a sentence, checked in every build. It is for our bugs, not for bad input. */
#define INVARIANT(holds, sentence) ((holds) ? (void)0 : panic(__FILE__, __LINE__, sentence))
_Noreturn void panic(const char *file, int line, const char *sentence);

/* Returns `memory`, the result of an allocation. Without memory the process ends: every guarantee
 * already has to hold through a crash, and a half-working process is worse. */
void *must_have(void *memory) __attribute__((returns_nonnull));
