/* A storm: many jobs at once through the sandbox's faults, or while processes are killed.
 *
 * It is paced by the sends that reach the gateway, so each kill finds calls in flight on a fast
 * machine and on a slow one. The test starts the sandbox and submits the jobs. */
#pragma once

#include "tests/support/harness.h"

/* Flags of the sandbox: a little of each fault that bursar must settle at any gateway; and of each
 * that takes a query or a callback. */
#define STORM_FAULTS                                                                           \
    "--seed 1 --jitter 5ms --retry-after 0s --late-by 100ms --decide-after 100ms --decline 4 " \
    "--reject 1 --throttle 3 --lose-request 2 --lose-answer 2 --hang-before 1 --hang-after 1 " \
    "--error-before 2 --error-after 2 --junk 2 --cut 2 --late 2 "
#define STORM_QUERY_FAULTS "--accept 2 --accept-decline 2 --query-error 20 "
#define STORM_FAULT_SETTINGS "timeout = '1s'\n"

/* Calls that are slow enough for a kill to find them in flight. */
#define STORM_LATENCY "--latency 20ms --jitter 20ms "
#define STORM_KILL_SETTINGS "concurrency = 16\n max_sends = 100\n"

typedef struct storm storm;
struct storm {
    sandbox mock;
    process *service; /* for storm_kill, which keeps it up to date */
    /* Adds jobs for a round of so many sends. NULL if all the jobs were submitted beforehand. */
    void (*add_jobs)(const storm *run, int sends);
    const void *context; /* for add_jobs */

    int round;         /* from 1 */
    int64_t sends_due; /* at the end of that round */
};

/* Returns once the gateway has had this many more sends. */
void storm_round(storm *run, int sends);
/* So many rounds, each followed by kill_in_turn. */
void storm_kill(storm *run, int kills, int sends_between);

/* Waits for the end of a `bursar run`, and returns it. */
process *storm_finish(sandbox mock, process *running);
/* Waits until no job is under way, and the sandbox has nothing more to do or to report. */
void storm_await_rest(sandbox mock);

/* Under STORM_FAULTS, answers were lost and requests were late. */
void storm_assert_faults(sandbox mock);
/* The sandbox's audit, and no key came with two bodies. */
void storm_audit(sandbox mock, size_t job_count);
