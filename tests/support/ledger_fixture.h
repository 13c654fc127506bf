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

enum { DESK_MOST_LEASES = 64 };

typedef struct {
    rulebook rules; /* a change holds from the next commit */
    clock_reading clock;
    ledger *book;
    transaction *open;
    fault problem;    /* of the last refusal */
    admission intake; /* the last */

    /* The last leases handed out. */
    uint32_t count;
    uint32_t turn;
    job leased[DESK_MOST_LEASES];
    delivery deliveries[DESK_MOST_LEASES];
} desk;

desk *desk_new(void);
void desk_commit(desk *at);
/* Each commits first. */
void desk_wait(desk *at, duration length);
void desk_reopen(desk *at);
/* Leaves no transaction open, until the next desk_commit. */
void desk_leave(desk *at);
/* Deletes the ledger, and makes another by `order`, which gets the desk's rules and clock. */
void desk_restore(desk *at, restoration *order);

/* `jobs` is the elements of an array. */
bool desk_try_admit(desk *at, const char *jobs);
void desk_admit(desk *at, const char *jobs);
/* Charges of 10.00, from ids with spaces between; each also gets `members`, if there are any. */
void desk_charge(desk *at, const char *ids, const char *members);

job desk_job(desk *at, const char *id);
bool desk_try(desk *at, const char *id, fact happened);
/* A verdict on the job as it is now. */
bool desk_resolve(desk *at, const char *id, resolution as);

/* The ids of the jobs leased at "main", with spaces between. */
const char *desk_lease(desk *at, uint32_t most);
/* The numbers of the events leased for "shop". */
const char *desk_lease_deliveries(desk *at);

/* The answer to a job's lease. A success has the gateway id "g-" and the job's id. */
fact desk_answer_to(const job *leased, verdict said);
void desk_answer(desk *at, const char *id, verdict said);

/* The ids of the jobs that match; and every event, as "a:succeeded" or "main:down". */
const char *desk_list(desk *at, job_filter filter);
const char *desk_events(desk *at);

#define assert_job_state(at, id, name) \
    assert_string_equal(job_state_name(desk_job(at, id).status.state), name)
