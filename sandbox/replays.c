#include "sandbox/replays.h"

#include <string.h>
#include <xxhash.h>

#include "base/crypto.h"

typedef struct {
    uint64_t request_digest;
    int64_t came_us;
    int64_t answered_us;
    unsigned status;
    size_t body_start;
    size_t body_length;
} stored_answer;

static bool read_key(const sandbox_request *request, char key[BOOK_NAME_BYTES])
{
    return text_copy(key, BOOK_NAME_BYTES, request_header(request, "Idempotency-Key")) &&
           key[0] != '\0';
}

static uint64_t digest_of(const sandbox_request *request)
{
    return XXH3_64bits_withSeed(request->body.bytes, request->body.length,
                                XXH3_64bits(request->path, strlen(request->path)));
}

replay_result replay_look_up(const replay_cache *stored, mock_gateway *gateway,
                             const sandbox_request *request, sandbox_reply *reply)
{
    char key[BOOK_NAME_BYTES];
    const stored_answer *first = read_key(request, key) ? index_find(&stored->by_key, key) : NULL;
    int64_t now_us = clock_boot_us();
    if (first == NULL || (now_us - first->came_us) / 1000 >= gateway->books.key_window.ms)
        return REPLAY_NOTHING;
    bool is_same = first->request_digest == digest_of(request);
    ++*(is_same ? &gateway->counters.replays : &gateway->counters.changed_bodies);
    if (now_us < first->answered_us)
        return REPLAY_RUNNING;
    reply->status = first->status;
    buffer_add(&reply->body, stored->bodies.bytes + first->body_start, first->body_length);
    return is_same ? REPLAY_SAME_REQUEST : REPLAY_OTHER_REQUEST;
}

void replay_store(replay_cache *stored, const sandbox_request *request, const sandbox_reply *reply)
{
    char key[BOOK_NAME_BYTES];
    if (!read_key(request, key))
        return;
    int64_t now_us = clock_boot_us();
    *(stored_answer *)index_get(&stored->by_key, key, sizeof(stored_answer)) = (stored_answer){
        .request_digest = digest_of(request),
        .came_us = now_us,
        .answered_us = now_us + reply->delay.ms * 1000,
        .status = reply->status,
        .body_start = stored->bodies.length,
        .body_length = reply->body.length,
    };
    buffer_add_span(&stored->bodies, buffer_span(&reply->body));
}

void replay_cache_free(replay_cache *stored)
{
    index_free(&stored->by_key);
    buffer_free(&stored->bodies);
}

bool fault_is_own_error(const injected_fault *fault)
{
    return fault->status == 500 && fault_number(fault) < NAMED_FAULTS;
}

void replay_key_of(const sandbox_request *request, instruction *order)
{
    if (!read_key(request, order->key))
        TEXT_COPY(order->key, span_of(nonce_make().text));
    order->body_digest = digest_of(request);
}
