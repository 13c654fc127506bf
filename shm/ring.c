#include "shm/ring.h"

#include <stdalign.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shm/shared_memory.h"

_Static_assert(ATOMIC_LONG_LOCK_FREE == 2, "a hidden lock would not be shared between processes");

/* The counts are of bytes, and never wrap. Each message follows its length, in 4 bytes. */
struct ring_memory {
    uint32_t worker_slot;                /* written by the supervisor, before the worker starts */
    alignas(64) _Atomic uint64_t pushed; /* written by the worker only */
    alignas(64) _Atomic uint64_t freed;  /* written by the supervisor only */
    alignas(64) char bytes[];
};

bool ring_attach(ring *attached, int descriptor, uint32_t *worker_index, error *problem)
{
    size_t size = 0;
    *attached = (ring){ .memory = memory_map(descriptor, &size, problem) };
    if (attached->memory == NULL)
        return false;
    attached->capacity = size - sizeof(ring_memory);
    *worker_index = attached->memory->worker_slot;
    return true;
}

int ring_create(ring *made, size_t capacity, uint32_t worker_index, error *problem)
{
    uint32_t unset = 0;
    int descriptor = memory_create("bursar-ring", sizeof(ring_memory) + capacity, problem);
    if (descriptor < 0)
        return -1;
    if (!ring_attach(made, descriptor, &unset, problem)) {
        close(descriptor);
        return -1;
    }
    made->memory->worker_slot = worker_index;
    return descriptor;
}

void ring_detach(ring *attached)
{
    if (attached->memory != NULL)
        munmap(attached->memory, sizeof(ring_memory) + attached->capacity);
    *attached = (ring){ 0 };
}

/* How much of `length` bytes from `position` lies before the ring's end. */
static size_t before_wrap(const ring *any, uint64_t position, size_t length)
{
    size_t to_end = any->capacity - position % any->capacity;
    return length < to_end ? length : to_end;
}

static void copy_in(const ring *own, uint64_t position, const void *source, size_t length)
{
    size_t first = before_wrap(own, position, length);
    memcpy(own->memory->bytes + position % own->capacity, source, first);
    memcpy(own->memory->bytes, (const char *)source + first, length - first);
}

static void copy_out(const ring *watched, uint64_t position, void *target, size_t length)
{
    size_t first = before_wrap(watched, position, length);
    memcpy(target, watched->memory->bytes + position % watched->capacity, first);
    memcpy((char *)target + first, watched->memory->bytes, length - first);
}

size_t ring_room(const ring *own)
{
    uint64_t pushed = atomic_load_explicit(&own->memory->pushed, memory_order_relaxed);
    /* Pairs with ring_free's release: the reader is done with these bytes before we reuse them. */
    uint64_t freed = atomic_load_explicit(&own->memory->freed, memory_order_acquire);
    return own->capacity - (size_t)(pushed - freed);
}

void ring_push(const ring *own, span message)
{
    uint32_t length = (uint32_t)message.length;
    INVARIANT(length > 0 && sizeof length + length <= ring_room(own),
              "room for a report is set aside before its call is leased");
    uint64_t pushed = atomic_load_explicit(&own->memory->pushed, memory_order_relaxed);
    copy_in(own, pushed, &length, sizeof length);
    copy_in(own, pushed + sizeof length, message.bytes, length);
    /* Pairs with ring_begin_pass's acquire: whoever sees the count sees the whole message. If we
     * die before this store, the part that was written is never seen. */
    atomic_store_explicit(&own->memory->pushed, pushed + sizeof length + length,
                          memory_order_release);
}

ring_pass ring_begin_pass(const ring *watched)
{
    return (ring_pass){ watched->freed,
                        atomic_load_explicit(&watched->memory->pushed, memory_order_acquire) };
}

ring_finding ring_read(const ring *watched, ring_pass *pass, buffer *message)
{
    uint32_t length = 0;
    uint64_t unread = pass->end - pass->position;
    if (unread == 0)
        return RING_END;
    if (unread > watched->capacity || unread < sizeof length)
        return RING_CORRUPT;
    copy_out(watched, pass->position, &length, sizeof length);
    if (length > unread - sizeof length)
        return RING_CORRUPT;
    buffer_cut(message, 0);
    copy_out(watched, pass->position + sizeof length, buffer_reserve(message, length), length);
    buffer_cut(message, length);
    pass->position += sizeof length + length;
    return RING_MESSAGE;
}

void ring_free(ring *watched, const ring_pass *pass)
{
    watched->freed = pass->position;
    atomic_store_explicit(&watched->memory->freed, pass->position, memory_order_release);
}
