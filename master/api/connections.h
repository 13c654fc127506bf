/* A listener's connections, and the limits that keep any of them from holding up the rest.
 *
 * A client is unauthenticated until it shows a token or a signature; on the Unix socket, until its
 * first request. Such clients have a limit of their own, at which a new one evicts the oldest. So
 * silent connections can neither keep a caller out nor take the place of one that is in. */
#pragma once

#include <ev.h>
#include <microhttpd.h>
#include <sys/queue.h>

#include "master/api/api.h"

enum {
    CLIENTS_MOST = 2048, /* authenticated, and as many not; half as many calls may wait */
    CLIENTS_MOST_HELD_BYTES = 128 * 1024 * 1024,
    CLIENT_SMALL_BYTES = 16 * 1024, /* a body or a reply up to this size always has room */
};

typedef enum {
    PHASE_NEW,       /* its first request has not come */
    PHASE_IDLE,      /* between requests */
    PHASE_RECEIVING, /* the headers have come, and the body has not ended */
    PHASE_CALLING,   /* suspended, until its call is done */
    PHASE_ANSWERED,  /* resumed, with its reply still to be queued */
    PHASE_REPLYING,
    PHASE_LINGERING, /* refused, and still sending */
} client_phase;

typedef enum {
    CLIENT_UNAUTHENTICATED,
    CLIENT_AUTHENTICATED,
    CLIENT_DISMISSED,
    CLIENT_GROUPS
} client_group;

typedef struct api_client api_client;

/* The clients of one listener. */
typedef struct {
    struct ev_loop *loop;
    bool encrypted;
    uint32_t most;
    TAILQ_HEAD(client_list, api_client) lists[CLIENT_GROUPS]; /* oldest first */
    uint32_t counts[CLIENT_GROUPS];
    uint32_t waiting;
    ev_io hang_ups; /* an epoll set of the sockets that wait */
    call_taker taker;
    uint64_t held_bytes;
} connection_set;

struct api_client {
    connection_set *connections;
    TAILQ_ENTRY(api_client) link;
    client_group group;
    client_phase phase;
    struct MHD_Connection *connection; /* NULL while it lingers */
    int socket;
    actor_name peer; /* who is at its other end; empty until a call needs to know */
    ev_timer deadline;
    ev_io unread_input;

    op_call call;
    buffer allowed; /* the Allow header of a 405 */
    uint64_t held_bytes;
    bool waits;
    bool unread;       /* it was answered before its body had come */
    bool last_request; /* the connection ends with this reply */
};

bool connections_init(connection_set *clients, struct ev_loop *loop, bool encrypted,
                      call_taker taker, error *problem);
bool connections_are_empty(const connection_set *clients);
/* Frees those that linger, once libmicrohttpd has closed the others, and releases the set. */
void connections_clear(connection_set *clients);

api_client *connections_add(connection_set *clients, struct MHD_Connection *connection);
/* To be called just before libmicrohttpd closes the socket. */
void connections_remove(api_client *caller);

/* Also starts the time that the phase may take, after which the connection is closed. */
void api_client_enter(api_client *caller, client_phase phase);

/* Each is false if it would pass a limit. */
bool api_client_admit(api_client *caller);
bool api_client_hold(api_client *caller, uint64_t bytes); /* in all, for its present request */
bool api_client_wait(api_client *caller); /* its call is abandoned if it hangs up meanwhile */

/* Gives back what its request held, and makes its call ready for the next. */
void api_client_end_request(api_client *caller);
