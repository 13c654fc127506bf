/* Growable arrays of any one type.
 *
 *     ARRAY(job_number) numbers = { 0 };
 *     ARRAY_ADD(&numbers, subject->number);
 *     ... numbers.items[0] up to numbers.count ...
 *     ARRAY_FREE(&numbers);
 *
 * An array that is passed to a function needs a typedef. Adding may move the items. The macros
 * evaluate their first argument more than once. */
#pragma once

#include <stdlib.h>

#define ARRAY(type)                                           \
    struct {                                                  \
        type *items; /* NOLINT(bugprone-macro-parentheses) */ \
        size_t count;                                         \
        size_t capacity;                                      \
    }

/* The item must not lie in the array itself. */
#define ARRAY_ADD(array, ...)                                                           \
    ((array)->items = array_reserve((array)->items, (array)->count, &(array)->capacity, \
                                    sizeof *(array)->items),                            \
     (array)->items[(array)->count] = (__VA_ARGS__), (void)(array)->count++)

#define ARRAY_FREE(array) \
    (free((array)->items), (array)->items = NULL, (void)((array)->count = (array)->capacity = 0))

/* For ARRAY_ADD: returns `items` with room for one more than `count`. */
void *array_reserve(void *items, size_t count, size_t *capacity, size_t item_size)
    __attribute__((returns_nonnull));
