/* The "totals" of a reply: how many jobs, and how much money, by state, kind and currency. */
#pragma once

#include <jansson.h>

#include "core/job.h"

/* Adds them as a table, in the order of the states. */
void totals_add_table(buffer *out, const json_t *totals);

/* The number of jobs in a state. */
int64_t totals_count(const json_t *totals, job_state state);
