#include "core/machine/step.h"

/* Stands in for a gateway that has left the configuration. No worker serves its jobs, so all that
 * matters is that they keep their place and their deadlines until it is back. */
static policy absent_policy(const terms *fixed)
{
    return (policy){
        .terms = fixed != NULL ? *fixed : (terms){ 0 },
        .max_sends = UINT32_MAX,
        .review_after = HOURS(24),
        .backoff = { SECONDS(1), MINUTES(10) },
    };
}

static void take_submission(const step *at)
{
    const row_claim *claim = &at->happened->claim;
    *at->status = (job_status){
        .state = STATE_PENDING,
        .attempt = claim->attempt > 1 ? claim->attempt : 1,
        .due = at->now.steady,
        .run_at = at->subject->request.run_at,
        .created_at = at->now.wall,
        .charge = at->status->charge,
        .blind_spot = at->happened->blind_spot,
        .tenure = claim->tenure,
        .row_version = claim->is_missing ? 1 : 0,
    };
    start_expiry(at);
    presume_sent(at);
    take_word_of_row(at);
}

/* The plan is made again first, so that each lease is tested against the rules as they stand now.
 */
static void take_lease_offer(const step *at)
{
    job_status *status = at->status;
    call_kind offered = status->next;
    job_state before = status->state;
    plan(at);
    hold_for_row(at);
    if (status->next == CALL_NONE || status->next != offered || status->state != before ||
        status->due.ms == 0 || status->due.ms > at->now.steady.ms)
        return;
    if (!is_undecided(at) && account_has_changed(at)) {
        at->current->prepared = false;
        status->gateway_id = (gateway_id){ 0 };
    }
    if (!is_undecided(at) && (!at->current->left || account_has_changed(at)))
        fix_terms(at);
    if (status->next == CALL_SEND || is_undecided(at))
        note_promises(at);
    at->current->asked_in_other_words =
        status->next == CALL_QUERY && is_undecided(at) && wording_has_changed(at);
    if (status->next == CALL_SEND) {
        fix_order_expiry(at);
        at->current->wording = at->policy->wording[at->subject->request.kind];
    }
    duration length = { at->policy->timeout.ms + at->policy->lease_grace.ms };
    status->lease = (lease){
        .fence = at->happened->lease.fence,
        .place = at->happened->lease.place,
        .call = status->next,
        .state_before = status->state,
        .began = at->now.steady,
        .expires = steady_after(at->now.steady, length),
    };
    if (status->next == CALL_SEND || status->next == CALL_PREPARE)
        status->state = STATE_PROCESSING;
}

static void take_refund_move(const step *at)
{
    at->status->refunds_reserved_minor += at->happened->refund.reserved_change_minor;
    at->status->refunds_paid_minor += at->happened->refund.paid_change_minor;
    if (at->happened->refund.compensation_failed && at->status->state == STATE_COMPENSATING)
        enter_review(at, REVIEW_COMPENSATION_FAILED);
}

static bool take_fact(const step *at, fault *problem)
{
    switch (at->happened->kind) {
    case FACT_SUBMITTED:
        take_submission(at);
        break;
    case FACT_LEASE:
        INVARIANT(!job_is_leased(at->subject), "a job has one lease at a time");
        take_lease_offer(at);
        break;
    case FACT_ANSWER:
        take_answer(at);
        break;
    case FACT_LEASE_RETURNED:
        if (at->status->lease.fence.value == at->happened->lease.fence.value)
            end_lease(at);
        break;
    case FACT_LEASE_LOST:
        take_lost_lease(at);
        break;
    case FACT_CALLBACK:
        take_callback(at);
        break;
    case FACT_STATEMENT:
        take_statement_row(at);
        break;
    case FACT_ADOPT:
        take_adoption(at);
        break;
    case FACT_CLAIMED:
        take_claim(at);
        break;
    case FACT_REFUND_MOVED:
        take_refund_move(at);
        break;
    case FACT_FORGOTTEN:
        take_forgotten(at);
        break;
    case FACT_CANCEL:
        return take_cancel(at, problem);
    case FACT_COMPENSATE:
        return take_compensate(at, problem);
    case FACT_RETRY:
        return take_retry(at, problem);
    case FACT_RESOLVE:
        return take_resolve(at, problem);
    default:
        if (at->status->state == STATE_SUCCEEDED && at->status->undo)
            at->status->state = STATE_COMPENSATING;
    }
    return true;
}

/* Exchanges and manual actions are always recorded; the rest only if they decide something. */
static bool is_worth_recording(fact_kind kind, job_state before, job_state after)
{
    bool routine = kind == FACT_SUBMITTED || kind == FACT_LEASE || kind == FACT_LEASE_RETURNED ||
                   kind == FACT_RECONSIDER || kind == FACT_REFUND_MOVED;
    return !routine ||
           (after != before && (job_state_is_outcome(after) || after == STATE_COMPENSATING));
}

static void check(const step *at)
{
    job_state state = at->status->state;
    INVARIANT(!job_state_is_unpaid(state) || !at->current->doubt,
              "no job in doubt is called unpaid");
    INVARIANT((state == STATE_REVIEW) == (at->status->review != REVIEW_NONE),
              "a job is in review for a reason");
    INVARIANT(state != STATE_PROCESSING || job_is_leased(at->subject), "processing means leased");
    INVARIANT(at->happened->kind != FACT_LEASE || at->status->lease.call != CALL_SEND ||
                  !is_undecided(at) || may_replay(at),
              "a job in doubt is sent only under a key that the gateway still honours");
}

bool machine_step(job *subject, const fact *happened, const circumstances *around, effects *to_do,
                  fault *problem)
{
    policy stand_in;
    if (around->policy == NULL)
        stand_in = absent_policy(around->fixed);
    circumstances known = *around;
    job_status *status = &subject->status;
    const step at = {
        .subject = subject,
        .status = status,
        .current = &status->current,
        .happened = happened,
        .around = &known,
        .policy = around->policy != NULL ? around->policy : &stand_in,
        .now = around->now,
        .to_do = to_do,
    };
    job_state before = status->state;
    *to_do = (effects){ 0 };
    uint64_t row_before = status->tenure.value != 0 ? row_content(status) : 0;
    if ((status->tenure.value != 0 && !row_admits_fact(&at, problem)) || !take_fact(&at, problem))
        return false;
    if (is_presumed(&at) && status->current.terms.value == 0)
        fix_presumed_terms(&at);
    if (status->current.terms.value == at.policy->terms.id.value)
        known.fixed = &at.policy->terms;
    if (!job_is_leased(subject) && happened->kind != FACT_LEASE)
        plan(&at);
    if (status->tenure.value != 0)
        settle_row(&at, before, row_before);
    hold_for_row(&at);
    check(&at);

    to_do->record = is_worth_recording(happened->kind, before, status->state) ||
                    blind_spot_exists(&happened->blind_spot);
    /* What became of a released row is for its new owner to tell. */
    bool is_moot = around->standing == TENURE_RELEASED &&
                   (happened->kind == FACT_RESOLVE || status->review == REVIEW_RELEASED);
    to_do->announce = status->state != before && job_state_is_outcome(status->state) && !is_moot;
    if (to_do->announce)
        status->announced[status->state]++;
    status->updated_at = around->now.wall;
    return true;
}
