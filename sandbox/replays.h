/* For gateways that store their first answer under an Idempotency-Key header, and repeat it. */
#pragma once

#include "sandbox/mock_gateway.h"

/* Starts as zero. */
typedef struct {
    name_index by_key;
    buffer bodies;
} replay_cache;

typedef enum {
    REPLAY_NOTHING,
    REPLAY_RUNNING,       /* the first request has not been answered yet */
    REPLAY_SAME_REQUEST,  /* `reply` is now the first answer */
    REPLAY_OTHER_REQUEST, /* the same, but the path or the body differs */
} replay_result;

/* Counts the replay or the changed body. */
replay_result replay_look_up(const replay_cache *stored, mock_gateway *gateway,
                             const sandbox_request *request, sandbox_reply *reply);
/* Does nothing for a request with no key. */
void replay_store(replay_cache *stored, const sandbox_request *request, const sandbox_reply *reply);
void replay_cache_free(replay_cache *stored);

/* Whether the fault is a 500 that the gateway gives itself, and not something on the way to it. */
bool fault_is_own_error(const injected_fault *fault);

/* The key under which the books are to keep a send: its header's, or else one that is new. */
void replay_key_of(const sandbox_request *request, instruction *order);
