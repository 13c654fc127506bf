/* Where the demo runs: a temporary folder, and this program's children in it.
 *
 * While the workspace is open, the signals that would end the demo are held back and show up as a
 * failure of workspace_pause, so that it can always clear up. */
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
} workspace;

bool workspace_open(workspace *space, error *problem);
/* Kills the children, and removes the folder. */
void workspace_close(workspace *space);

/* Waits a few milliseconds. False if the demo was told to stop. */
bool workspace_pause(error *problem);

/* These take the name of a file in the folder. */
bool workspace_write(const workspace *space, const char *name, span text, error *problem);
bool workspace_read(const workspace *space, const char *name, buffer *text, error *problem);

/* Runs this program in the folder, with its own process group. `words` ends with NULL, and the
 * first is a command. Its standard output goes to COMMAND.out, and its log to COMMAND.log. */
bool workspace_start(const workspace *space, const char *const *words, pid_t *child,
                     error *problem);
/* The same, and waits for it to succeed. */
bool workspace_run(const workspace *space, const char *const *words, error *problem);

/* False if the sandbox or the engine has ended, with the last line of its log as the cause. */
bool workspace_check(workspace *space, error *problem);

/* Kills a child with SIGKILL, alone, and reaps it. */
void workspace_kill(pid_t *child);
/* Kills a worker with SIGKILL. False if it is no longer the engine's. */
bool workspace_kill_worker(const workspace *space, pid_t worker);
