#include "master/api/connections.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

/* Each is for the whole of the phase, so sending a byte now and then gains nothing. */
static const double phase_seconds[] = {
    [PHASE_NEW] = 10,     [PHASE_IDLE] = 60,     [PHASE_RECEIVING] = 30, [PHASE_CALLING] = 0,
    [PHASE_ANSWERED] = 0, [PHASE_REPLYING] = 60, [PHASE_LINGERING] = 5,
};

/* Three listeners, each with two groups of clients, must leave descriptors for the ledger and the
 * workers. */
static uint32_t most_clients(void)
{
    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) != 0 || descriptors.rlim_cur / 8 >= CLIENTS_MOST)
        return CLIENTS_MOST;
    return (uint32_t)(descriptors.rlim_cur / 8);
}

/* libmicrohttpd does not watch a connection that is suspended. Nor can libev tell a hang-up from
 * bytes that lie unread, such as the end of a TLS session. */
static void on_hang_ups(struct ev_loop *loop, ev_io *hang_ups, int events)
{
    (void)loop;
    (void)events;
    const connection_set *clients = hang_ups->data;
    struct epoll_event gone[64];
    int count = epoll_wait(hang_ups->fd, gone, COUNT_OF(gone), 0);
    for (int i = 0; i < count; i++)
        ((api_client *)gone[i].data.ptr)->call.abandoned = true;
    if (count > 0)
        clients->taker.abandon(clients->taker.owner);
}

bool connections_init(connection_set *clients, struct ev_loop *loop, bool encrypted,
                      call_taker taker, error *problem)
{
    int epoll = epoll_create1(EPOLL_CLOEXEC);
    if (epoll < 0)
        return FAIL_ERRNO(problem, "cannot watch for clients that hang up");
    *clients = (connection_set){
        .loop = loop, .encrypted = encrypted, .most = most_clients(), .taker = taker
    };
    ev_io_init(&clients->hang_ups, on_hang_ups, epoll, EV_READ);
    clients->hang_ups.data = clients;
    ev_io_start(loop, &clients->hang_ups);
    for (client_group group = 0; group < CLIENT_GROUPS; group++)
        TAILQ_INIT(&clients->lists[group]);
    return true;
}

bool connections_are_empty(const connection_set *clients)
{
    uint32_t count = 0;
    for (client_group group = 0; group < CLIENT_GROUPS; group++)
        count += clients->counts[group];
    return count == 0;
}

static void join(api_client *caller, client_group group)
{
    caller->group = group;
    TAILQ_INSERT_TAIL(&caller->connections->lists[group], caller, link);
    caller->connections->counts[group]++;
}

static void leave(api_client *caller)
{
    TAILQ_REMOVE(&caller->connections->lists[caller->group], caller, link);
    caller->connections->counts[caller->group]--;
}

static void destroy(api_client *caller)
{
    leave(caller);
    ev_timer_stop(caller->connections->loop, &caller->deadline);
    if (caller->phase == PHASE_LINGERING) {
        ev_io_stop(caller->connections->loop, &caller->unread_input);
        close(caller->socket);
    }
    op_release(&caller->call);
    free(caller);
}

void connections_clear(connection_set *clients)
{
    for (client_group group = 0; group < CLIENT_GROUPS; group++) {
        api_client *next = TAILQ_FIRST(&clients->lists[group]);
        while (next != NULL) {
            api_client *caller = next;
            next = TAILQ_NEXT(caller, link);
            destroy(caller);
        }
    }
    ev_io_stop(clients->loop, &clients->hang_ups);
    close(clients->hang_ups.fd);
}

/* libmicrohttpd has no call that closes a connection, but does so on finding it shut down. */
static void dismiss(api_client *caller)
{
    shutdown(caller->socket, SHUT_RDWR);
    leave(caller);
    join(caller, CLIENT_DISMISSED);
}

/* Past libmicrohttpd, which takes no reply while a request is coming in. */
static void send_timeout_reply(api_client *caller)
{
    buffer message = { 0 };
    op_refuse(&caller->call, 408, "the request took too long to arrive");
    buffer_printf(&message,
                  "HTTP/1.1 408 Request Timeout\r\nConnection: close\r\n"
                  "Content-Type: application/problem+json\r\nContent-Length: %zu\r\n\r\n%s",
                  caller->call.reply.length, caller->call.reply.bytes);
    send(caller->socket, message.bytes, message.length, MSG_NOSIGNAL);
    buffer_free(&message);
}

