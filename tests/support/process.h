/* Child processes. Each leads its own process group, which is ended with the test. */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "tests/support/inspect.h"

typedef struct {
    pid_t pid;
    /* Set by `finish`. */
    int status;      /* the exit status, or 128 and the signal that ended it */
    const char *out; /* standard output */
    const char *err; /* standard error */
    json_t *lines;   /* the lines of `out` that are JSON */
    json_t *json;    /* the first of them, or NULL */
} process;

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

typedef struct {
    const char *const *words;       /* the program, sought in PATH, and its arguments */
    const char *const *environment; /* "NAME=value" to add; may be NULL */
    const char *input;              /* a file or terminal for standard input; NULL for none */
    const char *output;             /* the same for standard output, which is then not captured */
} launch;

process *process_start(launch how);

/* $BURSAR, or else the binary of the build folder that this test is in. */
const char *bursar_path(void);
/* The path of a script of tests/interop/, beside its packages in $NODE_FOLDER. */
const char *node_file(const char *name);
/* Splits as a shell does, quotes included. The first word "bursar" stands for bursar_path. */
const char *const *split_words(const char *line);

/* Starts the real binary: bursar_start("resolve %s --reason 'by phone'", id). */
process *bursar_start(const char *pattern, ...) PRINTF_LIKE(1, 2);
/* The same, and waits for its end. */
process *bursar(const char *pattern, ...) PRINTF_LIKE(1, 2);

/* Waits for its end, and fills in the rest of it. */
process *finish(process *child);
/* Signals the child alone, then finishes it. */
process *stop(process *child, int signal_number);
bool has_ended(const process *child);
/* For any process of the test's, such as a worker. A zombie is gone. */
bool is_gone(pid_t pid);
bool ends_within(pid_t pid, int most_ms);
/* A negative `pid` is a process group. */
void send_signal(pid_t pid, int signal_number);

/* What a child has written so far. */
const char *output_of(const process *child);
const char *log_of(const process *child);
/* Waits for the line that a server prints once it is ready, and returns it without its end. */
const char *await_first_line(const process *server);

/* Finishes the child, and shows its standard error if the status is another. Returns the child. */
#define assert_exit(child, status) check_exit((child), (status), __FILE__, __LINE__)
process *check_exit(process *child, int status, const char *file, int line);

/* Ends every child: by SIGTERM, so that it can check for leaks, and then by force. False if one
 * broke an invariant. Then, and with `show_logs`, the end of each one's log is printed. */
bool processes_end(bool show_logs);
