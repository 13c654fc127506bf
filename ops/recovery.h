/* What the status needs of recovery.c. */
#pragma once

#include "ops/ops.h"

/* Adds "recovery". */
void recovery_put(buffer *out, transaction *open);
