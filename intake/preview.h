/* An input, shown to the person who is submitting it. */
#pragma once

#include "intake/spool.h"

/* The jobs on standard output, as a table or as JSON Lines that can be submitted, or
 * adopted, again. */
bool preview_print_jobs(spool *jobs, bool json, bool adopting, error *problem);

/* These write to standard error. */
void preview_note_errors(const findings *found);
/* With what goes to data, and the rows that were left out or were repeats. */
void preview_note_notices(const findings *found, const spool_counts *counts);
/* Count, total and largest amount, by kind and currency. */
void preview_note_totals(const total_list *sums);
