/* The ring, with a writer and a reader that run at once. ThreadSanitizer follows addresses, so both
 * use one mapping. */
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include "shm/ring.h"
#include "tests/support/harness.h"

enum { MESSAGES = 200000, MOST_MESSAGE_BYTES = 90 };

typedef struct {
    char bytes[MOST_MESSAGE_BYTES];
} message_room;

/* No two neighbours have the same length or the same byte at any place. */
static span nth_message(uint32_t nth, message_room *room)
{
    size_t length = 1 + nth * 7 % MOST_MESSAGE_BYTES;
    for (size_t i = 0; i < length; i++)
        room->bytes[i] = (char)(nth + i * 31);
    return (span){ room->bytes, length };
}

static void *write_all(void *handle)
{
    const ring *own = handle;
    for (uint32_t nth = 0; nth < MESSAGES; nth++) {
        message_room room;
        span message = nth_message(nth, &room);
        while (ring_room(own) < RING_MESSAGE_OVERHEAD_BYTES + message.length)
            sched_yield();
        ring_push(own, message);
    }
    return NULL;
}

/* Returns how many messages have been read, when the pass began after `nth` of them. */
static uint32_t read_pass(const ring *watched, ring_pass *pass, uint32_t nth, buffer *received)
{
    ring_finding found = RING_END;
    while ((found = ring_read(watched, pass, received)) == RING_MESSAGE) {
        message_room room;
        INVARIANT(span_equals(buffer_span(received), nth_message(nth++, &room)),
                  "messages arrive whole and in order");
    }
    INVARIANT(found == RING_END, "a sound writer's ring is never found corrupt");
    return nth;
}

static void pass_messages(size_t capacity)
{
    error problem;
    ring watched;
    int memory = ring_create(&watched, capacity, 0, &problem);
    assert_true(memory >= 0);
    ring own = watched;
    pthread_t writer;
    assert_int_equal(pthread_create(&writer, NULL, write_all, &own), 0);

    buffer received = { 0 };
    for (uint32_t count = 0, passes = 0; count < MESSAGES; passes++) {
        ring_pass pass = ring_begin_pass(&watched);
        uint32_t reached = read_pass(&watched, &pass, count, &received);
        if (reached == count)
            sched_yield();
        /* As after a commit that failed: what was not freed must be there for the next pass. */
        if (passes % 5 == 0)
            continue;
        ring_free(&watched, &pass);
        count = reached;
    }
    assert_int_equal(pthread_join(writer, NULL), 0);
    assert_int_equal(ring_room(&own), capacity);
    buffer_free(&received);
    ring_detach(&watched);
    close(memory);
}

static void messages_arrive_whole_and_in_order_through_a_ring_that_is_always_full(void)
{
    pass_messages(4099);
}

static void messages_arrive_whole_and_in_order_through_a_ring_with_room(void)
{
    pass_messages(1 << 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(messages_arrive_whole_and_in_order_through_a_ring_that_is_always_full),
        SYSTEM_TEST(messages_arrive_whole_and_in_order_through_a_ring_with_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
