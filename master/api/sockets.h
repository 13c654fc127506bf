/* Listening sockets. Each is non-blocking and closed on exec; -1 comes with an error. */
#pragma once

#include "conf/settings.h"

int socket_listen_tcp(const listener_settings *where, error *problem);

/* The supervisor's socket in an open folder, for its owner alone. Replaces a file of that name. */
int socket_listen_local(int folder, error *problem);
