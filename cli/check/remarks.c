#include "cli/check/remarks.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

static const char *const level_names[] = { "ok", "warning", "fault" };

void report_add(check_report *found, remark_level level, const char *pattern, ...)
{
    char text[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(text, sizeof text, pattern, arguments);
    va_end(arguments);
    buffer printable = { 0 };
    buffer_add_printable(&printable, span_of(text));
    if (found->remarks == NULL)
        found->remarks = must_have(json_array());
    json_array_append_new(found->remarks, json_pack("{ss ss}", "level", level_names[level], "text",
                                                    buffer_text(&printable)));
    found->has_error |= level == REMARK_ERROR;
    buffer_free(&printable);
}
