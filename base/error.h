/* What went wrong, in words for the person who must put it right.
 *
 * A function that can fail returns false or NULL and fills in the `fault` that it was given. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(pattern, first) __attribute__((format(printf, pattern, first)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef enum {
    FAULT_NONE,
    FAULT_INVALID,     /* bad usage, configuration or input */
    FAULT_NOT_FOUND,   /* no such job, gateway or receiver */
    FAULT_CONFLICT,    /* well formed, but at odds with the ledger */
    FAULT_TOO_LARGE,   /* past a stated limit */
    FAULT_DAMAGED,     /* a stored record fails its checksum */
    FAULT_UNAVAILABLE, /* the disk or the system refused; the same request may work later */
    FAULT_GONE,        /* retention has pruned it */
} fault_kind;

typedef struct {
    fault_kind kind;
    char text[768];
} fault;

void fault_set(fault *problem, fault_kind kind, const char *pattern, ...) PRINTF_LIKE(3, 4);

/* Sets FAULT_UNAVAILABLE, and ends the text with the meaning of errno. */
void fault_set_errno(fault *problem, const char *pattern, ...) PRINTF_LIKE(2, 3);

/* Puts "CONTEXT: " before the text. */
void fault_prefix(fault *problem, const char *pattern, ...) PRINTF_LIKE(2, 3);

/* The same as expressions that are false, for `return FAIL(...)`. */
#define FAIL(...) (fault_set(__VA_ARGS__), false)
#define FAIL_ERRNO(...) (fault_set_errno(__VA_ARGS__), false)

/* An invariant is a sentence, checked in every build. It is for our bugs, not for bad input. */
#define INVARIANT(holds, sentence) ((holds) ? (void)0 : panic(__FILE__, __LINE__, sentence))
_Noreturn void panic(const char *file, int line, const char *sentence);

/* Returns `memory`, the result of an allocation. Without memory the process ends: every promise
 * already has to hold through a sudden death, and a half-working process is worse. */
void *must_have(void *memory) __attribute__((returns_nonnull));
