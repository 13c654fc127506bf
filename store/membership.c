#include "store/membership.h"

#include "store/apply.h"
#include "store/cells.h"
#include "store/jobs.h"
#include "store/tables.h"

membership membership_read(transaction *open)
{
    return open->head.membership;
}

/* Steady time leaves out the time that the machine was off, so a reboot ends the membership. So do
 * other keys or time-outs, until the database has been told of them. */
bool membership_is_current(transaction *open)
{
    const membership *ours = &open->head.membership;
    if (open->rules_digest == 0)
        open->rules_digest = rulebook_digest(ledger_rules(open));
    return open->now.steady.ms < ours->until.ms && ours->renewed.ms >= open->now.boot_began.ms &&
           ours->rules == open->rules_digest;
}

void membership_lapse(transaction *open)
{
    open->written |= open->head.membership.until.ms != 0;
    open->head.membership.until = (steady_time){ 0 };
}

tenure_standing membership_standing(transaction *open, tenure_id tenure)
{
    if (tenure.value == 0)
        return TENURE_HELD;
    if (tenure.value != open->head.membership.tenure.value)
        return TENURE_RELEASED;
    return membership_is_current(open) ? TENURE_HELD : TENURE_LAPSED;
}

int64_t membership_deadline_us(const transaction *open, const job *leased)
{
    if (leased->status.tenure.value == 0 || leased->status.lease.call == CALL_QUERY)
        return NEVER_US;
    return ledger_steady_as_boot_us(open, open->head.membership.until);
}

static void reconsider_rows_in(transaction *open, set_name members)
{
    job_number number = { 0 };
    while ((number.value = set_next(open, members, number.value + 1)) != 0) {
        job subject;
        fault unreadable;
        if (jobs_read(open, number, &subject, &unreadable) && subject.status.tenure.value != 0)
            ledger_apply_to(open, number, &(fact){ .kind = FACT_RECONSIDER }, &subject);
    }
}

void membership_write(transaction *open, const membership *next)
{
    bool has_ended = next->tenure.value != open->head.membership.tenure.value;
    /* With no tenure before, the ledger is new, or its restore has put such jobs in review. */
    bool had_rows = open->head.membership.tenure.value != 0;
    open->head.membership = *next;
    open->written = true;
    if (has_ended) {
        for (job_state state = 0; had_rows && state < JOB_STATES; state++)
            if (job_state_is_open(state))
                reconsider_rows_in(open, (set_name){ SET_STATE, job_state_name(state) });
        reconsider_rows_in(open, (set_name){ SET_ROW_BEHIND, "" });
    } else if (membership_is_current(open)) {
        reconsider_rows_in(open, (set_name){ SET_LAPSED, "" });
    }
}
