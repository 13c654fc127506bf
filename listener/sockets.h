/* Listening sockets. Each is non-blocking and closed on exec; -1 comes with an error. */
#pragma once

#include <sys/un.h>

#include "conf/settings.h"

int socket_listen_tcp(const listener_settings *where, error *problem);

/* A Unix socket, for its owner alone. Replaces a file of that name. */
int socket_listen_local(struct sockaddr_un address, error *problem);
