/* What a supervisor tells systemd. With no NOTIFY_SOCKET none of it does anything.
 *
 * The heartbeat is a call that goes through a commit like any other. So systemd's watchdog is fed
 * only while both the loop and the writer thread go on, whether or not there is work. */
#pragma once

#include <ev.h>

#include "master/api/api.h"

typedef struct {
    op_call call; /* first, so that the call leads back to the heartbeat */
    bool in_progress;
    bool feeds_watchdog;
    call_taker commits;
    ev_timer tick;
} systemd_heartbeat;

/* `heartbeat` starts as { 0 }, and lasts as long as the loop. */
void systemd_start_heartbeat(systemd_heartbeat *heartbeat, struct ev_loop *loop,
                             call_taker commits);

void systemd_notify_ready(void);
/* To be followed by systemd_notify_ready, however the reload ends. */
void systemd_notify_reloading(void);
/* Also asks for the time that the drain may take. */
void systemd_notify_stopping(duration drain_timeout);

/* The environment without what would let a worker speak for the service. The caller frees the
 * array, whose strings are borrowed. */
char **systemd_worker_environment(void);
