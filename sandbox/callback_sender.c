#include "sandbox/callback_sender.h"

#include <stdlib.h>
#include <sys/queue.h>

#include "gateway/transfer.h"

enum { MOST_TRIES = 10, MOST_AT_ONCE = 64, TIMEOUT_MS = 10000, PAUSE_US = 1000000 };

/* libcurl is polled, and only while a callback is owed: these need no more speed than that. */
static const double poll_seconds = 0.002;

typedef struct callback {
    TAILQ_ENTRY(callback) link;
    booking entry;
    outgoing_request request;
    buffer answer;
    int tries;
    int64_t due_us;
    CURL *transfer;
    struct curl_slist *headers;
} callback;

TAILQ_HEAD(callback_queue, callback);

struct callback_sender {
    struct ev_loop *loop;
    ev_timer poll;
    CURLM *transfers;
    callback_route route;
    struct callback_queue fresh;
    struct callback_queue waiting; /* in the order due */
    struct callback_queue in_flight;
    int in_flight_count;
};

static void launch_due(callback_sender *sender, struct callback_queue *queue)
{
    callback *post = NULL;
    while (sender->in_flight_count < MOST_AT_ONCE && (post = TAILQ_FIRST(queue)) != NULL &&
           post->due_us <= clock_boot_us()) {
        TAILQ_REMOVE(queue, post, link);
        TAILQ_INSERT_TAIL(&sender->in_flight, post, link);
        sender->in_flight_count++;
        request_clear(&post->request);
        buffer_cut(&post->answer, 0);
        sender->route.write(sender->route.writer, &post->entry, &post->request);
        post->headers = transfer_headers(&post->request);
        CURL *transfer = post->transfer = must_have(curl_easy_init());
        curl_easy_setopt(transfer, CURLOPT_URL, sender->route.url);
        curl_easy_setopt(transfer, CURLOPT_PROXY, "");
        curl_easy_setopt(transfer, CURLOPT_NOSIGNAL, 1L);
        curl_easy_setopt(transfer, CURLOPT_TIMEOUT_MS, (long)TIMEOUT_MS);
        curl_easy_setopt(transfer, CURLOPT_HTTPHEADER, post->headers);
        curl_easy_setopt(transfer, CURLOPT_POSTFIELDS, buffer_text(&post->request.body));
        transfer_keep_reply(transfer, &post->answer);
        curl_easy_setopt(transfer, CURLOPT_PRIVATE, post);
        curl_multi_add_handle(sender->transfers, transfer);
    }
}

static void end_transfer(callback_sender *sender, callback *post)
{
    curl_multi_remove_handle(sender->transfers, post->transfer);
    curl_easy_cleanup(post->transfer);
    curl_slist_free_all(post->headers);
    post->transfer = NULL;
    post->headers = NULL;
}

static void forget(callback_sender *sender, callback *post)
{
    sender->route.counters->pending--;
    request_free(&post->request);
    buffer_free(&post->answer);
    free(post);
}

static void conclude(callback_sender *sender, CURL *transfer)
{
    char *owner = NULL;
    long status = 0;
    curl_easy_getinfo(transfer, CURLINFO_PRIVATE, &owner);
    curl_easy_getinfo(transfer, CURLINFO_RESPONSE_CODE, &status);
    callback *post = (void *)owner;
    end_transfer(sender, post);
    TAILQ_REMOVE(&sender->in_flight, post, link);
    sender->in_flight_count--;

    const char *expected = sender->route.acknowledgement;
    bool delivered =
        status / 100 == 2 && (expected == NULL || span_is(buffer_span(&post->answer), expected));
    sender->route.counters->delivered += delivered;
    if (delivered || ++post->tries == MOST_TRIES) {
        forget(sender, post);
        return;
    }
    post->due_us = clock_boot_us() + PAUSE_US;
    TAILQ_INSERT_TAIL(&sender->waiting, post, link);
}

static void on_poll(struct ev_loop *loop, ev_timer *poll, int events)
{
    (void)events;
    callback_sender *sender = poll->data;
    launch_due(sender, &sender->waiting);
    launch_due(sender, &sender->fresh);
    int count = 0;
    curl_multi_perform(sender->transfers, &count);
    for (const CURLMsg *done; (done = curl_multi_info_read(sender->transfers, &count)) != NULL;)
        conclude(sender, done->easy_handle);
    if (sender->route.counters->pending == 0)
        ev_timer_stop(loop, poll);
}

callback_sender *callbacks_start(struct ev_loop *loop, callback_route route)
{
    callback_sender *sender = must_have(malloc(sizeof *sender));
    *sender = (callback_sender){ .loop = loop,
                                 .transfers = must_have(curl_multi_init()),
                                 .route = route };
    TAILQ_INIT(&sender->fresh);
    TAILQ_INIT(&sender->waiting);
    TAILQ_INIT(&sender->in_flight);
    ev_timer_init(&sender->poll, on_poll, 0, poll_seconds);
    sender->poll.data = sender;
    return sender;
}

void callbacks_add(callback_sender *sender, const booking *entry)
{
    callback *post = must_have(calloc(1, sizeof *post));
    post->entry = *entry;
    TAILQ_INSERT_TAIL(&sender->fresh, post, link);
    sender->route.counters->pending++;
    ev_timer_start(sender->loop, &sender->poll);
}

void callbacks_stop(callback_sender *sender)
{
    ev_timer_stop(sender->loop, &sender->poll);
    TAILQ_CONCAT(&sender->in_flight, &sender->fresh, link);
    TAILQ_CONCAT(&sender->in_flight, &sender->waiting, link);
    for (callback *next = TAILQ_FIRST(&sender->in_flight); next != NULL;) {
        callback *post = next;
        next = TAILQ_NEXT(post, link);
        if (post->transfer != NULL)
            end_transfer(sender, post);
        forget(sender, post);
    }
    curl_multi_cleanup(sender->transfers);
    free(sender);
}
