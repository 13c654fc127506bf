/* Memory and eventfds that a supervisor shares with its workers, by descriptor. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* The descriptors that a worker is started with. */
enum {
    WORKER_SETTINGS = 3,
    WORKER_BOARD,
    WORKER_RING,
    WORKER_OWN_WAKE_FD,
    WORKER_SUPERVISOR_WAKE_FD,
    WORKER_WATCHDOG_WAKE_FD,
    WORKER_OWNERSHIP, /* only held, so that the ledger has no new owner while a worker lives */
    WORKER_DESCRIPTORS_END
};

/* Zeroed memory that is on no disk, and whose size cannot change. Returns its descriptor, or -1. */
int memory_create(const char *name, size_t bytes, error *problem);
/* Maps all of it, and gives its size. */
void *memory_map(int descriptor, size_t *bytes, error *problem);

/* An eventfd: readable from when it is signalled until it is drained. */
int wake_fd_create(error *problem);
void wake_fd_signal(int wake_fd);
void wake_fd_drain(int wake_fd);
