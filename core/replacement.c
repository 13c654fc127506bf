#include "core/replacement.h"

#include <string.h>
#include <sys/param.h>

bool replacement_is_expected(const job *subject)
{
    return subject->status.state == STATE_CANCELLED &&
           strcmp(subject->status.code.text, CODE_WITHDRAWN) == 0;
}

/* Whether it is in review because the gateway has a payment for it that the ledger does not expect,
 * after a recovery gap in which it may have been replaced. */
static bool replacement_may_be_forgotten(const job *subject)
{
    const job_status *status = &subject->status;
    return (status->review == REVIEW_MISMATCH || status->review == REVIEW_LATE_SUCCESS) &&
           recovery_gap_hides_actions(&status->recovery_gap) && !status->undo &&
           !job_kinds[subject->request.kind].names_charge;
}

/* A prepare has a key of its own, which changes with the job's revision. */
static bool send_may_have_left(const job *subject, const policy *rules)
{
    const attempt_record *current = &subject->status.current;
    bool was_never_prepared = rules->pinned.prepares && job_kinds[subject->request.kind].is_order &&
                              !current->prepared && current->last_send_end.ms == 0;
    return current->maybe_sent && !was_never_prepared;
}

/* Rule 10 lets a restored ledger replay a key in the belief that a job leaves only keys which the
 * gateway holds. Where it asks about all the later keys first, it does not rest on that. */
static bool restore_relies_on_the_key(const job *subject, const policy *rules)
{
    const capabilities *made = pinned_capabilities(&rules->pinned, subject->request.kind);
    bool finds_later_keys =
        made->query && (rules->queried_by_id & KIND_BIT(subject->request.kind)) == 0 &&
        (made->query_window.ms == 0 || made->query_window.ms >= made->idempotency_window.ms);
    return rules->keeps_declines && !finds_later_keys;
}

/* For how much longer the job must stay with a key that the gateway has seen and does not hold. */
static duration key_is_bound_for(const job *subject, const policy *rules, instant now)
{
    const attempt_record *current = &subject->status.current;
    if (!restore_relies_on_the_key(subject, rules))
        return (duration){ 0 };
    int64_t age_ms = now.steady.ms - MAX(current->first_lease.steady.ms, current->last_send_end.ms);
    return (duration){ MAX(
        pinned_capabilities(&rules->pinned, subject->request.kind)->idempotency_window.ms - age_ms,
        0) };
}

typedef enum { KEY_STAYS, KEY_CHANGES, KEY_IS_BOUND } key_choice;

static key_choice choose_key(const job *subject, const policy *rules, instant now)
{
    const job_status *status = &subject->status;
    const attempt_record *current = &status->current;
    if (current->key_used_up || current->accepted || current->key_poisoned)
        return KEY_CHANGES;
    if (!send_may_have_left(subject, rules))
        return KEY_STAYS;
    if (key_is_bound_for(subject, rules, now).ms == 0)
        return KEY_CHANGES;
    bool was_only_presumed_sent = status->was_forgotten && current->sends == 0;
    return was_only_presumed_sent ? KEY_STAYS : KEY_IS_BOUND;
}

bool replacement_needs_new_key(const job *subject, const policy *rules, instant now)
{
    return choose_key(subject, rules, now) == KEY_CHANGES;
}

/* These say where a restored ledger would look for the payment. */
static const char *change_of_place(const job_request *present, const job_request *corrected)
{
    if (corrected->kind != present->kind)
        return "it must keep its kind";
    if (strcmp(corrected->gateway.text, present->gateway.text) != 0)
        return "it must keep its gateway";
    return strcmp(corrected->charge.text, present->charge.text) != 0 ? "it must keep its charge"
                                                                     : NULL;
}

static const char *obstacle_of(const job *subject, const job_request *corrected)
{
    const job_status *status = &subject->status;
    bool is_unpaid = job_state_is_unpaid(status->state);
    if (status->announced[STATE_SUCCEEDED] > 0 || job_was_paid(subject) ||
        status->returns.words != 0)
        return "money has moved";
    if (status->declines.paid_elsewhere)
        return "it was paid by other means";
    if (status->epoch.value != 0)
        return "it stands for a row in the database, so a correction needs a row with a new id";
    if (status->adopted)
        return "it was adopted from another system";
    if (!is_unpaid && status->current.gap.given_up && status->state != STATE_REVIEW)
        return "it may have been paid in a time that this ledger has no record of, until queries, "
               "a statement or a person have shown that it was not";
    if (!is_unpaid && !replacement_may_be_forgotten(subject))
        return "it is neither cancelled nor failed";
    if (is_unpaid && job_is_listed(subject))
        return "a statement shows it as paid";
    if (status->refunds.reserved_minor != 0)
        return "it has refunds that may have been paid";
    if (!is_unpaid && strcmp(corrected->order_key.text, subject->request.order_key.text) != 0)
        return "while it is in review it must keep its order_key";
    return change_of_place(&subject->request, corrected);
}

bool replacement_is_safe(const job *subject, const job_request *corrected, const policy *rules,
                         instant now, error *problem)
{
    const char *obstacle = obstacle_of(subject, corrected);
    if (obstacle == NULL && rules == NULL)
        obstacle = "its gateway is not configured";
    if (obstacle != NULL)
        return FAIL(problem, ERROR_CONFLICT, "%s", obstacle);
    key_choice choice =
        job_state_is_unpaid(subject->status.state) ? choose_key(subject, rules, now) : KEY_STAYS;
    if (choice == KEY_CHANGES && subject->status.attempt >= MOST_ATTEMPTS)
        return FAIL(problem, ERROR_CONFLICT, "it has had all the attempts that a job may have");
    if (choice != KEY_IS_BOUND)
        return true;
    int64_t hours = (key_is_bound_for(subject, rules, now).ms + HOURS(1).ms - 1) / HOURS(1).ms;
    return FAIL(problem, ERROR_CONFLICT,
                "the gateway has seen its idempotency key, and for another %s a new key could be "
                "paid twice after a restore; wait, or give the correction a new id",
                duration_format(HOURS(hours)).text);
}
