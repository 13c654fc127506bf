/* The sandboxes and the configuration of a chaos run, and what goes wrong outside bursar. */
#pragma once

#include "tests/chaos/chaos_state.h"

/* Chooses the ports, starts the sandboxes and creates the ledger. */
void environment_build(chaos_state *run);
/* Writes the configuration, with a number of workers and limits as the dice fall. */
void environment_configure(const chaos_state *run, uint64_t *dice);

/* Starts as zero but for its dice. */
typedef struct {
    uint64_t dice;
    int64_t change_us;
    const sandbox *failing;
    int64_t outages;
} weather;

/* Begins or ends an outage of a gateway or of the receiver, if it is time to. */
void weather_tick(weather *sky, chaos_state *run);
void weather_clear(weather *sky);
