/* The demo's action: sets up the sandbox and the engine, and kills the engine as it works. */
#pragma once

#include "cli/command.h"
#include "sandbox/demo/workspace.h"

/* Starts as zero but for the count. */
typedef struct {
    int64_t count;
    stage stage;
    char url[64];         /* of the sandbox */
    invocation inspector; /* has the demo's own configuration and ledger */

    int64_t began_us;
    int64_t ended_us;
    int64_t workers_killed;
    int64_t supervisors_killed;
    int64_t calls_cut_off; /* in flight just before a kill */
} play;

/* Makes the folder and starts the sandbox. */
bool play_open(play *show, fault *problem);
/* Makes a ledger, and a configuration with the gateway "sandbox" and whatever more is given. */
bool play_install(play *show, span more_settings, fault *problem);
bool play_submit_file(const play *show, fault *problem);
bool play_start_engine(play *show, fault *problem);
/* Returns once every job has an outcome. */
bool play_perform(play *show, fault *problem);
/* Undoes all of these, even if one failed. */
void play_close(play *show);

/* Adds what the sandbox answers at `path`. */
bool play_ask_sandbox(const play *show, const char *path, buffer *body, fault *problem);
