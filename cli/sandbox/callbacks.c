#include "cli/sandbox/callbacks.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <sys/queue.h>

enum { MOST_TRIES = 10, MOST_AT_ONCE = 64, TIMEOUT_MS = 10000, PAUSE_US = 1000000 };

/* libcurl is polled, and only while a callback is owed: these need no more speed than that. */
static const double poll_seconds = 0.002;

typedef struct callback {
    TAILQ_ENTRY(callback) link;
    buffer id;
    buffer body;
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
    const char *url;
    webhook_secret secret;
    callback_figures *figures;
    struct callback_queue fresh;
    struct callback_queue resting; /* in the order due */
    struct callback_queue flying;
    int flying_count;
};

static size_t ignore_body(const char *bytes, size_t size, size_t count, void *nobody)
{
    (void)bytes;
    (void)nobody;
    return size * count;
}

static void add_header(callback *post, const char *name, const char *value)
{
    buffer line = { 0 };
    buffer_printf(&line, "%s: %s", name, value);
    post->headers = must_have(curl_slist_append(post->headers, line.bytes));
    buffer_free(&line);
}

static void sign(const callback_sender *sender, callback *post)
{
    buffer seconds = { 0 };
    buffer_add_integer(&seconds, clock_wall().unix_ms / 1000);
    webhook_message message = { .id = buffer_span(&post->id),
                                .timestamp = buffer_span(&seconds),
                                .body = buffer_span(&post->body) };
    add_header(post, "Content-Type", "application/json");
    add_header(post, "webhook-id", buffer_text(&post->id));
    add_header(post, "webhook-timestamp", buffer_text(&seconds));
    add_header(post, "webhook-signature", webhook_sign(&sender->secret, &message).text);
    buffer_free(&seconds);
}

static void launch_due(callback_sender *sender, struct callback_queue *queue)
{
    callback *post = NULL;
    while (sender->flying_count < MOST_AT_ONCE && (post = TAILQ_FIRST(queue)) != NULL &&
           post->due_us <= clock_boot_us()) {
        TAILQ_REMOVE(queue, post, link);
        TAILQ_INSERT_TAIL(&sender->flying, post, link);
        sender->flying_count++;
        sign(sender, post);
        CURL *transfer = post->transfer = must_have(curl_easy_init());
        curl_easy_setopt(transfer, CURLOPT_URL, sender->url);
        curl_easy_setopt(transfer, CURLOPT_PROXY, "");
        curl_easy_setopt(transfer, CURLOPT_NOSIGNAL, 1L);
        curl_easy_setopt(transfer, CURLOPT_TIMEOUT_MS, (long)TIMEOUT_MS);
        curl_easy_setopt(transfer, CURLOPT_HTTPHEADER, post->headers);
        curl_easy_setopt(transfer, CURLOPT_POSTFIELDS, buffer_text(&post->body));
        curl_easy_setopt(transfer, CURLOPT_WRITEFUNCTION, ignore_body);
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
    sender->figures->pending--;
    buffer_free(&post->id);
    buffer_free(&post->body);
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
    TAILQ_REMOVE(&sender->flying, post, link);
    sender->flying_count--;

    bool delivered = status / 100 == 2;
    sender->figures->delivered += delivered;
    if (delivered || ++post->tries == MOST_TRIES) {
        forget(sender, post);
        return;
    }
    post->due_us = clock_boot_us() + PAUSE_US;
    TAILQ_INSERT_TAIL(&sender->resting, post, link);
}

static void on_poll(struct ev_loop *loop, ev_timer *poll, int events)
{
    (void)events;
    callback_sender *sender = poll->data;
    launch_due(sender, &sender->resting);
    launch_due(sender, &sender->fresh);
    int count = 0;
    curl_multi_perform(sender->transfers, &count);
    for (const CURLMsg *done; (done = curl_multi_info_read(sender->transfers, &count)) != NULL;)
        conclude(sender, done->easy_handle);
    if (sender->figures->pending == 0)
        ev_timer_stop(loop, poll);
}

callback_sender *callbacks_start(struct ev_loop *loop, const char *url,
                                 const webhook_secret *secret, callback_figures *figures)
{
    callback_sender *sender = must_have(malloc(sizeof *sender));
    *sender = (callback_sender){ .loop = loop,
                                 .transfers = must_have(curl_multi_init()),
                                 .url = url,
                                 .secret = *secret,
                                 .figures = figures };
    TAILQ_INIT(&sender->fresh);
    TAILQ_INIT(&sender->resting);
    TAILQ_INIT(&sender->flying);
    ev_timer_init(&sender->poll, on_poll, 0, poll_seconds);
    sender->poll.data = sender;
    return sender;
}

void callbacks_add(callback_sender *sender, const char *id, span body)
{
    callback *post = must_have(calloc(1, sizeof *post));
    buffer_printf(&post->id, "msg_%s", id);
    buffer_add_span(&post->body, body);
    TAILQ_INSERT_TAIL(&sender->fresh, post, link);
    sender->figures->pending++;
    ev_timer_start(sender->loop, &sender->poll);
}

void callbacks_stop(callback_sender *sender)
{
    ev_timer_stop(sender->loop, &sender->poll);
    TAILQ_CONCAT(&sender->flying, &sender->fresh, link);
    TAILQ_CONCAT(&sender->flying, &sender->resting, link);
    for (callback *next = TAILQ_FIRST(&sender->flying); next != NULL;) {
        callback *post = next;
        next = TAILQ_NEXT(post, link);
        if (post->transfer != NULL)
            end_transfer(sender, post);
        forget(sender, post);
    }
    curl_multi_cleanup(sender->transfers);
    free(sender);
}
