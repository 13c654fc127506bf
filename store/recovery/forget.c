#include "store/recovery/forget.h"

#include "store/db/tables.h"
#include "store/jobs/apply.h"

/* Newest first: refunds must be in doubt before their charge has them reconsidered. */
uint64_t forget_jobs(transaction *open, uint32_t most, span actor, span reason)
{
    const job_input forgotten = { .kind = INPUT_FORGOTTEN,
                                  .recovery_gap = open->head.recovery,
                                  .details = { .actor = actor, .note = reason } };
    uint64_t in_doubt = 0;
    for (uint32_t count = 0; count < most && forget_has_jobs_left(open); count++) {
        job subject;
        job_number number = { open->head.forgetting.value-- };
        open->written = true;
        if (ledger_apply_to(open, number, &forgotten, &subject))
            in_doubt += subject.status.current.doubt ? 1 : 0;
    }
    return in_doubt;
}

bool forget_has_jobs_left(const transaction *open)
{
    return open->head.forgetting.value != 0;
}
