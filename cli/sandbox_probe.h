/* The gateway_greeter for a supervisor. */
#pragma once

#include "master/supervisor.h"

greeting greet_gateway(const endpoint_settings *endpoint);
