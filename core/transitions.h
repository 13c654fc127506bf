/* The changes of state that one step of the machine may make. */
#pragma once

#include "core/input.h"

/* Staying in a state is always legal. A job that is being submitted comes from pending. */
bool transition_is_legal(job_state from, job_state to, input_kind cause);
