/* What a supervisor tells systemd. With no NOTIFY_SOCKET none of it does anything.
 *
 * The heartbeat is a call that goes through a commit like any other. So systemd's watchdog is fed
 * only while both the loop and the writer thread go on, whether or not there is work. */
#pragma once

#include "ops/ops.h"

/* Its reply is the line that `systemctl status` shows. */
extern const operation op_heartbeat;
/* How often to run it; 0 for never. */
double systemd_heartbeat_seconds(void);
void systemd_notify_heartbeat(const op_call *call);

void systemd_notify_ready(void);
/* To be followed by systemd_notify_ready, however the reload ends. */
void systemd_notify_reloading(void);
/* Also asks for the time that the drain may take. */
void systemd_notify_stopping(duration drain_timeout);

/* The environment without what would let a worker speak for the service. The caller frees the
 * array, whose strings are borrowed. */
char **systemd_worker_environment(void);
