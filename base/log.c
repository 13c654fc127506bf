#include "base/log.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json.h"

enum { WRITE_TIMEOUT_MS = 1000 };

static bool info_dropped;
static _Atomic uint64_t lines_dropped;

typedef struct {
    buffer text;
    bool is_json;
} log_line;

static span format_wanted(void)
{
    return span_of(getenv(LOG_FORMAT_VARIABLE));
}

bool log_check_format(error *problem)
{
    span format = format_wanted();
    return format.length == 0 || span_is(format, "logfmt") || span_is(format, "json") ||
           FAIL(problem, ERROR_INVALID, LOG_FORMAT_VARIABLE " must be logfmt or json");
}

static void add_name(log_line *line, const char *name)
{
    if (line->is_json)
        buffer_printf(&line->text, "%s\"%s\":", line->text.length > 0 ? "," : "{", name);
    else
        buffer_printf(&line->text, "%s%s=", line->text.length > 0 ? " " : "", name);
}

static bool is_one_word(const char *text)
{
    return text[strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                             "0123456789-_.:/@")] == '\0';
}

static void add_text(log_line *line, const char *name, const char *text)
{
    if (text == NULL || text[0] == '\0')
        return;
    add_name(line, name);
    if (!line->is_json && is_one_word(text)) {
        buffer_add_text(&line->text, text);
        return;
    }
    buffer printable = { 0 };
    buffer_add_printable(&printable, span_of(text));
    json_add_string(&line->text, buffer_span(&printable));
    buffer_free(&printable);
}

static void add_number(log_line *line, const char *name, uint64_t number)
{
    if (number == 0)
        return;
    add_name(line, name);
    buffer_add_integer(&line->text, (int64_t)number);
}

static buffer compose(log_level level, const log_fields *about, const char *message)
{
    static const char *const levels[] = {
        [LEVEL_INFO] = "info", [LEVEL_WARNING] = "warning", [LEVEL_ERROR] = "error"
    };
    log_line line = { .is_json = span_is(format_wanted(), "json") };
    add_text(&line, "time", wall_time_format(clock_wall()).text);
    add_text(&line, "level", levels[level]);
    add_number(&line, "pid", (uint64_t)getpid());
    add_text(&line, "msg", message);
    add_text(&line, "job", about->job);
    add_number(&line, "job_number", about->job_number);
    add_text(&line, "gateway", about->gateway);
    add_text(&line, "receiver", about->receiver);
    add_number(&line, "event", about->event);
    add_number(&line, "worker", (uint64_t)about->worker);
    add_text(&line, "subject", about->subject);
    add_text(&line, "actor", about->actor);
    add_text(&line, "reason", about->reason);
    add_number(&line, "count", about->count);
    buffer_add_text(&line.text, line.is_json ? "}\n" : "\n");
    return line.text;
}

/* Standard error is shared with other programs, so it cannot be made non-blocking. */
static bool reader_keeps_up(void)
{
    struct pollfd stream = { .fd = STDERR_FILENO, .events = POLLOUT };
    return TEMP_FAILURE_RETRY(poll(&stream, 1, lines_dropped > 0 ? 0 : WRITE_TIMEOUT_MS)) != 0;
}

void log_verbatim(span line)
{
    if (!reader_keeps_up()) {
        lines_dropped++;
        return;
    }
    buffer out = { 0 };
    /* On a terminal a progress line may be in the way. */
    buffer_add_text(&out, isatty(STDERR_FILENO) ? "\r\033[K" : "");
    uint64_t dropped = atomic_exchange(&lines_dropped, 0);
    if (dropped > 0) {
        buffer gap = compose(LEVEL_WARNING, ABOUT(.count = dropped),
                             "lines were dropped while the log was not being read");
        buffer_add_span(&out, buffer_span(&gap));
        buffer_free(&gap);
    }
    buffer_add_span(&out, line);
    (void)fwrite(out.bytes, 1, out.length, stderr);
    buffer_free(&out);
}

void log_about(log_level level, const log_fields *about, const char *pattern, ...)
{
    if (level == LEVEL_INFO && info_dropped)
        return;
    char message[2048];
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(message, sizeof message, pattern, arguments);
    va_end(arguments);
    buffer line = compose(level, about, message);
    log_verbatim(buffer_span(&line));
    buffer_free(&line);
}

void log_drop_info(void)
{
    info_dropped = true;
}
