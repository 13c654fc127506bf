/* One listening socket, and the libmicrohttpd daemon that serves it from a libev loop.
 *
 * We accept the connections ourselves, so that a reload can give the socket to a new daemon with a
 * new certificate while the old one finishes with its clients. */
#pragma once

#include "master/api/exchange.h"

typedef struct listener listener;

/* The contents of the PEM files. Both are empty for plain HTTP. */
typedef struct {
    buffer chain;
    buffer key;
} tls_identity;

bool tls_identity_load(const listener_settings *where, tls_identity *identity, fault *problem);
void tls_identity_free(tls_identity *identity);

/* Takes `socket` and `identity`, even if it fails. */
listener *listener_open(struct ev_loop *loop, const back_office *office, door entrance, int socket,
                        tls_identity identity, fault *problem);

bool listener_has_identity(const listener *server, const tls_identity *identity);
/* Another descriptor of its socket, or -1. */
int listener_share_socket(const listener *server, fault *problem);

/* Sends the replies of the calls that are done. */
void listener_flush(listener *server);

/* Stops accepting. The clients that it has are served until they leave. */
void listener_retire(listener *server);
bool listener_has_clients(const listener *server);

/* None of its calls may be with the taker. */
void listener_close(listener *server);
