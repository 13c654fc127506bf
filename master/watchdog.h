/* The watchdog: a thread that kills workers that are frozen, and spares those that wait for the
 * disk.
 *
 * A worker frozen on or near the ledger's write lock blocks every other writer, the supervisor too,
 * and nothing but its death frees them. So the watchdog never touches the ledger. It sleeps for as
 * long as every worker is idle. */
#pragma once

#include "master/worker_pool.h"

typedef struct watchdog watchdog;

watchdog *watchdog_start(worker_pool *pool, error *problem);
void watchdog_stop(watchdog *self);

/* What the watchdog has seen of a worker. It counts its own ticks and not time, so that nobody is
 * blamed for a pause of the whole machine or process group. */
typedef struct {
    unsigned write_phase;
    char process_state; /* as in /proc: 'T' or 't' stopped, 'D' waiting for the disk */
    bool has_leases;
    uint32_t silent_ticks;  /* with no heartbeat */
    uint32_t stopped_ticks; /* of those, in a row, in which it was stopped */
    uint32_t overdue_ticks; /* outside a write, with a lease that has expired */
} worker_signs;

/* Why the worker must be killed; NULL if it need not be. */
const char *watchdog_verdict(const worker_signs *signs);
