/* The callbacks that the sandbox posts, signed as in Standard Webhooks. */
#pragma once

#include <ev.h>

#include "core/webhook.h"

typedef struct callback_sender callback_sender;

typedef struct {
    int64_t pending;
    int64_t delivered;
} callback_figures;

/* `url` and `figures` are borrowed until the sender stops. */
callback_sender *callbacks_start(struct ev_loop *loop, const char *url,
                                 const webhook_secret *secret, callback_figures *figures);
/* Posts `body` until it is answered with 2xx, or has been tried ten times. */
void callbacks_add(callback_sender *sender, const char *id, span body);
void callbacks_stop(callback_sender *sender);
