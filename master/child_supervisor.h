/* Keeping the database client to PostgreSQL running. It is this program again, run as `bursar
 * db-client`, with a worker's descriptors but no ring. All of this belongs to the loop's thread. */
#pragma once

#include "master/worker_pool.h"

/* Starts as { 0 }. */
typedef struct {
    worker_pool *team;
    bool wanted;
    pid_t pid; /* 0 while there is none */
    int wake_fd;
    bool killed;
    ev_timer timer; /* to start it again; or, once it is not wanted, to kill it */
} db_client_supervisor;

/* Ends the one that runs, and if `wanted` starts one with the worker pool's present settings. */
void child_supervisor_renew(db_client_supervisor *child_supervisor, worker_pool *team, bool wanted);

/* After each commit, and when the service begins to drain. */
void child_supervisor_wake(const db_client_supervisor *child_supervisor);

void child_supervisor_reap(db_client_supervisor *child_supervisor);

/* Gives it a moment to write the last outcomes and leave. Returns whether it is gone. */
bool child_supervisor_dismiss(db_client_supervisor *child_supervisor);
