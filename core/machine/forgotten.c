/* Rule 10: jobs with a blind spot. Each of their attempts is presumed to have been sent in it.
 *
 * That is doubt like any other, but for three things. The job may never have had its turn, so a
 * replay waits for all that a first send does. Proof is preferred to a replay, so that a person can
 * cancel the job. And a person may have moved it on to its next key, so that is asked about too. */
#include "core/machine/step.h"

bool is_presumed(const step *at)
{
    return at->current->doubt && at->current->presumed;
}

/* A gateway that is not configured has no terms yet. */
void fix_presumed_terms(const step *at)
{
    if (at->policy->terms.id.value == 0)
        return;
    fix_terms(at);
    at->current->wording = at->policy->wording[at->subject->request.kind];
}

static void reach_back(attempt_record *current, blind_spot spot)
{
    if (current->left)
        spot = blind_spot_join(spot, (blind_spot){ current->first_lease_wall, current->first_lease,
                                                   current->first_lease_synchronised, spot.last });
    current->first_lease_wall = spot.first_wall;
    current->first_lease = spot.first;
    current->first_lease_synchronised = spot.first_synchronised;
}

void presume_sent(const step *at)
{
    const blind_spot *spot = &at->status->blind_spot;
    attempt_record *current = at->current;
    if (current->accounted_until.ms >= spot->last.ms)
        return;
    bool is_fresh = !current->left;
    if (!is_fresh && !is_undecided(at))
        current->wording = at->policy->wording[at->subject->request.kind];
    reach_back(current, *spot);
    raise_doubt(at, spot->last);
    current->presumed = true;
    current->accounted_until = spot->last;
    current->missed_at = (steady_time){ 0 };
    if (is_fresh)
        fix_presumed_terms(at);
    else
        note_promises(at);
}

void take_forgotten(const step *at)
{
    at->status->blind_spot = blind_spot_join(at->status->blind_spot, at->happened->blind_spot);
    if (!job_state_is_open(at->status->state) || job_is_paid(at->subject))
        return;
    if (job_is_leased(at->subject))
        take_lost_lease(at);
    presume_sent(at);
    at->status->review_at = (steady_time){ 0 };
    at->status->setbacks = 0;
    due_now(at);
}

bool presumed_key_is_usable(const step *at)
{
    const job *charge = at->around->charge;
    return is_presumed(at) && key_is_honoured(at) && !at->current->accepted && !is_expired(at) &&
           !order_has_lapsed(at) && (charge == NULL || !job_state_is_unpaid(charge->status.state));
}

bool plan_presumed(const step *at)
{
    job_status *status = at->status;
    const job *charge = at->around->charge;
    steady_time proof_from = absence_is_proof_from(at);
    if (!is_presumed(at))
        return false;
    if (charge != NULL && charge->status.gateway_id.text[0] == '\0' &&
        !job_state_is_unpaid(charge->status.state)) {
        /* Some gateways find a refund only by way of its charge. */
        status->hold = HOLD_CHARGE;
    } else if (at->current->terms.value == 0 || (can_be_asked(at) && !at->current->asked)) {
        status->next = CALL_QUERY;
    } else if (proof_from.ms != 0) {
        status->next = CALL_QUERY;
        if (proof_from.ms > at->now.steady.ms)
            status->due = proof_from;
    } else if (presumed_key_is_usable(at) && at->current->sends < at->policy->max_sends) {
        plan_turn(at);
    } else {
        enter_review(at, REVIEW_FORGOTTEN);
    }
    return true;
}

bool asks_next_key_first(const step *at, steady_time *query_began)
{
    attempt_record *current = at->current;
    if (!is_presumed(at) || current->accepted)
        return false;
    if (current->missed_at.ms != 0) {
        *query_began = current->missed_at;
        current->missed_at = (steady_time){ 0 };
        return false;
    }
    /* A query in other words proves nothing, and so counts as one from before the send. */
    current->missed_at = current->asked_in_other_words ? (steady_time){ 1 } : *query_began;
    current->asked = false;
    due_now(at);
    return true;
}

void move_to_next_key(const step *at)
{
    at->status->attempt++;
    at->status->gateway_id = (gateway_id){ 0 };
    *at->current = (attempt_record){ 0 };
    presume_sent(at);
}

bool machine_looks_ahead(const job *leased)
{
    const attempt_record *current = &leased->status.current;
    return leased->status.lease.call == CALL_QUERY && current->doubt && current->presumed &&
           !current->accepted && current->missed_at.ms != 0;
}