static void on_deadline(struct ev_loop *loop, ev_timer *deadline, int events)
{
    (void)events;
    api_client *caller = deadline->data;
    ev_timer_stop(loop, deadline);
    if (caller->phase == PHASE_LINGERING) {
        destroy(caller);
        return;
    }
    if (!caller->connections->encrypted &&
        (caller->phase == PHASE_NEW || caller->phase == PHASE_RECEIVING))
        send_timeout_reply(caller);
    dismiss(caller);
}

void api_client_enter(api_client *caller, client_phase phase)
{
    caller->phase = phase;
    caller->deadline.repeat = phase_seconds[phase];
    ev_timer_again(caller->connections->loop, &caller->deadline);
}

api_client *connections_add(connection_set *clients, struct MHD_Connection *connection)
{
    if (clients->counts[CLIENT_UNAUTHENTICATED] >= clients->most)
        dismiss(TAILQ_FIRST(&clients->lists[CLIENT_UNAUTHENTICATED]));
    api_client *caller = must_have(calloc(1, sizeof *caller));
    caller->connections = clients;
    caller->connection = connection;
    caller->socket =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    ev_init(&caller->deadline, on_deadline);
    caller->deadline.data = caller;
    join(caller, CLIENT_UNAUTHENTICATED);
    api_client_enter(caller, PHASE_NEW);
    return caller;
}

static void on_unread_input(struct ev_loop *loop, ev_io *unread_input, int events)
{
    (void)loop;
    (void)events;
    char ignored[64 * 1024];
    ssize_t length = recv(unread_input->fd, ignored, sizeof ignored, 0);
    if (length == 0 || (length < 0 && errno != EAGAIN && errno != EINTR))
        destroy(unread_input->data);
}

/* Closing a socket that is still being written to resets it, and most clients read nothing until
 * they have written all: they would see a broken pipe in place of our refusal. */
void connections_remove(api_client *caller)
{
    api_client_end_request(caller);
    caller->connection = NULL;
    bool lingers = caller->unread && caller->group != CLIENT_DISMISSED;
    caller->socket = lingers ? fcntl(caller->socket, F_DUPFD_CLOEXEC, 0) : -1;
    if (caller->socket < 0) {
        destroy(caller);
        return;
    }
    shutdown(caller->socket, SHUT_WR);
    ev_io_init(&caller->unread_input, on_unread_input, caller->socket, EV_READ);
    caller->unread_input.data = caller;
    ev_io_start(caller->connections->loop, &caller->unread_input);
    api_client_enter(caller, PHASE_LINGERING);
}

bool api_client_admit(api_client *caller)
{
    if (caller->group == CLIENT_UNAUTHENTICATED &&
        caller->connections->counts[CLIENT_AUTHENTICATED] < caller->connections->most) {
        leave(caller);
        join(caller, CLIENT_AUTHENTICATED);
    }
    return caller->group == CLIENT_AUTHENTICATED;
}

bool api_client_hold(api_client *caller, uint64_t bytes)
{
    if (bytes <= CLIENT_SMALL_BYTES || bytes <= caller->held_bytes)
        return true;
    uint64_t total = caller->connections->held_bytes - caller->held_bytes + bytes;
    if (total > CLIENTS_MOST_HELD_BYTES)
        return false;
    caller->connections->held_bytes = total;
    caller->held_bytes = bytes;
    return true;
}

bool api_client_wait(api_client *caller)
{
    struct epoll_event hang_up = { .events = EPOLLRDHUP | EPOLLONESHOT, .data.ptr = caller };
    caller->waits =
        caller->connections->waiting < caller->connections->most / 2 &&
        epoll_ctl(caller->connections->hang_ups.fd, EPOLL_CTL_ADD, caller->socket, &hang_up) == 0;
    caller->connections->waiting += caller->waits;
    return caller->waits;
}

/* Takes a small buffer's memory for the next request, and leaves a large one to be freed. */
static buffer reuse_if_small(buffer *used)
{
    buffer kept = { 0 };
    if (used->capacity <= CLIENT_SMALL_BYTES / 2) {
        kept = *used;
        *used = (buffer){ 0 };
        buffer_cut(&kept, 0);
    }
    return kept;
}

void api_client_end_request(api_client *caller)
{
    if (caller->waits)
        epoll_ctl(caller->connections->hang_ups.fd, EPOLL_CTL_DEL, caller->socket, NULL);
    caller->connections->held_bytes -= caller->held_bytes;
    caller->connections->waiting -= caller->waits;
    caller->held_bytes = 0;
    caller->waits = false;
    buffer_free(&caller->allowed);

    op_call *call = &caller->call;
    op_call fresh = {
        .body = reuse_if_small(&call->body),
        .reply = reuse_if_small(&call->reply),
        .packed = reuse_if_small(&call->packed),
    };
    op_release(call);
    *call = fresh;
}
