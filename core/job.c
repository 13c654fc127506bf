#include "core/job.h"

#include <inttypes.h>

#include "core/input.h"

static const char *const state_names[JOB_STATES] = {
    "pending",   "processing", "retrying",  "submitted",    "unknown",     "review",
    "succeeded", "failed",     "cancelled", "compensating", "compensated",
};

static const struct {
    const char *name;
    const char *advice;
} review_reasons[REVIEW_REASONS] = {
    [REVIEW_NONE] = { "", "" },
    [REVIEW_NO_RULE] = { "outcome_unknown",
                         "no clear answer came, and the gateway's promises do not make another "
                         "send safe; look its key up at the gateway" },
    [REVIEW_SENDS_USED_UP] = { "sends_spent", "it was sent max_sends times with no clear answer; "
                                              "look its key up at the gateway" },
    [REVIEW_OVERDUE] = { "overdue", "it stayed undecided past review_after; look its key up at "
                                    "the gateway" },
    [REVIEW_ACCOUNT_CHANGED] = { "account_changed",
                                 "the gateway's URL or account changed while it was undecided; "
                                 "look its key up in the old account. If it is an unsent refund, "
                                 "retry it only if the new account has its charge" },
    [REVIEW_MISMATCH] = { "answer_mismatch",
                          "the gateway gave another amount, currency, key or id than the job's; "
                          "compare the history with the gateway's record" },
    [REVIEW_LATE_SUCCESS] = { "late_success",
                              "the gateway reports a payment under a key that was given up; check "
                              "what was paid under each key in the history" },
    [REVIEW_SECOND_SUCCESS] = { "second_success",
                                "the gateway reports a second payment for it; check both, and "
                                "return one at the gateway" },
    [REVIEW_REVERSED] = { "reversed", "the gateway has undone it, or says that it failed after "
                                      "all; look it up there, and resolve it as failed only if the "
                                      "gateway has not paid it since and will not try again" },
    [REVIEW_UNKNOWN_EVENT] = { "unknown_event",
                               "the gateway sent an event about it that bursar does not know; read "
                               "that in the history, and look the payment up at the gateway" },
    [REVIEW_CHARGEBACK] = { "chargeback",
                            "it is disputed, charged back or returned, or its dispute has moved "
                            "on; look it up at the gateway, and resolve it as failed only once the "
                            "money is lost for good" },
    [REVIEW_OUTSIDE_REFUND] = { "outside_refund",
                                "it has a refund that bursar did not make; cancel any refund here "
                                "that would repeat that one, and resolve it as succeeded" },
    [REVIEW_GATEWAY_MAY_RETRY] = { "gateway_may_retry",
                                   "it failed at the gateway, which may try again by itself for 10 "
                                   "days; do not pay it in another way, and look it up there once "
                                   "those have passed" },
    [REVIEW_COMPENSATION_FAILED] = { "compensation_failed",
                                     "it was paid, and the refund that should undo it failed; "
                                     "compensate it again, or resolve it as succeeded" },
    [REVIEW_FORGOTTEN] = { "forgotten",
                           "it may have been sent in a time that this ledger has no record of, and "
                           "the gateway cannot prove otherwise; reconcile a statement of that time "
                           "with --apply, or look up its id at the gateway and, for a refund, its "
                           "charge's other refunds" },
    [REVIEW_LISTED] = { "on_statement", "a statement shows it as paid; record that with `bursar "
                                        "reconcile --apply`, or look its key up at the gateway" },
    [REVIEW_ADOPTED] = { "adopted_in_doubt",
                         "another system may have executed it; reconcile a statement with --apply, "
                         "or look it up at the gateway" },
    [REVIEW_RELEASED] = { "released",
                          "PostgreSQL has its id for another machine, whose row or job shows the "
                          "outcome; resolve it to match, which tells no receiver" },
    [REVIEW_DUPLICATE_ID] = { "duplicate_id",
                              "it is paid, and another machine has a job with its id; cancel that "
                              "one, or if it is another payment refund it there" },
    [REVIEW_INHERITED] = { "inherited",
                           "its row comes from a released machine, where it was disputed, being "
                           "compensated or sent under other settings, or it would be refused here; "
                           "look it and its refunds up at the gateway" },
};

const char *job_state_name(job_state state)
{
    return state_names[state];
}

bool job_state_parse(span text, job_state *state, error *problem)
{
    for (*state = 0; *state < JOB_STATES; ++*state)
        if (span_is(text, state_names[*state]))
            return true;
    return FAIL(problem, ERROR_INVALID,
                "\"%.*s\" is not a state: pending, processing, retrying, submitted, unknown, "
                "review, succeeded, failed, cancelled, compensating or compensated",
                SPAN_ARGUMENTS(text));
}

bool job_state_is_final(job_state state)
{
    return state == STATE_SUCCEEDED || state == STATE_FAILED || state == STATE_CANCELLED ||
           state == STATE_COMPENSATED;
}

bool job_state_is_outcome(job_state state)
{
    return job_state_is_final(state) || state == STATE_REVIEW;
}

bool job_state_is_open(job_state state)
{
    return !job_state_is_final(state) && state != STATE_COMPENSATING;
}

