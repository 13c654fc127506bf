/* Rule 15: a job that moved no money can be replaced, under its own id, by a corrected one. */
#pragma once

#include "core/job.h"

/* The code of a job that was cancelled with its batch. */
#define CODE_WITHDRAWN "withdrawn"

/* Such a job is plainly meant to be corrected, so other content replaces it unasked. */
bool replacement_is_expected(const job *subject);

/* ERROR_CONFLICT, with only the reason for a text, unless `corrected` may take the job's place.
 * `rules` is NULL if its gateway is not configured. */
bool replacement_is_safe(const job *subject, const job_request *corrected, const policy *rules,
                         instant now, error *problem);

/* For a job that is unpaid and safe to replace: whether the corrected one needs the next attempt.
 */
bool replacement_needs_new_key(const job *subject, const policy *rules, instant now);
