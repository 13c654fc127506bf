/* One job on trial before the state machine, with no ledger and with clocks that the test moves. */
#pragma once

#include "core/machine.h"
#include "tests/support/harness.h"

/* What a gateway may promise. Keys are honoured for an hour, and requests settle in five minutes.
 */
#define OFFERS_NOTHING ((promises){ .query = false })
#define OFFERS_KEYS ((promises){ .idempotency_window = HOURS(1) })
#define OFFERS_QUERY ((promises){ .query = true })
#define OFFERS_SETTLING ((promises){ .query = true, .settle_time = MINUTES(5) })
#define OFFERS_ALL \
    ((promises){ .idempotency_window = HOURS(1), .query = true, .settle_time = MINUTES(5) })

/* A test may change any of it between facts. */
typedef struct {
    job job;    /* "a", a charge of 10.00 USD */
    job charge; /* of a refund */
    policy
        policy; /* timeout 30s, lease_grace 5s, max_sends 5, backoff 1s to 8s, review_after 24h */
    instant now;
    bool behind_another;
    bool gateway_id_elsewhere;

    effects to_do; /* of the last fact */
    fault refusal;
    terms fixed;
    fact answer; /* addressed to the last lease */
} trial;

/* Not yet submitted. */
trial *trial_draft(promises made);
/* Submitted; and then sent once, with this verdict. */
trial *trial_new(promises made);
trial *trial_sent(promises made, verdict said);
/* A submitted refund of 4.00, of a charge of 10.00 that is in this state. */
trial *trial_refund(promises made, job_state charge_state);

/* False if it was refused, in which case it must have changed nothing. */
bool trial_try(trial *on, fact happened);
void trial_take(trial *on, fact_kind kind);
bool trial_resolve(trial *on, resolution as, const char *id);

void trial_wait(trial *on, duration length);
void trial_reboot(trial *on, duration wall_moves_by, bool synchronised);

/* The call that is leased now; or once it is due. CALL_NONE if there is none. */
call_kind trial_lease_now(trial *on);
call_kind trial_lease(trial *on);

/* With the gateway id "g1" if the verdict is about a payment, and the verdict's name as its code.
 */
answer answer_of(verdict said);
answer answer_with_id(verdict said, const char *id);
void trial_answer(trial *on, answer said);
void trial_callback(trial *on, uint32_t attempt, answer said);

#define assert_exchange(on, call, said)          \
    do {                                         \
        assert_int_equal(trial_lease(on), call); \
        trial_answer(on, answer_of(said));       \
    } while (0)
#define assert_state(on, name) assert_string_equal(job_state_name((on)->job.status.state), name)
#define assert_code(on, name) assert_string_equal((on)->job.status.code.text, name)
#define assert_review(on, reason)   \
    do {                            \
        assert_state(on, "review"); \
        assert_code(on, reason);    \
    } while (0)
