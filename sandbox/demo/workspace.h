/* Where the demo plays: a temporary folder, and this program's children in it.
 *
 * While the stage is open, the signals that would end the demo are held back and show up as a
 * failure of stage_pause, so that it can always clear up. */
#pragma once

#include <limits.h>
#include <signal.h>

#include "base/clock.h"

typedef struct {
    char folder[PATH_MAX];
    int folder_descriptor;
    sigset_t mask_before;
    pid_t sandbox; /* each is 0 when there is none */
    pid_t engine;
} stage;

bool stage_open(stage *set, fault *problem);
/* Kills the children, and removes the folder. */
void stage_close(stage *set);

/* Waits a few milliseconds. False if the demo was told to stop. */
bool stage_pause(fault *problem);

/* These take the name of a file in the folder. */
bool stage_write(const stage *set, const char *name, span text, fault *problem);
bool stage_read(const stage *set, const char *name, buffer *text, fault *problem);

/* Runs this program in the folder, with its own process group. `words` ends with NULL, and the
 * first is a command. Its standard output goes to the file COMMAND.out, and its log to COMMAND.log.
 */
bool stage_start(const stage *set, const char *const *words, pid_t *child, fault *problem);
/* The same, and waits for it to succeed. */
bool stage_run(const stage *set, const char *const *words, fault *problem);

/* False if the child has ended, with the last line of its log as the cause. */
bool stage_check(const stage *set, const char *command_name, pid_t *child, fault *problem);

/* Kills a child with SIGKILL, alone, and reaps it. */
void stage_kill(pid_t *child);
/* Kills a worker with SIGKILL. False if it is no longer the engine's. */
bool stage_kill_worker(const stage *set, pid_t worker);
