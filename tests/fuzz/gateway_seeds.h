/* What each type of gateway gives the fuzz target for answers and callbacks. */
#pragma once

#include "tests/fuzz/target.h"

/* The moment at which every message arrives. */
#define SEED_SECONDS "1700000000"

/* A seed is a status, a line for each header, an empty line and a body. It is sound if some gateway
 * takes it for a verdict. The job that it answers has the key "a" and is for 10.00 CNY. Each type
 * is configured as in tests/support/gateway_types.c. */
void give_gateway_seeds(seed_taker *take);
