#include "sandbox/server.h"

#include <ctype.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "core/rehearsal.h"
#include "gateway/form.h"
#include "listener/listener.h"
#include "listener/sockets.h"

enum { MOST_BODY_BYTES = 1024 * 1024 };

typedef enum { STAGE_ARRIVING, STAGE_RECEIVING, STAGE_HELD, STAGE_DUE } exchange_stage;

/* One request, from its headers to the end of its reply. */
typedef struct exchange {
    sandbox_server *server;
    struct MHD_Connection *connection;
    exchange_stage stage;
    buffer target;
    buffer body;
    bool too_large;
    sandbox_reply reply;

    /* While it is held. */
    LIST_ENTRY(exchange) link;
    ev_timer delay;
    ev_io hangup;
} exchange;

struct sandbox_server {
    struct ev_loop *loop;
    listener *listener;
    request_handler *handler;
    void *owner;
    server_counters counters;
    LIST_HEAD(, exchange) held;
    bool stopping;
};

span request_header(const sandbox_request *request, const char *name)
{
    return span_of(MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name));
}

bool request_has_bearer(const sandbox_request *request, const char *token)
{
    if (token == NULL)
        return true;
    buffer expected = { 0 };
    buffer_printf(&expected, "Bearer %s", token);
    bool same = span_equals(request_header(request, "Authorization"), buffer_span(&expected));
    buffer_free(&expected);
    return same;
}

json_t *request_query(const sandbox_request *request)
{
    const char *query = strchr(request->target, '?');
    return form_read(span_of(query != NULL ? query + 1 : NULL));
}

