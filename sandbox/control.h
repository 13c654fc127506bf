/* A running sandbox: the routes under /sandbox/, in front of the gateway. */
#pragma once

#include "sandbox/mock_gateway.h"
#include "sandbox/server.h"

/* Starts as zero but for the mock gateway. */
typedef struct {
    mock_gateway mock;
    sandbox_server *server;
    int64_t hook_count;
    buffer hooks; /* JSON Lines */
    name_index posts_by_event;
} practice_gateway;

/* Its owner is a practice_gateway. */
request_handler control_serve;

/* Stops the server if there is one, and frees everything. */
void control_close(practice_gateway *box);
