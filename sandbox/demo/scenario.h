/* The demo: sets up the sandbox and the engine, and kills the engine as it works. */
#pragma once

#include "client/client.h"
#include "sandbox/demo/workspace.h"

/* Starts as zero but for the count. */
typedef struct {
    int64_t count;
    workspace workspace;
    char url[64]; /* of the sandbox */
    settings *config;
    client *ledger;

    int64_t began_us;
    int64_t ended_us;
    int64_t workers_killed;
    int64_t supervisors_killed;
    int64_t calls_cut_off; /* in flight just before a kill */
} scenario;

/* Makes the folder and starts the sandbox. */
bool scenario_open(scenario *demo, error *problem);
/* Makes a ledger, and a configuration with the gateway "sandbox" and whatever more is given. */
bool scenario_install(scenario *demo, span more_settings, error *problem);
bool scenario_submit_file(const scenario *demo, error *problem);
bool scenario_start_engine(scenario *demo, error *problem);
/* Returns once every job has an outcome. */
bool scenario_run(scenario *demo, error *problem);
/* Undoes all of these, even if one failed. */
void scenario_close(scenario *demo);

/* Adds what the sandbox answers at `path`. */
bool scenario_ask_sandbox(const scenario *demo, const char *path, buffer *body, error *problem);

/* Prints the console's address and token, and runs until it is interrupted, which is a success. It
 * makes no more than `count` payments. */
bool live_run(int64_t count, bool as_json, error *problem);
