#include "core/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "core/clock.h"
#include "core/json.h"

static bool info_dropped;

static void write_line(const char *level, const char *pattern, va_list arguments) PRINTF_LIKE(2, 0);

static void write_line(const char *level, const char *pattern, va_list arguments)
{
    char message[2048];
    vsnprintf(message, sizeof message, pattern, arguments);
    buffer printable = { 0 };
    buffer_add_printable(&printable, span_of(message));

    buffer line = { 0 };
    /* On a terminal a progress line may be in the way. */
    buffer_printf(&line, "%stime=%s level=%s pid=%d msg=", isatty(STDERR_FILENO) ? "\r\033[K" : "",
                  wall_time_format(clock_wall()).text, level, (int)getpid());
    json_add_string(&line, buffer_span(&printable));
    buffer_add_text(&line, "\n");
    fwrite(line.bytes, 1, line.length, stderr);
    buffer_free(&line);
    buffer_free(&printable);
}

void log_info(const char *pattern, ...)
{
    if (info_dropped)
        return;
    va_list arguments;
    va_start(arguments, pattern);
    write_line("info", pattern, arguments);
    va_end(arguments);
}

void log_warning(const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    write_line("warning", pattern, arguments);
    va_end(arguments);
}

void log_error(const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    write_line("error", pattern, arguments);
    va_end(arguments);
}

void log_drop_info(void)
{
    info_dropped = true;
}
