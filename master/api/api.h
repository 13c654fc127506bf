/* The supervisor's HTTP listeners: the Unix socket, the API on TCP, and gateway callbacks.
 *
 * They run in the supervisor's loop, never touch the ledger and never block. */
#pragma once

#include <ev.h>

#include "ops/ops.h"

typedef struct api api;

/* Receives each call that op_prepare has passed, and later calls its `done`, from the loop. */
typedef struct {
    void (*take)(void *owner, op_call *call);
    void *owner;
    /* Tells it that a call which it has is `abandoned`, and is to wait no longer. */
    void (*abandon)(void *owner);
} call_taker;

/* The caller owns the ledger, so a socket file left in its folder is stale. `config` is borrowed
 * until api_reload or api_stop. */
api *api_start(struct ev_loop *loop, const settings *config, call_taker taker, error *problem);

/* Takes new tokens, secrets, certificates and addresses. On failure all stays as it was. */
bool api_reload(api *server, const settings *config, error *problem);

/* Sends the replies of the calls that are done. To be called after a run of `done`s, and not from
 * within `take`, which it may call for requests that have come meanwhile. */
void api_flush(api *server);

/* From now on `take` is not called, and requests are refused by op_refuse_stopping. */
void api_refuse_calls(api *server);

/* Every call that was taken must be done. Removes the socket file. */
void api_stop(api *server);
