/* One job and the state machine, with no ledger and with clocks that the test moves. */
#pragma once

#include "core/machine.h"
#include "tests/support/harness.h"

/* What a gateway may promise. Keys are honoured for an hour, and requests settle in five minutes.
 */
#define OFFERS_NOTHING ((capabilities){ .query = false })
#define OFFERS_KEYS ((capabilities){ .idempotency_window = HOURS(1) })
#define OFFERS_QUERY ((capabilities){ .query = true })
#define OFFERS_SETTLING ((capabilities){ .query = true, .settle_time = MINUTES(5) })
#define OFFERS_ALL \
    ((capabilities){ .idempotency_window = HOURS(1), .query = true, .settle_time = MINUTES(5) })

/* A test may change any of it between inputs. */
typedef struct {
    job job;    /* "a", a charge of 10.00 USD */
    job charge; /* of a refund */
    policy
        policy; /* timeout 30s, lease_grace 5s, max_sends 5, backoff 1s to 8s, review_after 24h */
    instant now;
    bool behind_another;
    bool gateway_id_elsewhere;

    effects to_do; /* of the last input */
    error refusal;
    pinned_settings fixed;
    job_input answer; /* addressed to the last lease */
} test_job;

/* Not yet submitted. */
test_job *test_job_unsubmitted(capabilities made);
/* Submitted; and then sent once, with this verdict. */
test_job *test_job_new(capabilities made);
test_job *test_job_sent(capabilities made, verdict said);
/* A submitted refund of 4.00, of a charge of 10.00 that is in this state. */
test_job *test_job_refund(capabilities made, job_state charge_state);

/* False if it was refused, in which case it must have changed nothing. */
bool test_job_try(test_job *on, job_input input);
void test_job_take(test_job *on, input_kind kind);
bool test_job_resolve(test_job *on, resolution as, const char *id);

void test_job_wait(test_job *on, duration length);
void test_job_reboot(test_job *on, duration wall_moves_by, bool synchronised);

/* The call that is leased now; or once it is due. CALL_NONE if there is none. */
call_kind test_job_lease_now(test_job *on);
call_kind test_job_lease(test_job *on);

/* With the gateway id "g1" if the verdict is about a payment, and the verdict's name as its code.
 */
answer answer_of(verdict said);
answer answer_with_id(verdict said, const char *id);
void test_job_answer(test_job *on, answer said);
void test_job_callback(test_job *on, uint32_t attempt, answer said);

#define assert_exchange(on, call, said)             \
    do {                                            \
        assert_int_equal(test_job_lease(on), call); \
        test_job_answer(on, answer_of(said));       \
    } while (0)
#define assert_state(on, name) assert_string_equal(job_state_name((on)->job.status.state), name)
#define assert_code(on, name) assert_string_equal((on)->job.status.code.text, name)
#define assert_review(on, reason)   \
    do {                            \
        assert_state(on, "review"); \
        assert_code(on, reason);    \
    } while (0)
