/* Percent-escapes, and forms (application/x-www-form-urlencoded). */
#pragma once

#include <jansson.h>

#include "base/text.h"

/* Adds `text` with all but letters, digits and "-._~" escaped. */
void percent_add(buffer *out, span text);

/* The same for one segment of a path. False, adding nothing, if it is empty, "." or "..", which no
 * escape keeps from changing the path. */
bool path_add_segment(buffer *path, span text);

/* These add a field to a body, or to a path's query after its '?'. Both halves are escaped. */
void form_put_span(buffer *out, const char *name, span value);
void form_put_text(buffer *out, const char *name, const char *value);
void form_put_integer(buffer *out, const char *name, int64_t value);

/* An object of strings, which the caller owns. NULL if a name is repeated, or if a name or value is
 * not UTF-8 or holds a NUL. */
json_t *form_read(span text);
/* The same, but a value may be in any encoding. */
json_t *form_read_bytes(span text);
