/* The application's end of the webhooks. The sandbox's receiver keeps every post whole, which
 * millions of events would not allow. */
#pragma once

#include "tests/chaos/chaos_state.h"

/* Listens on the trial's receiver_port, in a thread of its own, until the test ends. It refuses a
 * few events at random, and all of them while the trial says that it is deaf. */
void receiver_start(chaos_state *run);

/* As in the trial's `heard`. Never 0. */
uint32_t event_digest(span id);
