/* Who a job's money comes from or goes to, as far as its request shows, and the summary of a job by
 * which it is compared with others. */
#pragma once

#include "core/job.h"

/* Stored. It holds a digest of the payer, and none of their data. All zero for none. */
typedef struct {
    uint64_t payer;   /* the digest, the currency, the kind and the flags */
    uint64_t payment; /* the amount, and the period of its run_at */
} job_summary;

/* Payments that are due within this of each other belong to one run. */
#define SAME_RUN HOURS(12)
bool are_in_one_run(wall_time left, wall_time right);

/* The payer of a refund is its charge. Otherwise it is the members of the data that name a customer
 * and a means of payment, or all of the data if no member is known to name one. Data that is empty,
 * or only describes the payment, names no payer. */
job_summary summary_of(const job_request *request, uint64_t seed);
/* For a job that cannot be read. It is like no other. */
job_summary summary_of_unknown(void);

/* The flag that another job's id may differ from its own only in case or Unicode form. */
job_summary summary_with_similar_id(job_summary summary);
bool summary_has_similar_id(job_summary summary);

/* Equal for the jobs of one payer, kind and currency. */
uint64_t summary_payer(job_summary summary);
bool summary_names_payer(job_summary summary);
job_kind summary_kind(job_summary summary);
money summary_amount(job_summary summary);
int64_t summary_minor_units(job_summary summary);
/* False if it has no run_at within SAME_RUN of that time. True proves nothing. */
bool summary_may_run_near(job_summary summary, wall_time time);

/* When it was first meant to be paid: at its run_at, or else as soon as it was stored. */
wall_time job_first_due(const job *subject);
/* Whether its money has moved or may yet, and is not all to be given back. */
bool job_stands(const job *subject);
