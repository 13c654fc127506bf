/* A visit to every crash point, from a submit to the delivery of its event and inside recovery. */
#pragma once

#include "tests/faults/payment_audit.h"

typedef struct {
    process *service;
    pid_t caught; /* the supervisor or a worker, held at the point */
} trapped_service;

/* At each point in turn, holds whoever reaches it and has `inject` cause the fault and call
 * trap_release. Starts the service again if it has ended, sees the work through, and at last audits
 * it all. */
void visit_crash_points(void (*inject)(const trapped_service *at));
