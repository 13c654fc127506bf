/* The forgotten jobs that statements show were not paid. */
#include "store/db/disk_space.h"
#include "store/jobs/apply.h"
#include "store/jobs/jobs.h"
#include "store/reconcile/statements.h"

enum { MOST_JOBS_IN_A_STEP = 512, CLEARED_JOB_BYTES = 1024 };

static job_number next_undecided(transaction *open, const endpoint_name *gateway, job_number after)
{
    job_filter filter = { .has_state = true, .state = STATE_UNKNOWN, .gateway = *gateway };
    job_number unknown = jobs_next(open, &filter, after);
    filter.state = STATE_REVIEW;
    job_number review = jobs_next(open, &filter, after);
    return unknown.value == 0 || (review.value != 0 && review.value < unknown.value) ? review
                                                                                     : unknown;
}

bool statements_clear_unpaid(transaction *open, const statement_step *step, buffer *out,
                             error *problem)
{
    if (!room_for_new_work(open, (uint64_t)MOST_JOBS_IN_A_STEP * CLEARED_JOB_BYTES, problem))
        return false;
    const job_input reconsider = { .kind = INPUT_RECONSIDER };
    statement_result result = { .next = step->from };
    for (size_t count = 0; count < MOST_JOBS_IN_A_STEP; count++) {
        job subject;
        if ((result.next = next_undecided(open, &step->gateway, result.next)).value == 0)
            break;
        if (jobs_try_read(open, result.next, &subject) && job_is_presumed(&subject) &&
            ledger_apply_to(open, result.next, &reconsider, &subject))
            ++*(job_is_presumed(&subject) ? &result.still_forgotten : &result.cleared);
    }
    statement_result_encode(&result, out);
    return true;
}
