/* Parts of replies that several operations share. */
#pragma once

#include "master/ops/input.h"

/* Adds the job's members, with what it is waiting for, to an object that the caller has opened. */
void output_job_members(buffer *out, transaction *open, const op_context *context,
                        const job *subject);

/* Adds the job as an object. */
void output_job(buffer *out, transaction *open, const op_context *context, const job *subject);

/* Makes the job the reply, and holds that for the job's outcome if the call has a `wait`. */
void output_reply_with_job(op_call *call, transaction *open, const op_context *context,
                           const job *subject);

/* If the call has a `wait`, has `await` give its reply. */
void output_hold(op_call *call, bool (*await)(op_call *, transaction *, const op_context *, bool));

/* For an `await`: whether the wait for the outcome of `call->job` is over. If so the reply is empty
 * and `subject` is the job, unless it cannot be read: then the reply is that problem. */
bool output_wait_is_over(op_call *call, transaction *open, bool last, job *subject);

/* Whether a page that holds `rows` rows may have another. */
bool output_page_has_room(const page_order *page, uint64_t rows, const buffer *out);

/* Adds "next": the cursor, or null for 0. */
void output_cursor(buffer *out, uint64_t after);

/* Adds "damaged": the array whose elements are in `sentences`, which is freed. */
void output_damaged(buffer *out, buffer *sentences);
