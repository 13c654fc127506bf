/* Keeping the bridge to PostgreSQL running. It is this program again, run as `bursar bridge`, with
 * a worker's descriptors but no ring. All of this belongs to the loop's thread. */
#pragma once

#include "master/worker_pool.h"

/* Starts as { 0 }. */
typedef struct {
    crew *team;
    bool wanted;
    pid_t pid; /* 0 while there is none */
    int bell;
    bool killed;
    ev_timer timer; /* to start it again; or, once it is not wanted, to kill it */
} bridge_keeper;

/* Ends the one that runs, and if `wanted` starts one with the crew's present settings. */
void keeper_renew(bridge_keeper *keeper, crew *team, bool wanted);

/* After each commit, and when the service begins to drain. */
void keeper_wake(const bridge_keeper *keeper);

void keeper_reap(bridge_keeper *keeper);

/* Gives it a moment to write the last outcomes and leave. Returns whether it is gone. */
bool keeper_dismiss(bridge_keeper *keeper);
