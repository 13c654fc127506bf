/* HTTP calls, ports and certificates, all on loopback. */
#pragma once

#include "tests/support/process.h"

typedef struct {
    const char *method;         /* NULL for GET, or for POST if there is a body */
    const char *url;            /* sent as it is */
    const char *socket;         /* the path of a Unix socket; NULL for TCP */
    const char *token;          /* sent as a bearer token; may be NULL */
    const char *const *headers; /* WORDS("Name: value"); may be NULL */
    const char *body;   /* sent as it is, as JSON unless a header says otherwise; may be NULL */
    size_t body_length; /* only for a body that holds a NUL */
} http_request;

typedef struct {
    int status;       /* 0 if no answer came */
    const char *body; /* or why no answer came */
    json_t *json;     /* NULL unless the body is JSON */
    json_t *headers;  /* an object, with names in lower case */
} http_reply;

/* HTTP(.url = url, .token = "secret", .body = "{}"). Trusts only make_certificates' authority. */
#define HTTP(...) http_call((http_request){ __VA_ARGS__ })
http_reply http_call(http_request request);

/* Shows the body if the status is another. Returns the body's JSON. */
#define assert_status(reply, status) check_status((reply), (status), __FILE__, __LINE__)
json_t *check_status(http_reply reply, int status, const char *file, int line);

/* Percent-escaped, for a path segment or a query value. */
const char *escaped(const char *text);

/* A port on 127.0.0.1 that refuses connections until a server takes it, with SO_REUSEADDR. It is
 * held until the test ends, so no other test is given it. */
int free_port(void);

/* Plain sockets on 127.0.0.1, which the caller closes. Reads and accepts time out after a minute.
 */
int connect_to(int port);
int listen_on(int port);
/* For a test that speaks HTTP itself. A message with a body must have a Content-Length. */
bool is_whole_message(const char *text);
const char *read_message(int connection);
void write_text(int connection, const char *text);
/* write_answer(connection, "200 OK", "{'id': 'tx_1'}") */
void write_answer(int connection, const char *status, const char *body);

/* Writes a private authority, ca.pem, and its cert.pem and key.pem for 127.0.0.1. */
void make_certificates(void);
