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
