/* A job as replies show it. */
#pragma once

#include "ops/ops.h"

/* Adds the job as an object. */
void show_job(buffer *out, transaction *open, const op_context *context, const job *subject);

/* Makes the job the reply, and holds that for the job's outcome if the call has a `wait`. */
void show_job_as_reply(op_call *call, transaction *open, const op_context *context,
                       const job *subject);
