/* From a request's line and headers to a call: which operation it is, and whether it is allowed. */
#pragma once

#include <microhttpd.h>

#include "ops/ops.h"

typedef enum { LISTENER_LOCAL, LISTENER_API, LISTENER_CALLBACKS, LISTENER_KINDS } listener_kind;

typedef struct {
    listener_kind via;
    const api_settings *tokens;
    struct MHD_Connection *connection;
    const char *method;
    span path; /* with its percent escapes */
} request_head;

/* Whether the caller has the Unix socket or one of the tokens. */
typedef enum { RIGHT_NONE, RIGHT_READ, RIGHT_ALL } right;
right route_right_of(const request_head *head);

/* Sets the call's operation, subject and parameters, or else refuses the call and returns false.
 * For a 405 it adds the methods that the path does have to `allowed`. */
bool route_request(const request_head *head, right held, op_call *call, buffer *allowed);

/* GET /v1/openapi.json, which is built into the program. It has no `run`: op_prepare replies. */
extern const operation op_description;
