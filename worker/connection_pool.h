/* One libcurl multi handle, and so one pool of connections, driven by a libev loop. */
#pragma once

#include <curl/curl.h>
#include <ev.h>

typedef struct {
    struct ev_loop *loop;
    CURLM *multi;
    ev_timer timer;
    void (*ended)(CURL *handle, CURLcode status);
} connection_pool;

/* `ended` is given each handle after it has left the pool, which must not be moved. */
void pool_init(connection_pool *connections, struct ev_loop *loop, long most_connections,
               void (*ended)(CURL *handle, CURLcode status));
/* It must be empty, and the loop must still exist. */
void pool_release(connection_pool *connections);

/* A handle for this pool alone. The caller cleans it up. */
CURL *pool_new_handle(connection_pool *connections);

void pool_add(connection_pool *connections, CURL *handle);
/* Starts what has been added now, and not at the loop's next turn. */
void pool_start_added(connection_pool *connections);
