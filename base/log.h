/* The log: one line on standard error for each thing worth a person's attention. It is logfmt, or
 * JSON if the environment asks for that.
 *
 * A line is a single write, so lines from several processes do not mix. Outside text stays inside
 * its quotes. Never pass a secret.
 *
 * If the log's reader takes nothing for a second, lines are dropped until it reads again, and then
 * counted. Even so a write can block, so the watchdog never logs, and a ledger's notices wait for
 * the end of their transaction. */
#pragma once

#include <sys/types.h>

#include "base/text.h"

/* "logfmt" or "json". A variable, so that workers inherit it. */
#define LOG_FORMAT_VARIABLE "BURSAR_LOG_FORMAT"

typedef enum { LEVEL_INFO, LEVEL_WARNING, LEVEL_ERROR } log_level;

/* What a line is about. A field that is NULL, empty or 0 is left out. */
typedef struct {
    const char *job;
    uint64_t job_number;
    const char *gateway;
    const char *receiver;
    uint64_t event;
    pid_t worker;
    const char *subject; /* of a manual action */
    const char *actor;
    const char *reason;
    uint64_t count;
} log_fields;

/* log_about(LEVEL_INFO, ABOUT(.gateway = name), "the gateway is up again") */
#define ABOUT(...) (&(log_fields){ __VA_ARGS__ })
void log_about(log_level level, const log_fields *about, const char *pattern, ...)
    PRINTF_LIKE(3, 4);

#define log_info(...) log_about(LEVEL_INFO, ABOUT(0), __VA_ARGS__)
#define log_warning(...) log_about(LEVEL_WARNING, ABOUT(0), __VA_ARGS__)
#define log_error(...) log_about(LEVEL_ERROR, ABOUT(0), __VA_ARGS__)

/* Writes a line that has a form of its own, with its newline. */
void log_verbatim(span line);

/* ERROR_INVALID if the environment asks for a format that there is not. */
bool log_check_format(error *problem);

/* For a command that reports progress in its own way: leaves only warnings and errors. */
void log_drop_info(void);
