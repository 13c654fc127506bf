/* What every adapter needs to pass on a gateway's events. */
#pragma once

#include "core/answer.h"

/* Sets `said->event` from the event's type and from what tells it from others of that type. What is
 * not printable is replaced, and what is too long is cut at the front of `instance`. */
void answer_name_event(answer *said, span type, span instance);
