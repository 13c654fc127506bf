/* One HTTP exchange, as the parts of the sandbox see it. */
#pragma once

#include <jansson.h>

#include "base/clock.h"

typedef struct {
    const char *method;
    const char *path;   /* decoded */
    const char *target; /* the path and the query, as they came */
    span body;
    struct MHD_Connection *connection;
} sandbox_request;

/* In any case of letters. Empty if it is absent. */
span request_header(const sandbox_request *request, const char *name);
/* Whether it has "Authorization: Bearer TOKEN". Any request will do for a NULL token. */
bool request_has_bearer(const sandbox_request *request, const char *token);
/* The request's query, which the caller owns; NULL if it is malformed. */
json_t *request_query(const sandbox_request *request);
/* An object that the caller owns, with names in lower case. */
json_t *request_headers(const sandbox_request *request);

typedef enum {
    DELIVER_WHOLE,
    DELIVER_HALF,    /* the connection closes in the middle of the body */
    DELIVER_NOTHING, /* the connection closes */
    DELIVER_NEVER,   /* silence, until the caller leaves */
    DELIVER_ON_RELEASE,
} delivery_mode;

/* Starts as zero. */
typedef struct {
    unsigned status;
    const char *content_type; /* NULL for JSON */
    buffer headers;           /* a name, a NUL, a value and a NUL, for each */
    buffer body;
    duration retry_after;
    delivery_mode delivery;
    duration delay;
    bool counted; /* among the requests in flight */
} sandbox_reply;

void reply_add_header(sandbox_reply *reply, const char *name, const char *value);
