/* A ring of messages from one worker to the supervisor.
 *
 * A message is seen whole or not at all, wherever its writer dies. It keeps its place until the
 * reader frees it, which the supervisor does only after its commit. The reader trusts nothing that
 * it finds. */
#pragma once

#include <stdatomic.h>

#include "base/text.h"

typedef struct ring_memory ring_memory;

/* One process's handle. */
typedef struct {
    ring_memory *memory;
    size_t capacity;
    uint64_t freed; /* the reader's own copy, which the writer cannot corrupt */
} ring;

enum { RING_MESSAGE_OVERHEAD_BYTES = 4 };

/* For the supervisor. Returns the descriptor to hand to the worker, or -1. */
int ring_create(ring *made, size_t capacity, uint32_t worker_index, error *problem);
/* For the worker, which learns its worker slot from it. */
bool ring_attach(ring *attached, int descriptor, uint32_t *worker_index, error *problem);
void ring_detach(ring *attached);

/* The writer. */
size_t ring_room(const ring *own);
/* There must be room for it and its overhead. */
void ring_push(const ring *own, span message);

/* The reader. A pass covers what had been pushed when it began. */
typedef struct {
    uint64_t position;
    uint64_t end;
} ring_pass;

typedef enum { RING_MESSAGE, RING_END, RING_CORRUPT } ring_finding;

ring_pass ring_begin_pass(const ring *watched);
/* Copies the next message into `message`, in place of what that held. */
ring_finding ring_read(const ring *watched, ring_pass *pass, buffer *message);
/* Gives back the room of all that the pass has read. */
void ring_free(ring *watched, const ring_pass *pass);
