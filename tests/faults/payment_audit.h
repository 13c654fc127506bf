/* Batches of payments through a gateway that ignores keys, where any second send is a second
 * charge; and the audit that follows. */
#pragma once

#include "tests/faults/faulty.h"

typedef struct {
    sandbox bank; /* also the receiver of events */
    fault_plan *plan;
    size_t jobs;
} takings;

/* Starts the sandbox, and writes the plan and the configuration. `wanted` needs no URL. */
takings takings_begin(setup wanted);

/* A JSON array with a new job for each of the sandbox's fates named, as in "ok decline". Their ids
 * begin with `name`, so that an audit that fails tells where. */
const char *takings_batch(takings *all, const char *name, const char *fates);

/* Waits until every job is final and every event delivered. Like a person, it looks for each job in
 * review in the books, and resolves it if it is not there. Returns how many it resolved. */
size_t takings_settle(const takings *all);

/* Each job was executed once and ended as its fate says, and the receiver took every event. */
void takings_audit(const takings *all);
