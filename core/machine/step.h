/* The inside of the state machine: one step in progress, and the parts that work on it.
 *
 * A step has two halves. First the input is taken in (evidence.c, manual.c), which changes what is
 * known. Then plan.c derives from what is known the state and the next call. So whichever way a job
 * came to be in doubt, the same code decides whether it may be sent. */
#pragma once

#include "core/machine.h"

typedef struct {
    const job *subject;
    job_status *status;
    attempt_record *current;
    const job_input *input;
    const gateway_news *news; /* the input's; never NULL */
    const job_context *context;
    const policy *policy; /* never NULL */
    uint64_t fingerprint; /* the policy's request fingerprint for this kind of job */
    instant now;
    effects *to_do;
} step;

/* moves.c: the small changes that the others are made of. */
void set_code(const step *at, const char *code);
void due_now(const step *at);
void back_off(const step *at);
/* Fixes the pinned settings and the key from the present policy. */
void pin_settings(const step *at);
/* Notes that a send ended, or must have ended, at `end` with nothing known of its outcome. */
void raise_doubt(const step *at, steady_time end);
/* Ends the lease, and puts back the state that it replaced. */
void end_lease(const step *at);
/* These end any lease too, whose result will then be stale. */
void enter_review(const step *at, review_reason reason);
void enter_final(const step *at, job_state state);
/* Failed, or cancelled if that was asked for. The first waits while a recovery gap is open. */
void enter_unpaid(const step *at);
void declare_unpaid(const step *at);

/* doubt.c: what the rules of doubt permit. */
/* Those that are configured now, for this kind of job. */
const capabilities *present_capabilities(const step *at);
/* For each send that is leased, and each call about one: the capabilities of its time bind the
 * attempt from then on. A reload does not make a gateway recall a payment that it forgot. */
void note_capabilities(const step *at);
bool is_undecided(const step *at);
/* Whether it waits for a decision that the gateway has said is slow. */
bool is_slow(const step *at);
/* How long a job may stay undecided before it goes to a person. */
duration review_delay(const step *at, bool slow);
bool is_disputed(const step *at);
bool is_expired(const step *at);
bool is_presumed(const step *at);
bool only_other_keys_are_in_doubt(const step *at);
bool account_has_changed(const step *at);
bool fingerprint_has_changed(const step *at);
bool can_be_asked(const step *at);
/* And so about a key of which the job knows nothing else. */
bool can_be_asked_by_key(const step *at);
bool key_is_honoured(const step *at);
/* And the job may still be sent under it, once it is prepared and its charge permits. */
bool key_is_usable(const step *at);
bool needs_preparing(const step *at);
/* False for a refund or void that its charge does not cover now. */
bool charge_permits(const step *at);
/* Whether its charge was made in another account, and nobody has said that this one knows it. */
bool charge_is_elsewhere(const step *at);
/* Whether another send is safe and wanted; and whether there is also one left to spend. */
bool is_replayable(const step *at);
bool may_replay(const step *at);
/* When "not found" becomes proof; 0 if it never will. */
steady_time absence_is_proof_from(const step *at);
/* Before this, not even a person may say that the last send will never run. */
steady_time last_send_settles_at(const step *at);

/* matching.c: whether what a gateway says is about this job's payment. */
bool names_another_key(const step *at);
bool names_another_id(const step *at);
bool amount_agrees(const step *at);
void keep_gateway_id(const step *at);
/* After an input: remembers the amount of its payment, if that is not the job's. */
void keep_gateway_amount(const step *at);

/* closing.c */
/* Whether the gateway has an order that could be paid, and that we can close. */
bool has_open_order(const step *at);
/* For each send that is leased. */
void fix_order_expiry(const step *at);
void begin_closing(const step *at);
/* Ends an unpaid job as failed or cancelled: now, or once its open order is closed. A `code` of
 * NULL keeps the one that it has. */
void give_up_as(const step *at, job_state end, const char *code);
/* Gives up an undecided job whose order has lapsed, is to be undone, or can no longer be sent. */
void close_if_unwanted(const step *at);
/* Whether a payment that is seen now could still be given back by a close that has left. */
bool payment_may_be_undone(const step *at);
/* For the answer to a query that was due at `due`. */
void note_unpaid(const step *at, steady_time due);
void plan_closing(const step *at);
void wake_for_order_expiry(const step *at);
void take_refused_close(const step *at, verdict said);

