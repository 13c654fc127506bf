/* Rule 11: jobs that stand for a row in PostgreSQL, which another machine may come to have.
 *
 * Such a job is sent only while this ledger is sure to have the row, and the row says all that its
 * next owner would need to know. It is called unpaid only once the row says so, since from then on
 * no other machine will send it. Any other job is sent only once the table has reserved its id. */
#include <string.h>
#include <xxhash.h>

#include "core/machine/step.h"

static bool has_had_its_say(const step *at)
{
    return job_has_had_outcome(at->subject) || job_state_is_unpaid(at->status->state) ||
           at->status->undo;
}

/* Whether the row says that it was paid under another id than the gateway has given here. */
static bool is_another_payment(const step *at)
{
    const char *said = at->happened->answer.id.text;
    const char *known = at->status->gateway_id.text;
    bool is_live = job_is_paid(at->subject) || at->status->state == STATE_COMPENSATED ||
                   (job_state_is_open(at->status->state) && at->current->accepted);
    return at->happened->claim.paid && is_live && said[0] != '\0' && known[0] != '\0' &&
           strcmp(said, known) != 0;
}

/* For a job that was here before its row came in doubt. Returns whether the two agree. */
static bool reopen(const step *at)
{
    job_status *status = at->status;
    uint32_t attempt = at->happened->claim.attempt;
    bool in_dispute = is_disputed(at) && status->review != REVIEW_RELEASED;
    bool agree = at->happened->claim.paid ? !status->undo && !in_dispute : !has_had_its_say(at);
    if (job_is_leased(at->subject))
        take_lost_lease(at);
    if (status->attempt < attempt) {
        status->attempt = attempt;
        status->gateway_id = (gateway_id){ 0 };
        *at->current = (attempt_record){ 0 };
    }
    status->state = STATE_UNKNOWN;
    status->review = REVIEW_NONE;
    set_code(at, "");
    take_forgotten(at);
    return agree;
}

void take_word_of_row(const step *at)
{
    const row_claim *claim = &at->happened->claim;
    if (at->happened->answer.id.text[0] != '\0' && !at->around->gateway_id_elsewhere)
        at->status->gateway_id = at->happened->answer.id;
    if (claim->review != REVIEW_NONE) {
        if (claim->paid && at->status->announced[STATE_SUCCEEDED] == 0)
            at->status->announced[STATE_SUCCEEDED] = 1;
        enter_review(at, claim->review);
    } else if (claim->paid) {
        enter_final(at, STATE_SUCCEEDED);
    }
}

/* The table has given its id to another ledger, whose gateway id the fact has if it is known. */
static void yield_id(const step *at)
{
    const char *theirs = at->happened->answer.id.text;
    if (job_is_paid(at->subject)) {
        if (theirs[0] == '\0' || strcmp(theirs, at->status->gateway_id.text) != 0)
            enter_review(at, REVIEW_DUPLICATE_ID);
    } else if (job_state_is_open(at->status->state) && !is_disputed(at)) {
        enter_review(at, REVIEW_RELEASED);
    }
}

void take_claim(const step *at)
{
    job_status *status = at->status;
    status->tenure = at->happened->claim.tenure;
    status->row_version++;
    if (at->happened->claim.is_missing)
        status->row_written = 0;
    if (status->tenure.value == TENURE_OF_ANOTHER)
        yield_id(at);
    if (!blind_spot_exists(&at->happened->blind_spot))
        return;
    bool agree = true;
    bool is_second = is_another_payment(at);
    if (job_is_paid(at->subject) || status->state == STATE_COMPENSATED) {
        take_forgotten(at);
        agree = status->state == STATE_COMPENSATED ||
                (!status->undo && at->happened->claim.review != REVIEW_INHERITED);
    } else {
        agree = reopen(at);
        take_word_of_row(at);
    }
    if (is_second || !agree)
        enter_review(at, is_second ? REVIEW_SECOND_SUCCESS : REVIEW_INHERITED);
}

static const char *objection(const step *at)
{
    if (at->around->standing == TENURE_HELD || !fact_is_manual(at->happened->kind))
        return NULL;
    if (at->around->standing == TENURE_LAPSED)
        return "this machine's membership in PostgreSQL has lapsed, so another may have its row";
    bool only_notes =
        at->happened->kind == FACT_RESOLVE && at->happened->resolution != RESOLVE_NOT_EXECUTED;
    return only_notes ? NULL
                      : "its row in PostgreSQL was released, or its id is another machine's; act "
                        "on the machine that has it";
}

bool row_admits_fact(const step *at, fault *problem)
{
    job_status *status = at->status;
    const char *reason = objection(at);
    if (reason != NULL)
        return FAIL(problem, FAULT_CONFLICT, "job \"%s\": %s", at->subject->request.id.text,
                    reason);
    if (at->around->standing == TENURE_RELEASED && job_state_is_open(status->state) &&
        !is_disputed(at))
        enter_review(at, REVIEW_RELEASED);
    else if (status->withheld != STATE_PENDING && at->happened->kind == FACT_FORGOTTEN)
        enter_review(at, REVIEW_FORGOTTEN); /* another machine may have paid it meanwhile */
    else if (status->withheld != STATE_PENDING)
        status->state = status->withheld;
    status->withheld = STATE_PENDING;
    return true;
}

uint64_t row_content(const job_status *status)
{
    job_state state = job_state_for_row(status);
    if (!job_state_is_outcome(state) && state != STATE_COMPENSATING)
        return status->undo;
    uint64_t seed = ((uint64_t)state * REVIEW_REASONS + status->review) * 2 + status->undo;
    return XXH3_64bits_withSeed(status->gateway_id.text, strlen(status->gateway_id.text), seed);
}

void hold_for_row(const step *at)
{
    job_status *status = at->status;
    const job *charge = at->around->charge;
    /* A query before a first send waits as that does: it could find another machine's payment, and
     * take that for a sign that this ledger has gone back in time. */
    bool may_ask = is_undecided(at);
    if (status->next == CALL_NONE || (status->next == CALL_QUERY && may_ask) ||
        job_is_leased(at->subject))
        return;
    if (at->around->standing != TENURE_HELD)
        status->hold = HOLD_MEMBERSHIP;
    else if (job_row_is_behind(status) || (charge != NULL && job_row_is_behind(&charge->status)))
        status->hold = HOLD_ROW;
    else
        return;
    status->next = CALL_NONE;
}

/* What must happen before the job may be called unpaid. */
static job_hold hold_on_failure(const step *at)
{
    if (job_row_is_behind(at->status))
        return HOLD_ROW;
    bool has_row = !is_compensation_id(&at->subject->request.id);
    return !has_row && at->around->standing == TENURE_LAPSED ? HOLD_MEMBERSHIP : HOLD_NONE;
}

void settle_row(const step *at, job_state state_before, uint64_t content_before)
{
    job_status *status = at->status;
    /* A compensation has no row: its charge's tells of it. */
    if (at->around->standing == TENURE_RELEASED || is_compensation_id(&at->subject->request.id))
        status->row_written = status->row_version;
    else if (row_content(status) != content_before)
        status->row_version++;
    if (job_state_is_open(state_before) && job_state_is_unpaid(status->state) &&
        (status->hold = hold_on_failure(at)) != HOLD_NONE) {
        status->withheld = status->state;
        status->state = STATE_RETRYING;
    }
}