bool job_state_is_unpaid(job_state state)
{
    return state == STATE_FAILED || state == STATE_CANCELLED;
}

bool job_is_paid(const job *subject)
{
    const job_status *status = &subject->status;
    return status->state == STATE_SUCCEEDED || status->state == STATE_COMPENSATING ||
           status->review == REVIEW_COMPENSATION_FAILED;
}

bool job_awaits_its_paid_id(const job *subject)
{
    const job_status *status = &subject->status;
    return !job_state_is_unpaid(status->state) &&
           (status->gateway_id.text[0] == '\0' ||
            (job_state_is_open(status->state) && !job_is_paid(subject)));
}

bool job_is_disputed(const job *subject)
{
    review_reason reason = subject->status.review;
    return reason >= REVIEW_MISMATCH && reason != REVIEW_FORGOTTEN && reason != REVIEW_LISTED;
}

bool job_is_slow(const job *subject)
{
    const job_status *status = &subject->status;
    return status->state == STATE_SUBMITTED && status->current.is_slow && !status->current.closing;
}

bool job_is_presumed(const job *subject)
{
    return subject->status.current.doubt && subject->status.current.presumed;
}

bool job_is_listed(const job *subject)
{
    return (subject->status.listed & ~subject->status.overruled) != 0;
}

/* Events count by themselves, so that a job which is simply paid stores nothing more. */
job_version job_version_of(const job_status *status)
{
    job_version version = { 1 + status->changes };
    for (job_state state = 0; state < JOB_STATES; state++)
        version.value += status->announced[state];
    return version;
}

bool job_is_at_version(const job *subject, job_version seen, error *problem)
{
    job_version present = job_version_of(&subject->status);
    return seen.value == present.value || FAIL(problem, ERROR_CONFLICT,
                                               "job \"%s\" has changed: it is at version %" PRIu64
                                               ", not %" PRIu64 "; look at it again",
                                               subject->request.id.text, present.value, seen.value);
}

bool job_is_leased(const job *subject)
{
    return subject->status.lease.fence.value != 0;
}

bool job_is_pruned(const job *subject)
{
    return subject->status.fingerprint != 0;
}

bool job_has_had_outcome(const job *subject)
{
    for (job_state state = 0; state < JOB_STATES; state++)
        if (subject->status.announced[state] > 0)
            return true;
    return false;
}

bool job_stands_in_line(const job *subject)
{
    return subject->request.order_key.text[0] != '\0' && job_state_is_open(subject->status.state) &&
           subject->status.review != REVIEW_RELEASED;
}

money job_refundable(const job *charge)
{
    money left = charge->request.amount;
    left.minor_units -= charge->status.refunds_reserved_minor;
    if (left.minor_units < 0 || job_state_is_unpaid(charge->status.state))
        left.minor_units = 0;
    return left;
}

bool job_is_overdrawn(const job *charge)
{
    return charge->status.refunds_reserved_minor > charge->request.amount.minor_units;
}

const char *job_key(const job *subject)
{
    const attempt_record *current = &subject->status.current;
    if (current->pinned.value == 0)
        return NULL;
    return current->key.text[0] != '\0' ? current->key.text : subject->request.id.text;
}

const char *review_reason_name(review_reason reason)
{
    return review_reasons[reason].name;
}

const char *review_reason_advice(review_reason reason)
{
    return review_reasons[reason].advice;
}

const char *call_kind_name(call_kind call)
{
    static const char *const names[CALL_KINDS] = { "", "send", "query", "prepare", "close" };
    return names[call];
}

const char *verdict_name(verdict said)
{
    static const char *const names[VERDICTS] = {
        "unknown",      "succeeded", "declined", "accepted", "rejected",
        "not_executed", "not_found", "prepared", "unpaid",   "reversed",
    };
    return names[said];
}

const char *input_kind_name(input_kind kind)
{
    static const char *const names[INPUT_KINDS] = {
        [INPUT_SUBMITTED] = "submitted",   [INPUT_LEASE] = "decision",
        [INPUT_ANSWER] = "exchange",       [INPUT_LEASE_RETURNED] = "decision",
        [INPUT_LEASE_LOST] = "lease_lost", [INPUT_CALLBACK] = "callback",
        [INPUT_RECONSIDER] = "decision",   [INPUT_REFUND_MOVED] = "decision",
        [INPUT_CANCEL] = "cancel",         [INPUT_COMPENSATE] = "compensate",
        [INPUT_RETRY] = "retry",           [INPUT_RESOLVE] = "resolve",
        [INPUT_REFUND] = "refund",         [INPUT_FORGOTTEN] = "presumed_sent",
        [INPUT_STATEMENT] = "statement",   [INPUT_ADOPT] = "adopt",
        [INPUT_CLAIMED] = "claimed",       [INPUT_SPOT_CHECK] = "decision",
        [INPUT_LISTED] = "statement",
    };
    return names[kind];
}

const char *failure_class_name(failure_class cause)
{
    static const char *const names[FAILURE_CLASSES] = {
        "",
        "unreachable",
        "not answering",
        "answering with errors",
        "throttling",
        "refusing our credentials or URL",
    };
    return names[cause];
}