/* customer.c. The first two are for a verdict that is being taken in. */
/* Whether VERDICT_UNPAID leaves the order open, and so counts as VERDICT_ACCEPTED. */
bool refusal_is_left_to_customer(const step *at);
void begin_waiting_for_customer(const step *at);
/* 0 if no such time applies. */
wall_time customer_wait_ends(const step *at);
/* Sets the deadline of an undecided job. An order that can be closed is closed then instead. */
void review_when_wait_ends(const step *at);

/* forgotten.c */
void take_forgotten(const step *at);
/* For a job that is submitted or retried. */
void begin_in_recovery_gap(const step *at);
/* Puts the present attempt of an open job in doubt, if it has a recovery gap. */
void keep_presumed(const step *at);
/* For an attempt that ended unpaid. True, leaving it in doubt, if another may have been paid. */
bool awaits_other_attempts(const step *at);
void cancel_unless_paid(const step *at);
/* Nothing was paid in its recovery gap. */
void account_for(const step *at);
void weigh_statements(const step *at);
bool absence_would_account_for_it(const step *at);
bool recovery_gap_allows_replay(const step *at);
void plan_presumed(const step *at);

/* search.c. `due` is when the query that has been answered was due. */
/* Returns whether there is something to ask, or the job has been accounted for. */
bool plan_search(const step *at);
void take_own_key_missing(const step *at, steady_time query_began, steady_time due);
/* Returns whether the job has moved to that key, so that the answer is about its present one. */
bool take_search_answer(const step *at, bool key_is_known, steady_time due);
/* The same move, for a success that a callback or a statement reports. */
void follow_news_to_its_key(const step *at);
void abandon_pass(const step *at);
/* After a query or a step that shows no payment. */
void send_or_wait(const step *at);

/* spot_check.c */
void begin_spot_check(const step *at);
/* For the answer to a lease that has just been ended. If so, the answer is not taken in. */
bool fails_spot_check(const step *at, call_kind call);

/* evidence.c: INPUT_ANSWER, INPUT_CALLBACK, INPUT_LEASE_LOST. */
/* For a statement's row of a payment that the gateway may not have decided. */
void take_payment_under_way(const step *at);
void take_answer(const step *at);
void take_stale_answer(const step *at);
void take_callback(const step *at);
void take_lost_lease(const step *at);

/* later_news.c */
/* Returns whether that is all that the callback has to say. */
bool take_concern(const step *at);
/* For a job in dispute, which no verdict settles. One can still change what a person must see. */
void take_verdict_in_dispute(const step *at, verdict said, bool undoes);

/* payouts.c */
bool meets_short_balance(const step *at);
/* For a decline. Returns whether its cause was the balance, and the job is to be sent again. */
bool wait_for_funds_under_new_key(const step *at);
/* Why a person is called when the gateway has undone a job's success. */
review_reason reason_of_reversal(const step *at);
/* The same for a new return of a payout's present payment. */
review_reason reason_of_returned_payout(const step *at);
/* For a job that is being resolved as failed. Returns whether it had come back. */
bool accept_return(const step *at);

/* statement_rows.c: INPUT_STATEMENT, INPUT_ADOPT. */
void take_statement_row(const step *at);
void take_adoption(const step *at);

/* epochs.c. All but the first two, and hold_for_row, are only for a job that has an epoch. */
void take_claim(const step *at);
/* Takes in what a released machine left in the row of a job that is now in doubt. */
void take_row_outcome(const step *at);
/* Comes before the input is taken in, and may refuse a manual action. */
bool row_admits_input(const step *at, error *problem);
/* A digest of what the row must show. */
uint64_t row_content(const job_status *status);
/* Takes back a planned call that may not be made now. */
void hold_for_row(const step *at);
/* Comes after the plan. */
void settle_row(const step *at, job_state state_before, uint64_t content_before);

