/* The supervisor: owns the ledger, keeps the workers running, and commits what they report. */
#pragma once

#include "conf/settings.h"

typedef struct {
    bool reached; /* something took the request, whether or not it answered */
    bool is_sandbox;
    wall_time time; /* by its own clock; 0 if that is not known */
} greeting;

/* Sends a HEAD request with no credentials to a gateway's URL, and waits for the answer. */
typedef greeting gateway_greeter(const endpoint_settings *endpoint);

typedef struct {
    gateway_greeter *greet;
    bool until_idle; /* stop once leases_work_remains is false, as well as on a signal */
    /* If not NULL, receives the status document about five times a second. */
    void (*progress)(void *watcher, span status);
    void *watcher;
} supervisor_options;

/* Runs until it is signalled or idle, and every worker is gone. Takes `config` and frees it. False
 * if it could not start, with ERROR_CONFLICT if the ledger has a supervisor already, or if at the
 * end there were results that it could not commit.
 *
 * Workers are this program again, run as `bursar worker`: main must hand that to worker_main. */
bool supervisor_run(settings *config, const supervisor_options *options, error *problem);

/* Raises this process's limit on open files as far as it may, and returns it. */
uint64_t allow_many_descriptors(void);
