/* The faults that put a word of the caller's choice into a reply: any error code, and any state. */
#pragma once

#include "conf/settings.h"
#include "sandbox/faults.h"

/* For SAY_ERROR, replaces the reply with that error as this type of gateway words one. For
 * SAY_STATE, replaces the state in a 2xx that has one. Any other fault changes nothing. */
void reword_reply(gateway_type type, const injected_fault *met, sandbox_reply *reply);
