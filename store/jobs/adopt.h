/* Recording payments that another system made, all or none. */
#pragma once

#include "store/jobs/admit.h"

/* As ledger_admit, for requests that carry what core/adoption.h describes. A job that is in the
 * ledger already, under the request's id or its key, takes in what is said of it, once: `created`
 * counts the jobs that are new or gained something new. Nothing is vetted, or sent.
 * A report's refund of a charge that is neither there nor among these is only counted: the charge
 * may be on an earlier statement, or be another system's. */
bool ledger_adopt(transaction *open, admission *intake, error *problem);

/* Finds an adopted job with a key that `request` could be sent under. It is the same payment, under
 * the only name that was known of it. ERROR_NOT_FOUND has no text. */
bool adopted_find_alias(transaction *open, const job_request *request, job *found, error *problem);
