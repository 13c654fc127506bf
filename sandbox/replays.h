/* For gateways that store their first answer under an Idempotency-Key header, and repeat it. */
#pragma once

#include "sandbox/mock_gateway.h"

/* Starts as zero. */
typedef struct {
    name_index by_key;
    buffer bodies;
} answer_memory;

typedef enum {
    RECALL_NOTHING,
    RECALL_RUNNING,       /* the first request has not been answered yet */
    RECALL_SAME_REQUEST,  /* `reply` is now the first answer */
    RECALL_OTHER_REQUEST, /* the same, but the path or the body differs */
} recollection;

/* Counts the replay or the changed body. */
recollection memory_recall(const answer_memory *stored, mock_gateway *gateway,
                           const sandbox_request *request, sandbox_reply *reply);
/* Does nothing for a request with no key. */
void memory_store(answer_memory *stored, const sandbox_request *request,
                  const sandbox_reply *reply);
void memory_free(answer_memory *stored);

/* Whether the fault is a 500 that the gateway gives itself, and not something on the way to it. */
bool fault_is_own_error(const injected_fault *met);

/* The key under which the books are to keep a send: its header's, or else one that is new. */
void memory_key_of(const sandbox_request *request, instruction *order);
