/* Small questions about the text of a cell. */
#pragma once

#include <string.h>

#include "core/text.h"

/* The arguments of a "%.*s" that quotes a cell: its beginning, so that the cause still fits. */
#define CELL_ARGUMENTS(text) SPAN_ARGUMENTS(span_shortened(text))

static inline bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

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

span span_shortened(span text);
size_t leading_digits(span text);
bool has_digit(span text);

/* The bytes of the white space that `text` begins with, of any script: one character, or 0. */
size_t leading_space(span text);
span span_trimmed(span text);

/* Whether `word` is in `list`, where each word has a space on both sides. */
bool word_is_among(span word, const char *list);

/* Adds the text in lower case. */
void buffer_add_lower(buffer *out, span text);

/* Whether a heading means the name, whatever its case, spaces, hyphens and underscores. */
bool heading_is(span heading, const char *name);
