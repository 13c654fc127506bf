/* What others' records say of a job: a gateway's statement, or the system that paid before us. */
#include <string.h>

#include "core/machine/step.h"

/* Adopted, and never sent from here. */
static bool is_foreign(const step *at)
{
    return at->status->adopted && at->status->attempt == 1 && at->current->sends == 0;
}

void take_statement_row(const step *at)
{
    verdict said = at->news->answer.verdict;
    /* Nothing is disputed about it: the other system just did not know. */
    if (at->status->review == REVIEW_ADOPTED && is_foreign(at) && said != VERDICT_REVERSED)
        at->status->review = REVIEW_NO_RULE;
    /* A statement lists a debit from its start, so only the gateway can say that one has ended. */
    bool is_undecided_there = at->current->is_slow && job_state_is_open(at->status->state) &&
                              !is_disputed(at) && at->news->attempt == at->status->attempt;
    if (said == VERDICT_ACCEPTED)
        take_payment_under_way(at);
    else if (said == VERDICT_SUCCEEDED && is_undecided_there && !names_another_id(at))
        due_now(at);
    else
        take_callback(at);
}

/* Whether nothing that was done here contradicts the other system. */
static bool is_untouched(const step *at)
{
    /* Rule 2: that one of its tries failed says nothing of another that it left in doubt. */
    if (is_foreign(at) && at->status->review == REVIEW_ADOPTED)
        return !job_state_is_unpaid(at->input->adoption.state);
    if (is_foreign(at))
        return job_state_is_unpaid(at->status->state) && !at->current->maybe_sent;
    return job_state_is_open(at->status->state) && !is_undecided(at) && !is_disputed(at) &&
           !has_open_order(at) && at->status->lease.call != CALL_SEND;
}

static void adopt(const step *at)
{
    const adopted_payment *given = &at->input->adoption;
    end_lease(at);
    *at->current = (attempt_record){ 0 };
    pin_settings(at);
    bool key_is_id = strcmp(given->news.answer.key.text, at->subject->request.id.text) == 0;
    at->current->key = key_is_id ? (idempotency_key){ "" } : given->news.answer.key;
    at->current->first_lease.wall = given->at;
    at->status->adopted = true;
    at->status->recovery_gap = recovery_gap_join(at->status->recovery_gap, given->recovery_gap);
    at->status->gateway_id =
        at->context->gateway_id_elsewhere ? (gateway_id){ 0 } : given->news.answer.id;
    set_code(at, given->state == STATE_SUCCEEDED ? "" : "adopted");
    if (job_state_is_unpaid(given->state)) {
        at->current->key_used_up = true;
        enter_final(at, given->state);
    } else if (given->state == STATE_SUCCEEDED && !at->context->gateway_id_elsewhere) {
        at->current->maybe_sent = true;
        enter_final(at, STATE_SUCCEEDED);
    } else {
        raise_doubt(at, at->now.steady);
        enter_review(at, given->state == STATE_SUCCEEDED ? REVIEW_MISMATCH : REVIEW_ADOPTED);
    }
}

static bool agree(const char *given, const char *known)
{
    return given[0] != '\0' && known != NULL && strcmp(given, known) == 0;
}

void take_adoption(const step *at)
{
    const adopted_payment *given = &at->input->adoption;
    bool paid = job_was_paid(at->subject);
    bool same_payment = agree(given->news.answer.key.text, job_key(at->subject)) ||
                        agree(given->news.answer.id.text, at->status->gateway_id.text);
    if (is_untouched(at))
        adopt(at);
    else if (given->state == STATE_SUCCEEDED && paid && !same_payment && !is_foreign(at))
        enter_review(at, REVIEW_SECOND_SUCCESS);
    else if (given->state == STATE_SUCCEEDED && (paid || same_payment))
        take_callback(at);
    else if (!job_state_is_unpaid(given->state) && !paid && !is_disputed(at))
        enter_review(at, given->state == STATE_SUCCEEDED ? REVIEW_LATE_SUCCESS : REVIEW_ADOPTED);
}
