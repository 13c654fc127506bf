#include "tests/support/network.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <curl/curl.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 60 };

static size_t take_body(char *bytes, size_t size, size_t count, void *body)
{
    buffer_add(body, bytes, size * count);
    return size * count;
}

static struct curl_slist *header_list(http_request request)
{
    struct curl_slist *list = curl_slist_append(NULL, "Expect:");
    bool typed = request.body == NULL;
    for (size_t i = 0; request.headers != NULL && request.headers[i] != NULL; i++) {
        list = curl_slist_append(list, request.headers[i]);
        typed = typed || strncasecmp(request.headers[i], "Content-Type:", 13) == 0;
    }
    if (!typed)
        list = curl_slist_append(list, "Content-Type: application/json");
    if (request.token != NULL)
        list = curl_slist_append(list, formatted("Authorization: Bearer %s", request.token));
    return list;
}

static size_t take_header(char *bytes, size_t size, size_t count, void *headers)
{
    char *name = must_have(strndup(bytes, size * count));
    name[strcspn(name, "\r\n")] = '\0';
    char *colon = strchr(name, ':');
    if (colon != NULL) {
        *colon = '\0';
        for (char *letter = name; letter < colon; letter++)
            *letter = (char)tolower((unsigned char)*letter);
        json_object_set_new(headers, name, json_string(colon + 1 + strspn(colon + 1, " ")));
    }
    free(name);
    return size * count;
}

static void describe_request(CURL *call, http_request request)
{
    curl_easy_setopt(call, CURLOPT_URL, request.url);
    curl_easy_setopt(call, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(call, CURLOPT_UNIX_SOCKET_PATH, request.socket);
    curl_easy_setopt(call, CURLOPT_CUSTOMREQUEST, request.method);
    curl_easy_setopt(call, CURLOPT_NOBODY, (long)span_is(span_of(request.method), "HEAD"));
    curl_easy_setopt(call, CURLOPT_PROXY, "");
    curl_easy_setopt(call, CURLOPT_CAINFO, "ca.pem");
    curl_easy_setopt(call, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(call, CURLOPT_TIMEOUT, (long)PATIENCE_SECONDS);
    if (request.body != NULL) {
        size_t length = request.body_length > 0 ? request.body_length : strlen(request.body);
        curl_easy_setopt(call, CURLOPT_POSTFIELDSIZE, (long)length);
        curl_easy_setopt(call, CURLOPT_POSTFIELDS, request.body);
    }
}

http_reply http_call(http_request request)
{
    http_reply reply = { .headers = parsed("{}") };
    buffer body = { 0 };
    struct curl_slist *headers = header_list(request);
    CURL *call = must_have(curl_easy_init());
    describe_request(call, request);
    curl_easy_setopt(call, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(call, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(call, CURLOPT_WRITEDATA, &body);
    curl_easy_setopt(call, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(call, CURLOPT_HEADERDATA, reply.headers);

    CURLcode outcome = curl_easy_perform(call);
    long status = 0;
    curl_easy_getinfo(call, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_cleanup(call);
    curl_slist_free_all(headers);

    reply.status = (int)status;
    if (status == 0)
        buffer_add_text(&body, curl_easy_strerror(outcome));
    reply.body = keep_text(&body);
    reply.json = parsed(reply.body);
    return reply;
}

json_t *check_status(http_reply reply, int status, const char *file, int line)
{
    if (reply.status != status)
        give_up("%s:%d: HTTP %d, not %d:\n%.4000s", file, line, reply.status, status, reply.body);
    return reply.json;
}

const char *escaped(const char *text)
{
    return keep(must_have(curl_easy_escape(NULL, text, 0)), curl_free);
}

typedef enum { BOUND, CONNECTED } socket_end;

static int loopback_socket(int port, socket_end end)
{
    struct sockaddr_in address = { .sin_family = AF_INET,
                                   .sin_port = htons((uint16_t)port),
                                   .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    const struct sockaddr *place = (const struct sockaddr *)&address;
    struct timeval patience = { .tv_sec = PATIENCE_SECONDS };
    int made = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (made < 0 || setsockopt(made, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) != 0 ||
        setsockopt(made, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) != 0 ||
        (end == BOUND ? bind(made, place, sizeof address) : connect(made, place, sizeof address)) !=
            0)
        give_up("cannot use port %d: %s", port, strerror(errno));
    return made;
}

static void close_and_free(void *descriptor)
{
    close(*(int *)descriptor);
    free(descriptor);
}

int free_port(void)
{
    int holder = loopback_socket(0, BOUND);
    *(int *)keep(must_have(malloc(sizeof holder)), close_and_free) = holder;
    struct sockaddr_in address = { 0 };
    socklen_t length = sizeof address;
    assert_return_code(getsockname(holder, (struct sockaddr *)&address, &length), errno);
    return ntohs(address.sin_port);
}

int connect_to(int port)
{
    return loopback_socket(port, CONNECTED);
}

int listen_on(int port)
{
    int listener = loopback_socket(port, BOUND);
    assert_return_code(listen(listener, SOMAXCONN), errno);
    return listener;
}

bool is_whole_message(const char *text)
{
    const char *head_end = strstr(text, "\r\n\r\n");
    const char *length = strcasestr(text, "\r\nContent-Length:");
    return head_end != NULL &&
           (length == NULL || strlen(head_end + 4) >= strtoul(strchr(length, ':') + 1, NULL, 10));
}

const char *read_message(int connection)
{
    enum { STEP_BYTES = 4096 };
    buffer message = { 0 };
    while (!is_whole_message(buffer_text(&message))) {
        ssize_t got = read(connection, buffer_reserve(&message, STEP_BYTES), STEP_BYTES);
        if (got <= 0)
            give_up("no whole message came");
        buffer_cut(&message, message.length + (size_t)got);
    }
    return keep_text(&message);
}

void write_text(int connection, const char *text)
{
    assert_int_equal(write(connection, text, strlen(text)), strlen(text));
}

void write_answer(int connection, const char *status, const char *body)
{
    write_text(connection, formatted("HTTP/1.1 %s\r\nContent-Length: %zu\r\n\r\n%s", status,
                                     strlen(body), requoted(body)));
}

static void make_certificate(const char *arguments)
{
    const char *line = formatted("openssl req -x509 -days 2 -nodes -newkey ec "
                                 "-pkeyopt ec_paramgen_curve:prime256v1 %s",
                                 arguments);
    assert_exit(process_start((launch){ .words = split_words(line) }), 0);
}

void make_certificates(void)
{
    make_certificate("-subj /CN=authority -keyout ca-key.pem -out ca.pem");
    make_certificate("-subj /CN=server -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca-key.pem "
                     "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE");
}
