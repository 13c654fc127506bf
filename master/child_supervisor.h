/* Keeps the PostgreSQL client running. It is this program again, run as `bursar
 * db-client`, with a worker's descriptors but no ring. All of this belongs to the loop's thread. */
#pragma once

#include "master/worker_pool.h"

/* Starts as { 0 }. */
typedef struct {
    worker_pool *pool;
    bool wanted;
    pid_t pid; /* 0 while there is none */
    int wake_fd;
    bool killed;
    ev_timer timer; /* to start it again; or, once it is not wanted, to kill it */
} child_supervisor;

/* Ends the one that runs, and if `wanted` starts one with the worker pool's present settings. */
void child_supervisor_restart(child_supervisor *self, worker_pool *pool, bool wanted);

/* After each commit, and when the service begins to drain. */
void child_supervisor_wake(const child_supervisor *self);

void child_supervisor_reap(child_supervisor *self);

/* Gives it a moment to write the last outcomes and exit. Returns whether it is gone. */
bool child_supervisor_stop(child_supervisor *self);
