/* The sandbox's HTTP server, which can delay, hold, cut short or drop a reply. */
#pragma once

#include <ev.h>

#include "conf/settings.h"
#include "sandbox/mock_exchange.h"

typedef struct sandbox_server sandbox_server;

/* Called with each whole request. */
typedef void request_handler(void *owner, const sandbox_request *request, sandbox_reply *reply);

typedef struct {
    uint16_t port;
    int64_t in_flight; /* of the replies that are `counted` */
    int64_t peak_in_flight;
} server_counters;

sandbox_server *server_start(struct ev_loop *loop, const listener_settings *where,
                             request_handler *handler, void *owner, error *problem);
server_counters server_describe(const sandbox_server *server);
/* Sends the replies that are DELIVER_ON_RELEASE. */
void server_release(sandbox_server *server);
void server_stop(sandbox_server *server);
