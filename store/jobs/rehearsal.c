#include "store/jobs/rehearsal.h"

#include "store/jobs/job_records.h"

ledger_use rehearsal_read(const transaction *open)
{
    return open->head.use;
}

bool rehearsal_is_unknown(const transaction *open)
{
    return open->head.last_fence.value != 0 && !open->head.use.rehearsed && !open->head.use.live;
}

void rehearsal_note(transaction *open, ledger_use seen)
{
    ledger_use *use = &open->head.use;
    open->written |= (seen.rehearsed && !use->rehearsed) || (seen.live && !use->live);
    use->rehearsed |= seen.rehearsed;
    use->live |= seen.live;
}

bool outcome_is_of_another_account(transaction *open, const job *subject)
{
    const job_status *status = &subject->status;
    pinned_id used = status->current.pinned;
    /* No account has a say in a cancellation. */
    if (job_state_is_open(status->state) || status->state == STATE_CANCELLED || used.value == 0)
        return false;
    const policy *rules = policies_find(ledger_rules(open), &subject->request.gateway);
    pinned_settings fixed;
    error unreadable;
    return rules != NULL && used.value != rules->pinned.id.value &&
           job_records_pinned(open, used, &fixed, &unreadable) &&
           fixed.account != rules->pinned.account;
}
