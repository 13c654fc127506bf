/* The simulator: the real state machine, ledger and leasing code in a made-up world.
 *
 * Clocks, gateways, receivers, people and the deaths of processes all follow from one seed. Each
 * step is checked against the gateways' own books. world.h shows how the parts fit. */
#pragma once

#include "tests/sim/coverage.h"

/* With the steps that it takes to settle afterwards, a seed has 10,000 or more on average. */
enum { SIM_USUAL_STEPS = 9000 };

typedef struct {
    uint64_t seed;
    uint64_t steps; /* before the faults stop */
    bool verbose;   /* trace every step on standard output */
} sim_plan;

/* Adds what it exercised to `counts`, and returns a digest of all that happened. If a guarantee is
 * broken it says which, and how to replay the seed, and ends the process. */
uint64_t sim_run(const sim_plan *plan, coverage_counts *counts);
