/* Callbacks: which job each is about, and whether that job has heard it before. */
#pragma once

#include "core/input.h"
#include "store/db/tables.h"

/* Finds the job by the key or else the gateway id in `news->answer`, and makes the input fit for
 * it. News of a refund that is no job becomes news of its charge. False if there is no such job. */
bool callbacks_address(transaction *open, const endpoint_name *gateway, job_input *news,
                       job *found);

/* Gives the input its note, which is kept in `note`. An event that has called a person once is left
 * with nothing to say when it is delivered again. */
void callbacks_note_event(transaction *open, const job *subject, job_input *news, buffer *note);
