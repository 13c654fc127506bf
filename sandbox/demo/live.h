/* bursar demo --console: a service with a steady trickle of payments, for the web console. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Prints the console's address and token, and runs until it is interrupted, which is a success. It
 * makes no more than `count` payments. */
bool live_run(int64_t count, bool as_json, error *problem);
