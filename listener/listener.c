#include "listener/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/log.h"
#include "conf/text_file.h"

enum {
    CONNECTION_BYTES = 16 * 1024, /* for the request's line and headers; cleared for each request */
    ACCEPTS_AT_ONCE = 32,
    RUNS_AT_ONCE = 3, /* a resumed connection takes as many to queue, to write and to read again */
    RUNS_FOR_A_REQUEST = 6, /* from a new connection to its reply, with some to spare */
};

struct listener {
    struct ev_loop *loop;
    tls_identity identity;
    struct MHD_Daemon *daemon;
    ev_io incoming;
    ev_timer accept_retry;
    ev_io activity;
    ev_timer unfinished;
    bool accepting;
    bool resumed; /* a connection has been resumed, and the daemon has not run since */
};

static bool read_pem(const char *path, buffer *contents, error *problem)
{
    if (text_file_read(path, contents, problem) &&
        (contents->length > 0 || FAIL(problem, ERROR_INVALID, "it is empty")))
        return true;
    error_prefix(problem, "%s", path);
    return false;
}

bool tls_identity_load(const listener_settings *where, tls_identity *identity, error *problem)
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

static void run_again(listener *server, duration wait)
{
    ev_timer_stop(server->loop, &server->unfinished);
    ev_timer_set(&server->unfinished, duration_seconds(wait), 0);
    ev_timer_start(server->loop, &server->unfinished);
}

/* libmicrohttpd does one step for each connection in a run, and tells by its time-out whether it
 * has more to do. */
static void run(listener *server)
{
    MHD_UNSIGNED_LONG_LONG wait_ms = 0;
    for (int runs = 0; runs < RUNS_AT_ONCE; runs++) {
        server->resumed = false;
        MHD_run(server->daemon);
        if (!server->resumed && MHD_get_timeout(server->daemon, &wait_ms) == MHD_NO) {
            ev_timer_stop(server->loop, &server->unfinished);
            return;
        }
    }
    run_again(server, MILLISECONDS(server->resumed ? 0 : (int64_t)wait_ms));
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

static void on_accept_retry(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)events;
    ev_io_start(loop, &((listener *)timer->data)->incoming);
}

static void on_incoming(struct ev_loop *loop, ev_io *incoming, int events)
{
    (void)events;
    listener *server = incoming->data;
    for (int count = 0; count < ACCEPTS_AT_ONCE; count++) {
        struct sockaddr_storage peer = { 0 };
        socklen_t length = sizeof peer;
        int socket =
            accept4(incoming->fd, (struct sockaddr *)&peer, &length, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (socket < 0) {
            if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
                /* The connection is still there, and would wake us without end. */
                log_warning("cannot accept connections for now: %s", strerror(errno));
                ev_io_stop(loop, incoming);
                ev_timer_set(&server->accept_retry, 1, 0);
                ev_timer_start(loop, &server->accept_retry);
            }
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

static struct MHD_Daemon *start_daemon(listener *server, listener_handlers handlers)
{
    static char versions[] = "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1";
    bool encrypted = server->identity.chain.length > 0;
    struct MHD_OptionItem tls_options[] = {
        { encrypted ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, server->identity.chain.bytes },
        { MHD_OPTION_HTTPS_MEM_KEY, 0, server->identity.key.bytes },
        { MHD_OPTION_HTTPS_PRIORITIES, 0, versions },
        { MHD_OPTION_END, 0, NULL },
    };
    unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_NO_LISTEN_SOCKET |
                     (encrypted ? MHD_USE_TLS : 0);
    /* clang-format off */
    return MHD_start_daemon(flags, 0, NULL, NULL, handlers.on_request, handlers.owner,
        MHD_OPTION_NOTIFY_CONNECTION, handlers.on_connection, handlers.owner,
        MHD_OPTION_NOTIFY_COMPLETED, handlers.on_end, handlers.owner,
        MHD_OPTION_URI_LOG_CALLBACK, handlers.on_target, handlers.owner,
        MHD_OPTION_UNESCAPE_CALLBACK, keep_escapes, NULL,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)INT_MAX,
        MHD_OPTION_ARRAY, tls_options,
        MHD_OPTION_END);
    /* clang-format on */
}

static void start_watching(listener *server, int socket)
{
    int epoll = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    ev_io_init(&server->incoming, on_incoming, socket, EV_READ);
    ev_io_init(&server->activity, on_activity, epoll, EV_READ);
    ev_init(&server->accept_retry, on_accept_retry);
    ev_init(&server->unfinished, on_unfinished);
    server->incoming.data = server;
    server->activity.data = server;
    server->accept_retry.data = server;
    server->unfinished.data = server;
    ev_io_start(server->loop, &server->incoming);
    ev_io_start(server->loop, &server->activity);
    server->accepting = true;
}

listener *listener_open(struct ev_loop *loop, int socket, tls_identity identity,
                        listener_handlers handlers, error *problem)
{
    listener *server = must_have(malloc(sizeof *server));
    *server = (listener){ .loop = loop, .identity = identity };
    server->daemon = start_daemon(server, handlers);
    if (server->daemon != NULL) {
        start_watching(server, socket);
        return server;
    }
    if (identity.chain.length > 0)
        error_set(problem, ERROR_INVALID,
                  "tls_cert and tls_key are not a certificate and its unencrypted key, in PEM");
    else
        error_set_errno(problem, "cannot start the HTTP server");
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

int listener_share_socket(const listener *server, error *problem)
{
    int socket = fcntl(server->incoming.fd, F_DUPFD_CLOEXEC, 0);
    if (socket < 0)
        error_set_errno(problem, "cannot keep the listening socket");
    return socket;
}

void listener_resume(listener *server, struct MHD_Connection *connection)
{
    MHD_resume_connection(connection);
    /* That does not make its descriptor readable. */
    if (!server->resumed)
        run_again(server, MILLISECONDS(0));
    server->resumed = true;
}

void listener_flush(listener *server)
{
    if (server->resumed)
        run(server);
}

void listener_take_waiting(listener *server)
{
    if (server->accepting)
        on_incoming(server->loop, &server->incoming, EV_READ);
    for (int runs = 0; runs < RUNS_FOR_A_REQUEST; runs++)
        MHD_run(server->daemon);
}

void listener_stop_accepting(listener *server)
{
    if (!server->accepting)
        return;
    server->accepting = false;
    ev_io_stop(server->loop, &server->incoming);
    ev_timer_stop(server->loop, &server->accept_retry);
    close(server->incoming.fd);
}

void listener_close(listener *server)
{
    listener_stop_accepting(server);
    listener_flush(server);
    ev_io_stop(server->loop, &server->activity);
    ev_timer_stop(server->loop, &server->unfinished);
    MHD_stop_daemon(server->daemon);
    tls_identity_free(&server->identity);
    free(server);
}
