/* `bursar sandbox` as a test's gateway and event receiver, and as the judge of the ledger. */
#pragma once

#include "tests/support/network.h"

typedef struct {
    process *process;
    const char *url;
} sandbox;

/* Starts one with these flags ("" for none), on a free port unless they say --listen. */
sandbox sandbox_start(const char *flags);

/* sandbox_set(mock, "{'outage': '503'}") */
void sandbox_set(sandbox mock, const char *faults);
void sandbox_release(sandbox mock);
/* For a job that cannot carry its own: sandbox_script(mock, "a", "'sandbox': 'decline'") */
void sandbox_script(sandbox mock, const char *id_or_key, const char *members);
/* As the customer or the gateway would: pays an order ("succeeded"), or closes or reverses it. */
void sandbox_move(sandbox mock, const char *key, const char *status);

/* A counter, by path: "sends", "fates.lose_answer". */
int64_t sandbox_count(sandbox mock, const char *counter);
/* Waits until it has no callback left to post. */
void sandbox_await_callbacks(sandbox mock);
/* An array of the rows of "books", "requests" or "hooks". */
json_t *sandbox_rows(sandbox mock, const char *list);

/* Holds the ledger, which must be at rest, against the books. The gateway has exactly `job_count`
 * jobs; none was executed twice; every execution has its job; a paid job was executed, with its
 * kind, key, amount and gateway id; a job that is said not to have moved money has not, and
 * if it has failed or is cancelled, has left no order payable. */
void audit_gateway(sandbox mock, const char *gateway, size_t job_count);
/* Of the gateway "main". */
void audit(sandbox mock, size_t job_count);
