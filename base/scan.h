/* Taking text apart. */
#pragma once

#include <string.h>

#include "base/text.h"

/* What is left without the first `count` bytes; empty if there are no more. */
static inline span span_after(span text, size_t count)
{
    return count < text.length ? (span){ text.bytes + count, text.length - count } : (span){ 0 };
}

static inline bool span_begins_with(span text, const char *start)
{
    size_t length = strlen(start);
    return text.length >= length && text.length > 0 && memcmp(text.bytes, start, length) == 0;
}

static inline span span_without_spaces(span text)
{
    while (span_begins_with(text, " "))
        text = span_after(text, 1);
    while (text.length > 0 && text.bytes[text.length - 1] == ' ')
        text.length--;
    return text;
}

static inline bool span_has(span text, char wanted)
{
    return text.length > 0 && memchr(text.bytes, wanted, text.length) != NULL;
}

/* Where `part` first begins; the text's length if it is not there. */
static inline size_t span_find(span text, const char *part)
{
    const char *found =
        text.length > 0 ? memmem(text.bytes, text.length, part, strlen(part)) : NULL;
    return found != NULL ? (size_t)(found - text.bytes) : text.length;
}

static inline bool span_contains(span text, const char *part)
{
    return span_find(text, part) < text.length;
}

/* Returns what comes before the first `separator`, and takes both off `rest`. With none, all. */
static inline span span_take_until(span *rest, const char *separator)
{
    span taken = { rest->bytes, span_find(*rest, separator) };
    *rest = span_after(*rest, taken.length + strlen(separator));
    return taken;
}

/* Returns the character that it took, or 0. */
static inline char span_take_one_of(span *rest, const char *characters)
{
    for (; rest->length > 0 && *characters != '\0'; characters++)
        if (rest->bytes[0] == *characters) {
            *rest = span_after(*rest, 1);
            return *characters;
        }
    return 0;
}

/* Takes at most `most` digits, and returns how many. */
static inline size_t span_take_digits(span *rest, size_t most, int *value)
{
    size_t count = 0;
    for (*value = 0; count < most && count < rest->length && rest->bytes[count] >= '0' &&
                     rest->bytes[count] <= '9';
         count++)
        *value = *value * 10 + (rest->bytes[count] - '0');
    *rest = span_after(*rest, count);
    return count;
}

/* Takes a point and the digits after it, if they are there, and returns the milliseconds. */
static inline int span_take_fraction_ms(span *rest)
{
    span after = *rest;
    int ms = 0;
    int unused = 0;
    size_t digits = span_take_one_of(&after, ".") != 0 ? span_take_digits(&after, 3, &ms) : 0;
    if (digits == 0)
        return 0;
    while (span_take_digits(&after, 1, &unused) > 0)
        continue;
    *rest = after;
    return ms * (digits == 1 ? 100 : digits == 2 ? 10 : 1);
}
