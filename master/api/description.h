/* The API's description of itself: openapi.json, which is built into the program. */
#pragma once

#include "ops/ops.h"

/* GET /v1/openapi.json. It needs no ledger: it has no `run`, and op_prepare gives its reply. */
extern const operation op_description;
