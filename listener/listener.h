/* One listening socket, and the libmicrohttpd daemon that serves it from a libev loop.
 *
 * We accept the connections ourselves, so that a reload can give the socket to a new daemon with a
 * new certificate while the old one finishes with its clients. It sets no time-out and no limit on
 * connections: those are for its owner. Paths and queries keep their percent escapes. */
#pragma once

#include <ev.h>
#include <microhttpd.h>

#include "conf/settings.h"

typedef struct listener listener;

/* The contents of the PEM files. Both are empty for plain HTTP. */
typedef struct {
    buffer chain;
    buffer key;
} tls_identity;

bool tls_identity_load(const listener_settings *where, tls_identity *identity, error *problem);
void tls_identity_free(tls_identity *identity);

/* libmicrohttpd's callbacks, each of which gets `owner` first. All but `on_request` may be NULL. */
typedef struct {
    MHD_NotifyConnectionCallback on_connection;
    MHD_AccessHandlerCallback on_request;
    MHD_RequestCompletedCallback on_end;
    void *owner;
    /* Given a request's path and query as they came. What it returns is the request's context. */
    void *(*on_target)(void *owner, const char *target, struct MHD_Connection *connection);
} listener_handlers;

/* Takes `socket` and `identity`, even if it fails. */
listener *listener_open(struct ev_loop *loop, int socket, tls_identity identity,
                        listener_handlers handlers, error *problem);

bool listener_has_identity(const listener *server, const tls_identity *identity);
/* Another descriptor of its socket, or -1. */
int listener_share_socket(const listener *server, error *problem);

/* Resumes a suspended connection, which is served in the loop's next pass or by listener_flush. */
void listener_resume(listener *server, struct MHD_Connection *connection);
void listener_flush(listener *server);

/* Serves the requests that have come, also on connections not yet accepted, without the loop. */
void listener_take_waiting(listener *server);

/* Closes the socket. The connections that it has are still served. */
void listener_stop_accepting(listener *server);

/* Serves what has been resumed, and closes every connection. None may be suspended. */
void listener_close(listener *server);
