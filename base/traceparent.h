/* The `traceparent` header of W3C Trace Context, which a job passes on to its calls. */
#pragma once

#include "base/text.h"

#define TRACE_HEADER "traceparent"

enum { TRACE_PARENT_BYTES = 55 };

/* Empty for none. */
typedef struct {
    char text[TRACE_PARENT_BYTES + 1];
} trace_parent;

/* Empty unless `header` is valid. A later version is cut to version 00, as the standard asks. */
trace_parent trace_parent_parse(span header);
