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
} sandbox_service;

/* Its owner is a sandbox_service. */
request_handler control_serve;

/* Stops the server if there is one, and frees everything. */
void control_close(sandbox_service *service);
