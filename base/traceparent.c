#include "base/traceparent.h"

#include <string.h>

enum { TRACE_ID_AT = 3, TRACE_ID_DIGITS = 32, PARENT_AT = 36, PARENT_DIGITS = 16, FLAGS_AT = 53 };

static bool is_hex(const char *text, size_t digits)
{
    return strspn(text, "0123456789abcdef") == digits;
}

static bool is_identifier(const char *text, size_t digits)
{
    return text[-1] == '-' && is_hex(text, digits) && strspn(text, "0") < digits;
}

static bool is_well_formed(const char *text)
{
    return is_hex(text, 2) && strncmp(text, "ff", 2) != 0 &&
           is_identifier(text + TRACE_ID_AT, TRACE_ID_DIGITS) &&
           is_identifier(text + PARENT_AT, PARENT_DIGITS) && text[FLAGS_AT - 1] == '-' &&
           is_hex(text + FLAGS_AT, 2);
}

trace_parent trace_parent_parse(span header)
{
    const trace_parent none = { "" };
    trace_parent found = none;
    if (header.length < TRACE_PARENT_BYTES ||
        !TEXT_COPY(found.text, ((span){ header.bytes, TRACE_PARENT_BYTES })) ||
        !is_well_formed(found.text))
        return none;
    bool has_more = header.length > TRACE_PARENT_BYTES;
    if (strncmp(found.text, "00", 2) == 0)
        return has_more ? none : found;
    if (has_more && header.bytes[TRACE_PARENT_BYTES] != '-')
        return none;
    /* Of a later version's flags only the lowest, "sampled", has a known meaning. */
    bool sampled = strchr("13579bdf", found.text[FLAGS_AT + 1]) != NULL;
    found.text[0] = found.text[1] = found.text[FLAGS_AT] = '0';
    found.text[FLAGS_AT + 1] = sampled ? '1' : '0';
    return found;
}
