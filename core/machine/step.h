/* The inside of the state machine: one step in progress, and the parts that work on it.
 *
 * A step has two halves. First the fact is taken in (evidence.c, manual.c), which changes what is
 * known. Then plan.c derives from what is known the state and the next call. So whichever way a job
 * came to be in doubt, the same code decides whether it may be sent. */
#pragma once

#include "core/machine.h"

typedef struct {
    const job *subject;
    job_status *status;
    attempt_record *current;
    const fact *happened;
    const circumstances *around;
    const policy *policy; /* never NULL */
    instant now;
    effects *to_do;
} step;

/* moves.c: the small changes that the others are made of. */
void set_code(const step *at, const char *code);
void due_now(const step *at);
void back_off(const step *at);
/* Fixes the terms and the key from the present policy. */
void fix_terms(const step *at);
/* Notes that a send ended, or must have ended, at `end` with nothing known of its outcome. */
void raise_doubt(const step *at, steady_time end);
/* Ends the lease, and puts back the state that it replaced. */
void end_lease(const step *at);
/* These end any lease too, whose result will then be stale. */
void enter_review(const step *at, review_reason reason);
void enter_final(const step *at, job_state state);
/* Failed; or cancelled, if that was asked for. */
void enter_unpaid(const step *at);

/* doubt.c: what the rules of doubt permit. */
/* For each send that is leased, and each call about one: the promises of its time bind the attempt
 * from then on. A gateway that has forgotten a payment does not recall it after a reload. */
void note_promises(const step *at);
bool is_undecided(const step *at);
bool is_disputed(const step *at);
bool is_expired(const step *at);
bool account_has_changed(const step *at);
bool wording_has_changed(const step *at);
bool can_be_asked(const step *at);
bool key_is_honoured(const step *at);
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

/* closing.c */
/* Whether the gateway has an order that could be paid, and that we can close. */
bool has_open_order(const step *at);
bool order_has_lapsed(const step *at);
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
/* For a query that shows no payment, and that was due at `due`. */
void note_unpaid(const step *at, steady_time due);
void plan_closing(const step *at);
void wake_for_order_expiry(const step *at);
void take_refused_close(const step *at, verdict said);

/* forgotten.c */
void take_forgotten(const step *at);
/* Puts the present attempt in doubt, if the job has a blind spot that it has not answered for. */
void presume_sent(const step *at);
void fix_presumed_terms(const step *at);
bool is_presumed(const step *at);
bool presumed_key_is_usable(const step *at);
/* Returns whether the doubt is presumed, and so has been planned for. */
bool plan_presumed(const step *at);
/* For a "not found". True if it counts only once the next attempt's key is not found either; when
 * that is so, `query_began` becomes that of the first of the two. */
bool asks_next_key_first(const step *at, steady_time *query_began);
/* The gateway knows that key, so the present one was given up. */
void move_to_next_key(const step *at);

/* evidence.c: FACT_ANSWER, FACT_CALLBACK, FACT_LEASE_LOST. */
void take_answer(const step *at);
void take_callback(const step *at);
void take_lost_lease(const step *at);

/* books.c: FACT_STATEMENT, FACT_ADOPT. */
void take_statement_row(const step *at);
void take_adoption(const step *at);

/* rows.c. All but the first two, and hold_for_row, are only for a job that has a tenure. */
void take_claim(const step *at);
/* Takes in what a released machine left in the row of a job that is now in doubt. */
void take_word_of_row(const step *at);
/* Comes before the fact is taken in, and may refuse a manual action. */
bool row_admits_fact(const step *at, fault *problem);
/* A digest of what the row must show. */
uint64_t row_content(const job_status *status);
/* Takes back a planned call that may not be made now. */
void hold_for_row(const step *at);
/* Comes after the plan. */
void settle_row(const step *at, job_state state_before, uint64_t content_before);

/* manual.c. Each refuses before it changes anything. */
bool take_cancel(const step *at, fault *problem);
bool take_compensate(const step *at, fault *problem);
bool take_retry(const step *at, fault *problem);
bool take_resolve(const step *at, fault *problem);

/* plan.c */
void plan(const step *at);
/* Plans the next step toward a send, once the job's time and turn have come. */
void plan_turn(const step *at);
/* Sets expires_at for a job that is submitted or retried now. */
void start_expiry(const step *at);
