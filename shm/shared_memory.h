/* Memory and bells that a supervisor shares with its workers, by descriptor. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* The descriptors that a worker is started with. */
enum {
    WORKER_SETTINGS = 3,
    WORKER_BOARD,
    WORKER_RING,
    WORKER_OWN_BELL,
    WORKER_SUPERVISOR_BELL,
    WORKER_WATCHDOG_BELL,
    WORKER_OWNERSHIP, /* only held, so that the ledger has no new owner while a worker lives */
    WORKER_DESCRIPTORS_END
};

/* Zeroed memory that is on no disk, and whose size cannot change. Returns its descriptor, or -1. */
int memory_create(const char *name, size_t bytes, fault *problem);
/* Maps all of it, and gives its size. */
void *memory_map(int descriptor, size_t *bytes, fault *problem);

/* A bell is an eventfd: readable from when it is rung until it is hushed. */
int bell_create(fault *problem);
void bell_ring(int bell);
void bell_hush(int bell);
