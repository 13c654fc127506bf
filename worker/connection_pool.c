#include "worker/connection_pool.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"

static void act(connection_pool *connections, curl_socket_t socket, int events)
{
    int count = 0;
    CURLMcode status = curl_multi_socket_action(connections->multi, socket, events, &count);
    INVARIANT(status == CURLM_OK, "libcurl's multi handle is sound");
    for (CURLMsg *message; (message = curl_multi_info_read(connections->multi, &count)) != NULL;) {
        /* The message is gone once its handle is removed. */
        CURL *handle = message->easy_handle;
        CURLcode result = message->data.result;
        curl_multi_remove_handle(connections->multi, handle);
        connections->ended(handle, result);
    }
}

void pool_start_added(connection_pool *connections)
{
    act(connections, CURL_SOCKET_TIMEOUT, 0);
}

static void on_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    pool_start_added(timer->data);
}

/* The watcher may be freed during the action, so nothing touches it afterwards. */
static void on_socket(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop;
    act(watcher->data, watcher->fd,
        ((events & EV_READ) != 0 ? CURL_CSELECT_IN : 0) |
            ((events & EV_WRITE) != 0 ? CURL_CSELECT_OUT : 0));
}

static int set_timer(CURLM *multi, long wait_ms, void *owner)
{
    (void)multi;
    connection_pool *connections = owner;
    ev_timer_stop(connections->loop, &connections->timer);
    if (wait_ms >= 0) {
        /* libcurl asks once. If we called it early it would find nothing due, and not ask again. */
        ev_now_update(connections->loop);
        ev_timer_set(&connections->timer, wait_ms > 0 ? (double)(wait_ms + 1) / 1000 : 0, 0);
        ev_timer_start(connections->loop, &connections->timer);
    }
    return 0;
}

static ev_io *watcher_new(curl_socket_t socket)
{
    ev_io *watcher = must_have(malloc(sizeof *watcher));
    ev_io_init(watcher, on_socket, socket, 0);
    return watcher;
}

/* libcurl drops its interest in a connection after each exchange, and libev must tell the kernel of
 * every watcher that is new. So a connection keeps one for life, found by its socket. */
static ev_io **lasting_watcher(curl_socket_t socket)
{
    static ARRAY(ev_io *) by_socket;
    while (by_socket.count <= (size_t)socket)
        ARRAY_ADD(&by_socket, NULL); /* NOLINT(bugprone-sizeof-expression): it holds pointers */
    return &by_socket.items[socket];
}

static int on_opened(void *owner, curl_socket_t socket, curlsocktype purpose)
{
    (void)owner, (void)purpose;
    *lasting_watcher(socket) = watcher_new(socket);
    return CURL_SOCKOPT_OK;
}

static int close_socket(void *owner, curl_socket_t socket)
{
    const connection_pool *connections = owner;
    ev_io **watcher = lasting_watcher(socket);
    if (*watcher != NULL)
        ev_io_stop(connections->loop, *watcher);
    free(*watcher);
    *watcher = NULL;
    return close(socket);
}

/* Only a socket that is no connection, such as the resolver's, is assigned its watcher. */
static int watch_socket(CURL *handle, curl_socket_t socket, int wanted, void *owner, void *assigned)
{
    (void)handle;
    connection_pool *connections = owner;
    ev_io *watcher = assigned != NULL ? assigned : *lasting_watcher(socket);
    if (watcher != NULL)
        ev_io_stop(connections->loop, watcher);
    if (wanted == CURL_POLL_REMOVE) {
        free(assigned);
        return 0;
    }
    if (watcher == NULL) {
        watcher = watcher_new(socket);
        curl_multi_assign(connections->multi, socket, watcher);
    }
    ev_io_modify(watcher, ((wanted & CURL_POLL_IN) != 0 ? EV_READ : 0) |
                              ((wanted & CURL_POLL_OUT) != 0 ? EV_WRITE : 0));
    watcher->data = connections;
    ev_io_start(connections->loop, watcher);
    return 0;
}

void pool_init(connection_pool *connections, struct ev_loop *loop, long most_connections,
               void (*ended)(CURL *handle, CURLcode status))
{
    *connections =
        (connection_pool){ .loop = loop, .multi = must_have(curl_multi_init()), .ended = ended };
    ev_init(&connections->timer, on_timer);
    connections->timer.data = connections;
    curl_multi_setopt(connections->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(connections->multi, CURLMOPT_SOCKETDATA, connections);
    curl_multi_setopt(connections->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(connections->multi, CURLMOPT_TIMERDATA, connections);
    curl_multi_setopt(connections->multi, CURLMOPT_MAXCONNECTS, most_connections);
    curl_multi_setopt(connections->multi, CURLMOPT_PIPELINING, (long)CURLPIPE_NOTHING);
}

void pool_release(connection_pool *connections)
{
    curl_multi_cleanup(connections->multi);
    ev_timer_stop(connections->loop, &connections->timer);
}

CURL *pool_new_handle(connection_pool *connections)
{
    CURL *handle = must_have(curl_easy_init());
    curl_easy_setopt(handle, CURLOPT_SOCKOPTFUNCTION, on_opened);
    curl_easy_setopt(handle, CURLOPT_CLOSESOCKETFUNCTION, close_socket);
    curl_easy_setopt(handle, CURLOPT_CLOSESOCKETDATA, connections);
    return handle;
}

void pool_add(connection_pool *connections, CURL *handle)
{
    INVARIANT(curl_multi_add_handle(connections->multi, handle) == CURLM_OK,
              "a handle can be added");
}
