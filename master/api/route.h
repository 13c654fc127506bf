/* From a request's line and headers to a call: which operation it is, and whether it is allowed. */
#pragma once

#include <microhttpd.h>

#include "ops/ops.h"

typedef enum { LISTENER_LOCAL, LISTENER_API, LISTENER_CALLBACKS, LISTENER_KINDS } listener_kind;

typedef struct {
    listener_kind via;
    const api_settings *api;
    struct MHD_Connection *connection;
    const char *method;
    span path; /* with its percent escapes */
} request_head;

/* NULL if the request on that MHD_Connection has no such header. */
static inline const char *request_header(void *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

typedef struct {
    user_role role;
    const user_settings *user; /* NULL on the socket, and for the section api's own tokens */
    const char *refusal;       /* why one whom the proxy named has no role; else NULL */
} sender_identity;

/* Sets the call's operation, subject, parameters, role and any user, or else refuses the call and
 * returns false. For a 405 it adds the methods that the path does have to `allowed`. */
bool route_request(const request_head *head, const sender_identity *sender, op_call *call,
                   buffer *allowed);

/* For a call that route_request accepted: renews its role and user, or else refuses it. */
void route_authorize_again(const request_head *head, const sender_identity *sender, op_call *call);

/* GET /v1/openapi.json, which is built into the program. It has no `run`: op_prepare replies. */
extern const operation op_description;