/* manual.c. Each refuses before it changes anything. */
/* Whether it was decided on the job as it is now. */
bool action_is_current(const step *at, error *problem);
const char *cancel_code(const step *at);
bool take_cancel(const step *at, error *problem);
bool take_compensate(const step *at, error *problem);
bool take_retry(const step *at, error *problem);
bool take_resolve(const step *at, error *problem);
/* Makes its next call due now, with a new budget of sends. */
void queue_again(const step *at, job_state state, bool under_new_key);

/* replacing.c: INPUT_REPLACE. */
void take_replacement(const step *at);
/* For INPUT_LISTED: the payment may be that of a correction which the ledger has forgotten. */
void raise_if_replaced_in_gap(const step *at);

/* declines.c */
/* For a verdict that refuses the present try. */
void take_decline(const step *at, decline_advice advice);
/* For news of a try that has been declined already. It may tell more than the first word did. */
void take_late_reason(const step *at, decline_advice advice);
/* For an open job that takes in a recovery gap. If it was declined, only a person has it sent. */
void interrupt_schedule(const step *at);
/* Whether that is all that keeps it in review; and that person's word. */
bool schedule_awaits_person(const step *at);
void resume_schedule(const step *at);
/* Comes before the plan of a lease, and may put off the send or give the job up. */
void obey_method_limits(const step *at);
/* For a send or a prepare that is leased. */
void begin_try(const step *at);
/* Whether a person may have it tried at `run_at`, which is 0 for now. The error is only the reason.
 */
bool decline_allows_retry(const step *at, wall_time run_at, error *problem);
/* Its schedule begins afresh, and the advice on the former method no longer holds. */
void take_other_method(const step *at);
/* Comes after the plan. It turns a failure into a wait, if the schedule has another try. */
void settle_declines(const step *at, bool was_under_way);

/* changes.c: what a step has changed, for the job's version, its history and its events. */
typedef struct {
    job_state state;
    review_reason review;
    uint32_t attempt;
    attempt_set listed;
    int64_t refunds_reserved_minor;
    int64_t returns_claimed_minor;
    bool accepted;
    bool presumed;
    bool searching; /* it was leased for a query about another key */
    bool needs_customer;
} job_outline;
job_outline outline_of(const job *subject);
void note_changes(const step *at, const job_outline *before);

/* steps.c */
bool has_steps_left(const step *at);
/* Whether every send under the present key has named the id that the job holds. True if there are
 * no steps. */
bool knows_last_step(const step *at);
/* For each prepare that is leased. */
void begin_step(const step *at);
/* For the verdict "prepared". False if it is of an order, and not of a step. */
bool take_step(const step *at);

/* spacing.c */
/* Puts off a planned send until the refund_interval has passed. */
void await_refund_turn(const step *at);
/* For a step that has begun or ended the lease of a send. */
void take_refund_turn(const step *at, call_kind leased_before);

/* deductions.c */
/* `rules` as they apply to this job, which may be in `storage`. They have a mandate's terms only if
 * the job is a deduction. */
const policy *policy_for_job(const policy *rules, const job_request *request, policy *storage);
/* Whether its prepare is a notice; and whether it lacks one that is good. */
bool takes_notice(const step *at);
bool needs_notice(const step *at);
void take_notice(const step *at);
/* Puts off a planned notice or send until the terms allow it. */
void await_sending_time(const step *at);
/* For how much longer the gateway may execute a send of which it shows nothing. */
duration deduction_may_run_for(const step *at);

/* daily_total.c */
/* For a call that is due: whether it must wait for the gateway's daily limit instead. */
bool hold_for_daily_limit(const step *at);
void count_towards_day(const step *at, job_state before);

/* plan.c */
bool is_under_way(job_state state);
void plan(const step *at);
/* Plans the next step toward a send, once the job's time and turn have come. */
void plan_turn(const step *at);
/* Sets expires_at for a job that is submitted or retried now. */
void start_expiry(const step *at);

/* prompt.c */
void take_prompt(const step *at);
/* Any input ends the lease of a paid job, so that no other rule meets one. Returns whether the
 * input was that lease's answer, which has then been taken in. */
bool end_recheck(const step *at);
void plan_recheck(const step *at);
/* Whether the step belongs to a recheck that has found nothing, and so is to leave no trace. */
bool is_only_a_recheck(const step *at, job_state before);
