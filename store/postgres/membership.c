#include "store/postgres/membership.h"

#include "store/db/blocks.h"
#include "store/db/tables.h"
#include "store/jobs/apply.h"
#include "store/jobs/jobs.h"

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
    membership *ours = &open->head.membership;
    open->written |= ours->until.ms != 0 || ours->trouble[0] != '\0';
    ours->until = (steady_time){ 0 };
    ours->trouble[0] = '\0';
}

tenure_standing membership_standing(transaction *open, tenure_id tenure)
{
    if (tenure.value == 0)
        return TENURE_HELD;
    if (tenure.value != open->head.membership.tenure.value)
        return TENURE_RELEASED;
    return membership_is_current(open) ? TENURE_HELD : TENURE_LAPSED;
}

tenure_standing membership_standing_of(transaction *open, job_number number, tenure_id tenure)
{
    if (tenure.value != 0 || !ledger_rules(open)->shares_table)
        return membership_standing(open, tenure);
    return number.value != 0 && number.value <= open->head.membership.reserved.value
               ? TENURE_HELD
               : TENURE_AWAITED;
}

bool membership_awaits_ids(transaction *open)
{
    const membership *ours = &open->head.membership;
    return ledger_rules(open)->shares_table && ours->reserved.value < open->head.last_job.value &&
           (ours->trouble[0] == '\0' || membership_is_current(open));
}

int64_t membership_deadline_us(const transaction *open, const job *leased)
{
    if (leased->status.tenure.value == 0 || leased->status.lease.call == CALL_QUERY)
        return NEVER_US;
    return ledger_steady_as_boot_us(open, open->head.membership.until);
}

static void tell_rows_in(transaction *open, set_name members, const fact *news)
{
    job_number number = { 0 };
    while ((number.value = set_next(open, members, number.value + 1)) != 0) {
        job subject;
        fault unreadable;
        if (jobs_read(open, number, &subject, &unreadable) && subject.status.tenure.value != 0)
            ledger_apply_to(open, number, news, &subject);
    }
}

/* Of the jobs after `after`, up to `last`. */
static void let_go_for_ids(transaction *open, job_number after, job_number last)
{
    const set_name held = { SET_LAPSED, "" };
    for (job_number number = after; (number.value = set_next(open, held, number.value + 1)) != 0 &&
                                    number.value <= last.value;) {
        job subject;
        fault unreadable;
        if (jobs_read(open, number, &subject, &unreadable) && subject.status.tenure.value == 0)
            ledger_apply_to(open, number, &(fact){ .kind = FACT_RECONSIDER }, &subject);
    }
}

void membership_pass_rows(transaction *open, job_number last)
{
    if (open->head.membership.reserved.value == last.value)
        open->head.membership.reserved = open->head.last_job;
}

void membership_follow_settings(transaction *open)
{
    if (!ledger_rules(open)->shares_table)
        let_go_for_ids(open, open->head.membership.reserved, open->head.last_job);
}

static void tell_open_rows(transaction *open, const fact *news)
{
    for (job_state state = 0; state < JOB_STATES; state++)
        if (job_state_is_open(state))
            tell_rows_in(open, (set_name){ SET_STATE, job_state_name(state) }, news);
}

void membership_doubt(transaction *open, duration longer)
{
    steady_time since = open->head.membership.renewed;
    wall_time wall_since = { open->now.wall.unix_ms - (open->now.steady.ms - since.ms) };
    blind_spot spot = { wall_since, since, false, steady_after(open->now.steady, longer),
                        ANY_ATTEMPT };
    tell_open_rows(open, &(fact){ .kind = FACT_FORGOTTEN, .blind_spot = spot });
}

void membership_write(transaction *open, const membership *next)
{
    static const fact reconsider = { .kind = FACT_RECONSIDER };
    tenure_id before = open->head.membership.tenure;
    job_number reserved = open->head.membership.reserved;
    open->head.membership = *next;
    open->written = true;
    if (next->reserved.value > reserved.value)
        let_go_for_ids(open, reserved, next->reserved);
    if (next->tenure.value != before.value) {
        /* With no tenure before, it is new, or its restore has put such jobs in review. */
        if (before.value != 0)
            tell_open_rows(open, &reconsider);
        tell_rows_in(open, (set_name){ SET_ROW_BEHIND, "" }, &reconsider);
    } else if (membership_is_current(open)) {
        tell_rows_in(open, (set_name){ SET_LAPSED, "" }, &reconsider);
    }
}
