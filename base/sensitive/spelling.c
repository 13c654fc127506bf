#include "base/sensitive/spelling.h"

#include <ctype.h>
#include <stdlib.h>
#include <unictype.h>
#include <unistr.h>

static bool read_hex(span rest, size_t start, size_t count, ucs4_t *value)
{
    char digits[5] = { 0 };
    for (size_t i = 0; i < count; i++) {
        if (start + i >= rest.length || !isxdigit((unsigned char)rest.bytes[start + i]))
            return false;
        digits[i] = rest.bytes[start + i];
    }
    *value = (ucs4_t)strtoul(digits, NULL, 16);
    return true;
}

/* 0 if it stands for nothing in ASCII. */
static char ascii_for(ucs4_t character)
{
    if (character < 0x80)
        return (char)(character < ' ' ? ' ' : character);
    if (uc_is_property_white_space(character))
        return ' ';
    if (uc_is_property_dash(character))
        return '-';
    int digit = uc_decimal_value(character);
    return (char)(digit >= 0 ? '0' + digit : 0);
}

spelled spelling_unusual(span rest)
{
    ucs4_t character = 0;
    if (rest.bytes[0] == '%')
        return read_hex(rest, 1, 2, &character)
                   ? (spelled){ (char)(character < ' ' ? ' ' : character), 3 }
                   : (spelled){ '%', 1 };
    if (rest.bytes[0] == '\\' && rest.length > 1) {
        if (rest.bytes[1] == 'u' && read_hex(rest, 2, 4, &character))
            return (spelled){ (char)(ascii_for(character) != 0 ? ascii_for(character) : '?'), 6 };
        return (spelled){ (char)(strchr("bfnrt", rest.bytes[1]) != NULL ? ' ' : rest.bytes[1]), 2 };
    }
    int length = u8_mbtouc(&character, (const uint8_t *)rest.bytes, rest.length);
    char plain = ascii_for(character);
    return plain != 0 ? (spelled){ plain, (uint8_t)length } : (spelled){ rest.bytes[0], 1 };
}
