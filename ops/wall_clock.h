/* The member `clock_jump` of the status. */
#pragma once

#include "ops/ops.h"

void wall_clock_put(buffer *out, const transaction *open);
