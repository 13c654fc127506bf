/* One libcurl multi handle, and so one pool of connections, driven by a libev loop. */
#pragma once

#include <curl/curl.h>
#include <ev.h>

typedef struct pool pool;

/* `ended` is given each handle after it has left the pool. */
pool *pool_new(struct ev_loop *loop, long most_connections,
               void (*ended)(CURL *handle, CURLcode status));
/* It must be empty, and the loop must still exist. */
void pool_free(pool *connections);

/* A handle for this pool alone. The caller cleans it up. */
CURL *pool_new_handle(pool *connections);

void pool_add(pool *connections, CURL *handle);
/* Starts what has been added now, and not at the loop's next turn. */
void pool_kick(pool *connections);
