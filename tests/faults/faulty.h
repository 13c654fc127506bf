/* Running the faulty build in a system test. This is the one header for such a test to include. */
#pragma once

#include "store/ledger.h"
#include "tests/faults/fault_plan.h"
#include "tests/support/harness.h"

#define LEDGER_FILE "ledger/ledger.mdb"
#define LOG_FILE LEDGER_FILE "-wal"
#define WITNESS_FILE "ledger/witness"

/* Makes the test's plan, in which nothing goes wrong yet. */
fault_plan *plan_begin(void);

/* As bursar_start and serve. */
process *faulty_start(const char *line);
process *faulty_serve(void);

/* The real binary under a shell's ulimit: limited_start("-n 20", "serve"). */
process *limited_start(const char *limit, const char *line);

/* Whoever is held at the last trap goes on. */
void trap_set(const char *activity, const char *step);
/* Returns the process that is held there. The test fails if none ever comes. */
pid_t trap_await(void);
void trap_release(void);

/* Has the monotonic clock of every faulty process leap ahead. */
void skip_time(duration length);

/* Signals every worker of a service, which need not be able to answer. */
void signal_workers(const process *service, int signal_number);
/* Kills the service with its workers, and returns once all are gone. */
void kill_service(process *service);

/* Waits for half a second in which the service and its workers use under a tenth of a core. */
void assert_does_not_spin(const process *service);

/* Sends a POST to the service without waiting. Returns the connection. */
int post_begin(const char *path, const char *body);
/* Closes it. Returns the reply's status, or 0 if none came. */
int post_finish(int connection);

/* What bursar.conf says, for a test that opens the ledger itself. */
const policies *configured_rules(void);

/* A number below `bound`. The sequence is the same in every run. */
size_t random_below(size_t bound);

size_t size_of_file(const char *path);
