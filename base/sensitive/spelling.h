/* Reading outside text one character at a time, whether JSON or a URL has escaped it or not. */
#pragma once

#include "base/text.h"

typedef struct {
    char character; /* ASCII, or else a byte of UTF-8 */
    uint8_t length; /* of its spelling; 0 at the end of the text */
} spelled;

spelled spelling_unusual(span rest);

/* Every kind of space is ' ', every dash '-', and a full-width digit the usual one. */
static inline spelled spelling_at(span text, size_t at)
{
    if (at >= text.length)
        return (spelled){ '\0', 0 };
    unsigned char first = (unsigned char)text.bytes[at];
    if (first >= ' ' && first < 0x80 && first != '\\' && first != '%')
        return (spelled){ (char)first, 1 };
    return spelling_unusual((span){ text.bytes + at, text.length - at });
}
