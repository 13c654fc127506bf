/* Parts of replies that several operations share. */
#pragma once

#include "ops/parameters.h"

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

typedef void job_writer(buffer *out, transaction *open, const op_context *context,
                        const job *subject);

/* An `await` for the outcome of `call->job`, whose reply is what `write` makes of the job. */
bool output_await_outcome(op_call *call, transaction *open, const op_context *context, bool last,
                          job_writer *write);

/* Whether a page that holds `rows` rows may have another. */
bool output_page_has_room(const page_order *page, uint64_t rows, const buffer *out);

/* Adds "next": the cursor, or null for 0. */
void output_cursor(buffer *out, uint64_t after);

/* Adds {"bounds_ms", "counts", "sum_ms"}. There is one more count than there are bounds. */
void output_histogram(buffer *out, const char *name, const histogram *times);

/* Adds "damaged": the array whose elements are in `sentences`, which is freed. */
void output_damaged(buffer *out, buffer *sentences);
