#include "master/api/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/log.h"

enum {
    MOST_PEM_BYTES = 256 * 1024,
    CONNECTION_BYTES = 16 * 1024, /* for the request's line and headers; cleared for each request */
    ACCEPTS_AT_ONCE = 32,
    RUNS_AT_ONCE = 3, /* a resumed connection takes as many to queue, to write and to read again */
};

struct listener {
    reception desk;
    tls_identity identity;
    struct MHD_Daemon *daemon;
    ev_io arrivals;
    ev_timer arrivals_rest;
    ev_io activity;
    ev_timer unfinished;
};

static bool read_pem(const char *path, buffer *contents, fault *problem)
{
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return FAIL_ERRNO(problem, "cannot read %s", path);
    buffer_cut(contents, fread(buffer_reserve(contents, MOST_PEM_BYTES), 1, MOST_PEM_BYTES, file));
    bool whole = feof(file) != 0 && contents->length > 0;
    fclose(file);
    return whole || FAIL(problem, FAULT_INVALID, "%s is not a PEM file of 1 to %d bytes", path,
                         MOST_PEM_BYTES);
}

bool tls_identity_load(const listener_settings *where, tls_identity *identity, fault *problem)
{
    *identity = (tls_identity){ 0 };
    if (where->tls_cert[0] == '\0' || (read_pem(where->tls_cert, &identity->chain, problem) &&
                                       read_pem(where->tls_key, &identity->key, problem)))
        return true;
    tls_identity_free(identity);
    return false;
}

void tls_identity_free(tls_identity *identity)
{
    buffer_free(&identity->chain);
    buffer_free(&identity->key);
}

/* libmicrohttpd does one step for each connection in a run, and tells by its time-out whether it
 * has more to do. It has no time-outs besides, since the clients keep their own. */
static void run(listener *server)
{
    struct ev_loop *loop = server->desk.clients.loop;
    MHD_UNSIGNED_LONG_LONG wait_ms = 0;
    bool more = true;
    ev_timer_stop(loop, &server->unfinished);
    for (int runs = 0; more && runs < RUNS_AT_ONCE; runs++) {
        server->desk.stirred = false;
        MHD_run(server->daemon);
        more = server->desk.stirred || MHD_get_timeout(server->daemon, &wait_ms) == MHD_YES;
    }
    if (more) {
        ev_timer_set(&server->unfinished, (double)wait_ms / 1000, 0);
        ev_timer_start(loop, &server->unfinished);
    }
}

static void on_activity(struct ev_loop *loop, ev_io *activity, int events)
{
    (void)loop;
    (void)events;
    run(activity->data);
}

static void on_unfinished(struct ev_loop *loop, ev_timer *unfinished, int events)
{
    (void)loop;
    (void)events;
    run(unfinished->data);
}

static void on_rested(struct ev_loop *loop, ev_timer *rest, int events)
{
    (void)events;
    ev_io_start(loop, &((listener *)rest->data)->arrivals);
}

/* The connection that could not be taken is still there, and would wake us without end. */
static void rest_from_arrivals(struct ev_loop *loop, listener *server)
{
    log_warning("cannot accept connections for now: %s", strerror(errno));
    ev_io_stop(loop, &server->arrivals);
    ev_timer_set(&server->arrivals_rest, 1, 0);
    ev_timer_start(loop, &server->arrivals_rest);
}

static void on_arrivals(struct ev_loop *loop, ev_io *arrivals, int events)
{
    (void)events;
    listener *server = arrivals->data;
    for (int count = 0; count < ACCEPTS_AT_ONCE; count++) {
        struct sockaddr_storage peer = { 0 };
        socklen_t length = sizeof peer;
        int socket =
            accept4(arrivals->fd, (struct sockaddr *)&peer, &length, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (socket < 0) {
            if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM)
                rest_from_arrivals(loop, server);
            break;
        }
        MHD_add_connection(server->daemon, socket, (struct sockaddr *)&peer, length);
    }
    run(server);
}

/* Paths are routed with their escapes, since an id may hold a '/'. */
static size_t keep_escapes(void *unused, struct MHD_Connection *connection, char *text)
{
    (void)unused;
    (void)connection;
    return strlen(text);
}

