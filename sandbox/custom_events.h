/* Any event about a booking, on request. It changes nothing in the books. */
#pragma once

#include "sandbox/mock_gateway.h"

/* Takes {"key", "event", "refund_minor"?}, and posts that callback. */
bool events_post(mock_gateway *gateway, json_t *order, error *problem);
