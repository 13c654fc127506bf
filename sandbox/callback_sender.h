/* The callbacks that the sandbox posts. */
#pragma once

#include <ev.h>

#include "gateway/message.h"
#include "sandbox/books.h"

typedef struct callback_sender callback_sender;

typedef struct {
    int64_t pending;
    int64_t delivered;
} callback_counters;

/* All of it is borrowed until the sender stops. */
typedef struct {
    const char *url;
    void (*write)(void *writer, const booking *entry, outgoing_request *post); /* at each try */
    void *writer;
    const char *acknowledgement; /* the body that must answer; NULL for any */
    callback_counters *counters;
} callback_route;

callback_sender *callbacks_start(struct ev_loop *loop, callback_route route);
/* Posts the booking as it is now, until that is acknowledged or has been tried ten times. */
void callbacks_add(callback_sender *sender, const booking *entry);
void callbacks_stop(callback_sender *sender);
