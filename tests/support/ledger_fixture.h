/* A ledger in the test's folder, with a clock that the test moves and a write always open.
 *
 * Its gateways are "main", which makes every promise, and "spare"; its receiver is "shop". Jobs are
 * JSON with ' for ", in USD and at "main" unless they say otherwise. */
#pragma once

#include "store/backup/backup.h"
#include "store/jobs/admit.h"
#include "store/jobs/apply.h"
#include "store/jobs/jobs.h"
#include "store/jobs/leases.h"
#include "tests/support/harness.h"

enum { FIXTURE_MOST_LEASES = 64 };

typedef struct {
    policies rules; /* a change holds from the next commit */
    clock_reading clock;
    ledger *book;
    transaction *open;
    error problem;    /* of the last refusal */
    admission intake; /* the last */

    /* The last leases handed out. */
    uint32_t count;
    uint32_t turn;
    job leased[FIXTURE_MOST_LEASES];
    delivery deliveries[FIXTURE_MOST_LEASES];
} ledger_fixture;

ledger_fixture *fixture_new(void);
void fixture_commit(ledger_fixture *at);
/* Each commits first. */
void fixture_wait(ledger_fixture *at, duration length);
void fixture_reopen(ledger_fixture *at);
/* Leaves no transaction open, until the next fixture_commit. */
void fixture_leave(ledger_fixture *at);
/* Commits, and fails the test unless `verify` finds nothing. */
void fixture_verify(ledger_fixture *at);
/* Deletes the ledger, and makes another by `order`, which gets the fixture's rules and clock. */
void fixture_restore(ledger_fixture *at, restoration *order);

/* `jobs` is the elements of an array. */
bool fixture_try_admit(ledger_fixture *at, const char *jobs);
void fixture_admit(ledger_fixture *at, const char *jobs);
/* Charges of 10.00, from ids with spaces between; each also gets `members`, if there are any. */
void fixture_charge(ledger_fixture *at, const char *ids, const char *members);

job fixture_job(ledger_fixture *at, const char *id);
bool fixture_try(ledger_fixture *at, const char *id, job_input input);
/* A verdict on the job as it is now. */
bool fixture_resolve(ledger_fixture *at, const char *id, resolution as);

/* The ids of the jobs leased at "main", with spaces between. */
const char *fixture_lease(ledger_fixture *at, uint32_t most);
/* The numbers of the events leased for "shop". */
const char *fixture_lease_deliveries(ledger_fixture *at);

/* The answer to a job's lease. A success has the gateway id "g-" and the job's id. */
job_input fixture_answer_to(const job *leased, verdict said);
void fixture_answer(ledger_fixture *at, const char *id, verdict said);

/* The ids of the jobs that match; and every event, as "a:succeeded" or "main:down". */
const char *fixture_list(ledger_fixture *at, job_filter filter);
const char *fixture_events(ledger_fixture *at);

#define assert_job_state(at, id, name) \
    assert_string_equal(job_state_name(fixture_job(at, id).status.state), name)