static enum MHD_Result add_header(void *headers, enum MHD_ValueKind kind, const char *name,
                                  const char *value)
{
    (void)kind;
    char *lower = must_have(strdup(name));
    for (char *letter = lower; *letter != '\0'; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    json_object_set_new(headers, lower, json_string(value));
    free(lower);
    return MHD_YES;
}

json_t *request_headers(const sandbox_request *request)
{
    json_t *headers = must_have(json_object());
    MHD_get_connection_values(request->connection, MHD_HEADER_KIND, add_header, headers);
    return headers;
}

void reply_add_header(sandbox_reply *reply, const char *name, const char *value)
{
    buffer_add(&reply->headers, name, strlen(name) + 1);
    buffer_add(&reply->headers, value, strlen(value) + 1);
}

static void end_flight(exchange *call)
{
    call->server->counters.in_flight -= call->reply.counted;
    call->reply.counted = false;
}

static void resume(exchange *call, delivery_mode delivery)
{
    call->reply.delivery = delivery;
    call->stage = STAGE_DUE;
    end_flight(call);
    ev_timer_stop(call->server->loop, &call->delay);
    ev_io_stop(call->server->loop, &call->hangup);
    LIST_REMOVE(call, link);
    listener_resume(call->server->listener, call->connection);
}

static void on_delay_over(struct ev_loop *loop, ev_timer *delay, int events)
{
    (void)loop;
    (void)events;
    exchange *call = delay->data;
    resume(call, call->reply.delivery);
}

/* libmicrohttpd does not watch a suspended connection. A caller that awaits its answer sends
 * nothing more, so anything to read means that it has left. */
static void on_hangup(struct ev_loop *loop, ev_io *hangup, int events)
{
    (void)loop;
    (void)events;
    resume(hangup->data, DELIVER_NOTHING);
}

static bool waits_without_end(const sandbox_reply *reply)
{
    return reply->delivery == DELIVER_NEVER || reply->delivery == DELIVER_ON_RELEASE;
}

static void hold(exchange *call)
{
    struct ev_loop *loop = call->server->loop;
    call->stage = STAGE_HELD;
    LIST_INSERT_HEAD(&call->server->held, call, link);
    MHD_suspend_connection(call->connection);

    int socket =
        MHD_get_connection_info(call->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    ev_io_init(&call->hangup, on_hangup, socket, EV_READ);
    ev_timer_init(&call->delay, on_delay_over, duration_seconds(call->reply.delay), 0);
    call->hangup.data = call;
    call->delay.data = call;
    ev_io_start(loop, &call->hangup);
    if (!waits_without_end(&call->reply)) {
        ev_now_update(loop);
        ev_timer_start(loop, &call->delay);
    }
}

static ssize_t read_first_half(void *body, uint64_t position, char *target, size_t room)
{
    const buffer *whole = body;
    if (position >= whole->length / 2)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    size_t length = whole->length / 2 - position;
    length = length < room ? length : room;
    memcpy(target, whole->bytes + position, length);
    return (ssize_t)length;
}

/* The body stays with the exchange, which outlives the response. */
static enum MHD_Result deliver(exchange *call)
{
    sandbox_reply *reply = &call->reply;
    end_flight(call);
    if (reply->delivery == DELIVER_NOTHING)
        return MHD_NO;
    struct MHD_Response *response =
        must_have(reply->delivery == DELIVER_HALF
                      ? MHD_create_response_from_callback(reply->body.length, 1024, read_first_half,
                                                          &reply->body, NULL)
                      : MHD_create_response_from_buffer(reply->body.length, reply->body.bytes,
                                                        MHD_RESPMEM_PERSISTENT));
    MHD_add_response_header(response, "Content-Type",
                            reply->content_type != NULL ? reply->content_type : "application/json");
    MHD_add_response_header(response, SANDBOX_HEADER, "1");
    for (size_t at = 0; at < reply->headers.length;) {
        const char *name = reply->headers.bytes + at;
        const char *value = name + strlen(name) + 1;
        MHD_add_response_header(response, name, value);
        at += strlen(name) + strlen(value) + 2;
    }
    if (reply->retry_after.ms > 0) {
        buffer seconds = { 0 };
        buffer_add_integer(&seconds, (reply->retry_after.ms + 999) / 1000);
        MHD_add_response_header(response, "Retry-After", seconds.bytes);
        buffer_free(&seconds);
    }
    enum MHD_Result result = MHD_queue_response(call->connection, reply->status, response);
    MHD_destroy_response(response);
    return result;
}

static void handle(exchange *call, const char *method, const char *escaped_path)
{
    sandbox_server *server = call->server;
    char *path = must_have(strdup(escaped_path));
    MHD_http_unescape(path);
    sandbox_request request = { method, path, buffer_text(&call->target), buffer_span(&call->body),
                                call->connection };
    if (call->too_large)
        call->reply.status = MHD_HTTP_CONTENT_TOO_LARGE;
    else if (request_header(&request, LIVE_HEADER).length > 0)
        call->reply.status = MHD_HTTP_FORBIDDEN;
    else if (strcmp(method, "HEAD") == 0)
        call->reply.status = MHD_HTTP_OK;
    else
        server->handler(server->owner, &request, &call->reply);
    free(path);

    server->counters.in_flight += call->reply.counted;
    if (server->counters.in_flight > server->counters.peak_in_flight)
        server->counters.peak_in_flight = server->counters.in_flight;
    call->stage = STAGE_DUE;
    if (call->reply.delay.ms > 0 || waits_without_end(&call->reply))
        hold(call);
}

static void *on_target(void *owner, const char *target, struct MHD_Connection *connection)
{
    exchange *call = must_have(calloc(1, sizeof *call));
    call->server = owner;
    call->connection = connection;
    buffer_add_span(&call->target, span_of(target));
    return call;
}

static enum MHD_Result on_request(void *owner, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *piece,
                                  size_t *piece_length, void **context)
{
    (void)owner, (void)connection, (void)version;
    exchange *call = *context;
    if (call->stage == STAGE_ARRIVING) {
        call->stage = STAGE_RECEIVING;
        return MHD_YES;
    }
    if (*piece_length > 0) {
        call->too_large = call->too_large || call->body.length + *piece_length > MOST_BODY_BYTES;
        if (!call->too_large)
            buffer_add(&call->body, piece, *piece_length);
        *piece_length = 0;
        return MHD_YES;
    }
    if (call->server->stopping)
        return MHD_NO;
    if (call->stage == STAGE_RECEIVING)
        handle(call, method, path);
    return call->stage == STAGE_DUE ? deliver(call) : MHD_YES;
}

static void on_end(void *owner, struct MHD_Connection *connection, void **context,
                   enum MHD_RequestTerminationCode cause)
{
    (void)owner;
    (void)connection;
    (void)cause;
    exchange *call = *context;
    if (call == NULL)
        return;
    INVARIANT(call->stage != STAGE_HELD, "a suspended connection does not end");
    buffer_free(&call->target);
    buffer_free(&call->body);
    buffer_free(&call->reply.headers);
    buffer_free(&call->reply.body);
    free(call);
    *context = NULL;
}

static uint16_t port_of(int socket)
{
    /* An IPv4 address has its port in the same place. */
    struct sockaddr_in6 address = { 0 };
    getsockname(socket, (struct sockaddr *)&address, &(socklen_t){ sizeof address });
    return ntohs(address.sin6_port);
}

sandbox_server *server_start(struct ev_loop *loop, const listener_settings *where,
                             request_handler *handler, void *owner, error *problem)
{
    tls_identity identity;
    if (!tls_identity_load(where, &identity, problem))
        return NULL;
    int socket = socket_listen_tcp(where, problem);
    if (socket < 0) {
        tls_identity_free(&identity);
        return NULL;
    }
    sandbox_server *server = must_have(malloc(sizeof *server));
    *server = (sandbox_server){
        .loop = loop, .handler = handler, .owner = owner, .counters.port = port_of(socket)
    };
    listener_handlers handlers = {
        .on_request = on_request, .on_end = on_end, .owner = server, .on_target = on_target
    };
    server->listener = listener_open(loop, socket, identity, handlers, problem);
    if (server->listener != NULL)
        return server;
    free(server);
    return NULL;
}

server_counters server_describe(const sandbox_server *server)
{
    return server->counters;
}

void server_release(sandbox_server *server)
{
    for (exchange *next = LIST_FIRST(&server->held); next != NULL;) {
        exchange *call = next;
        next = LIST_NEXT(call, link);
        if (call->reply.delivery == DELIVER_ON_RELEASE)
            resume(call, DELIVER_WHOLE);
    }
}

void server_stop(sandbox_server *server)
{
    server->stopping = true;
    while (!LIST_EMPTY(&server->held))
        resume(LIST_FIRST(&server->held), DELIVER_NOTHING);
    listener_close(server->listener);
    free(server);
}
