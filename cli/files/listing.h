/* An input, shown to the person who is submitting it. */
#pragma once

#include "cli/files/spool.h"

/* The jobs on standard output, as a table or as JSON Lines that can be submitted again. */
bool listing_print_jobs(spool *jobs, bool json, fault *problem);

/* These write to standard error. */
void listing_tell_faults(const findings *found);
/* With the columns that go to data, and the rows that were repeats. */
void listing_tell_notices(const findings *found, const census *sums);
/* Count, total and largest amount, by kind and currency. */
void listing_tell_totals(const census *sums);
