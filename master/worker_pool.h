/* The supervisor's workers: starting them, replacing them, and keeping each one's ring.
 *
 * A worker slot goes from free to working, to gone when its worker is reaped, and back to free once
 * its reports and leases are settled in the ledger. All of this belongs to the loop's thread, apart
 * from worker_pool_signal and worker_pool_process_state. */
#pragma once

#include <ev.h>
#include <pthread.h>

#include "conf/settings.h"
#include "shm/board.h"
#include "shm/ring.h"

typedef enum { WORKER_SLOT_FREE, WORKER_SLOT_WORKING, WORKER_SLOT_GONE } worker_slot_stage;

typedef struct {
    worker_slot_stage stage;
    _Atomic pid_t pid; /* 0 once reaped; changed under the worker pool's lock */
    bool draining;
    int wake_fd;
    int state_file; /* in /proc; kept open, so that the watchdog needs no new descriptor */
    ring results;
    int64_t started_us;
    _Atomic(const char *) killed_for; /* set by the watchdog, and logged once it is reaped */
} worker_process;

typedef struct {
    struct ev_loop *loop;
    board *board;
    /* What each worker inherits. The worker pool owns only the snapshot of the settings. */
    int settings_memory;
    int board_memory;
    int supervisor_wake_fd;
    int watchdog_wake_fd;
    int ownership;

    uint32_t wanted;
    bool suspended;
    size_t ring_bytes;
    uint32_t quick_deaths;
    ev_timer restart;
    pthread_mutex_t reaping; /* so that no signal is sent to a pid that has been reused */
    worker_process workers[BOARD_WORKERS];
} worker_pool;

/* The caller has set the loop, the board and the descriptors that it owns. */
void worker_pool_init(worker_pool *pool);
/* Every worker must have been reaped. */
void worker_pool_release(worker_pool *pool);

/* A copy of the settings for workers to come. Returns its descriptor, or -1. */
int worker_pool_snapshot(const settings *config, error *problem);
/* Takes the snapshot. Those at work finish their calls and leave; new ones start beside them. */
void worker_pool_adopt(worker_pool *pool, const settings *config, int snapshot);
/* Has all finish their calls and leave, and starts no more. */
void worker_pool_drain(worker_pool *pool);
/* The same, but only for as long as it is `suspended`. */
void worker_pool_suspend(worker_pool *pool, bool suspended);

/* Starts this program as `bursar ROLE`, with a worker's descriptors and signals, to die with the
 * supervisor. Returns its pid, or -1 with errno set. */
pid_t worker_pool_fork(const worker_pool *pool, const char *role, int ring_memory_descriptor,
                       int wake_fd);

/* Reaps those that have ended. Returns whether any had. */
bool worker_pool_reap(worker_pool *pool);
/* Frees a worker slot that is gone, and starts a worker if one is wanted. */
void worker_pool_vacate(worker_pool *pool, uint32_t index);

void worker_pool_wake(worker_pool *pool, uint32_t index);
/* From any thread. Does nothing if the worker slot no longer has that worker. */
void worker_pool_signal(worker_pool *pool, uint32_t index, pid_t pid, int signal_number);
/* From any thread. Its letter in /proc, or '?'. */
char worker_pool_process_state(worker_pool *pool, uint32_t index);
void worker_pool_kill_all(worker_pool *pool);

uint32_t worker_pool_count(const worker_pool *pool, worker_slot_stage stage);
