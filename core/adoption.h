/* What another system says of a payment that it made. On its way from a file to the ledger this
 * travels among the job's data. */
#pragma once

#include "core/job.h"

typedef struct {
    job_state state; /* succeeded, failed, cancelled or review */
    gateway_id id;
    idempotency_key key; /* empty if it was not given */
    wall_time at;
    bool in_report; /* it is a row of a reconciliation's report */
} adoption;

/* Whether a member of that name is no data of the job's: state, gateway_id, key, time and, in a
 * reconciliation's report, the report's other columns. */
bool adoption_owns(const char *name, bool in_report);

/* Moves the first four from a job in JSON into its data. */
bool adoption_move_into_data(json_t *object, error *problem);
/* And back, so that a job in JSON is again one that only `adopt` takes. */
void adoption_move_out_of_data(json_t *object);
/* Whether adoption_extract would take it. */
bool adoption_check(const job_request *request, error *problem);

/* Takes them all out of the request's data, and with them what only matters to a job that is to be
 * sent. `request` then borrows `storage`, which is emptied first. The error names the member. */
bool adoption_extract(job_request *request, adoption *given, buffer *storage, error *problem);