static struct MHD_Daemon *start_daemon(listener *server)
{
    static char versions[] = "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1";
    bool encrypted = server->desk.clients.encrypted;
    struct MHD_OptionItem tls_options[] = {
        { encrypted ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, server->identity.chain.bytes },
        { MHD_OPTION_HTTPS_MEM_KEY, 0, server->identity.key.bytes },
        { MHD_OPTION_HTTPS_PRIORITIES, 0, versions },
        { MHD_OPTION_END, 0, NULL },
    };
    unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_NO_LISTEN_SOCKET |
                     (encrypted ? MHD_USE_TLS : 0);
    reception *desk = &server->desk;
    /* clang-format off */
    return MHD_start_daemon(flags, 0, NULL, NULL, exchange_on_request, desk,
        MHD_OPTION_NOTIFY_CONNECTION, exchange_on_connection, desk,
        MHD_OPTION_NOTIFY_COMPLETED, exchange_on_end, desk,
        MHD_OPTION_UNESCAPE_CALLBACK, keep_escapes, NULL,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)(STANDINGS * CLIENTS_MOST),
        MHD_OPTION_ARRAY, tls_options,
        MHD_OPTION_END);
    /* clang-format on */
}

static void start_watching(struct ev_loop *loop, listener *server, int socket)
{
    int epoll = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    ev_io_init(&server->arrivals, on_arrivals, socket, EV_READ);
    ev_io_init(&server->activity, on_activity, epoll, EV_READ);
    ev_init(&server->arrivals_rest, on_rested);
    ev_init(&server->unfinished, on_unfinished);
    server->arrivals.data = server;
    server->activity.data = server;
    server->arrivals_rest.data = server;
    server->unfinished.data = server;
    ev_io_start(loop, &server->arrivals);
    ev_io_start(loop, &server->activity);
}

listener *listener_open(struct ev_loop *loop, const back_office *office, door entrance, int socket,
                        tls_identity identity, fault *problem)
{
    listener *server = must_have(calloc(1, sizeof *server));
    bool encrypted = identity.chain.length > 0;
    server->identity = identity;
    server->desk.door = entrance;
    server->desk.office = office;
    crowd_init(&server->desk.clients, loop, encrypted);
    server->daemon = start_daemon(server);
    if (server->daemon != NULL) {
        start_watching(loop, server, socket);
        return server;
    }
    if (encrypted)
        fault_set(problem, FAULT_INVALID,
                  "tls_cert and tls_key are not a certificate and its unencrypted key, in PEM");
    else
        fault_set_errno(problem, "cannot start the HTTP server");
    close(socket);
    tls_identity_free(&server->identity);
    free(server);
    return NULL;
}

bool listener_has_identity(const listener *server, const tls_identity *identity)
{
    return span_equals(buffer_span(&server->identity.chain), buffer_span(&identity->chain)) &&
           span_equals(buffer_span(&server->identity.key), buffer_span(&identity->key));
}

int listener_share_socket(const listener *server, fault *problem)
{
    int socket = fcntl(server->arrivals.fd, F_DUPFD_CLOEXEC, 0);
    if (socket < 0)
        fault_set_errno(problem, "cannot keep the listening socket");
    return socket;
}

void listener_flush(listener *server)
{
    if (server->desk.stirred)
        run(server);
}

void listener_retire(listener *server)
{
    if (server->desk.retired)
        return;
    server->desk.retired = true;
    ev_io_stop(server->desk.clients.loop, &server->arrivals);
    ev_timer_stop(server->desk.clients.loop, &server->arrivals_rest);
    close(server->arrivals.fd);
}

bool listener_has_clients(const listener *server)
{
    return !crowd_is_empty(&server->desk.clients);
}

void listener_close(listener *server)
{
    listener_retire(server);
    run(server);
    ev_io_stop(server->desk.clients.loop, &server->activity);
    ev_timer_stop(server->desk.clients.loop, &server->unfinished);
    MHD_stop_daemon(server->daemon);
    crowd_clear(&server->desk.clients);
    tls_identity_free(&server->identity);
    free(server);
}
