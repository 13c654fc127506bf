/* Dialects: how one kind of gateway is spoken to, and how it words its answers. A dialect keeps no
 * state, and knows nothing of when the sandbox misbehaves. */
#pragma once

#include "cli/sandbox/books.h"
#include "cli/sandbox/faults.h"

typedef enum { ASKS_NOTHING, ASKS_SEND, ASKS_QUERY } petition_kind;

/* What a request asks of the gateway. */
typedef struct {
    petition_kind asks;
    instruction instruction; /* of a query, only the kind and the key */
    script sends;
    script queries;
    script refunds;
} petition;

typedef enum {
    REFUSAL_NO_ROUTE,
    REFUSAL_UNAUTHORISED,
    REFUSAL_INVALID,
    REFUSAL_NO_QUERIES,
    REFUSAL_NOT_FOUND,
    REFUSAL_KEY_REUSED,
    REFUSAL_NO_SUCH_CHARGE,
    REFUSAL_EXCEEDS_CHARGE,
    REFUSALS
} refusal;

typedef struct {
    bool (*is_authorised)(const sandbox_request *request, const char *api_key);
    /* `asked` starts as zero. False if the request is malformed; `asks` is set even so. */
    bool (*read)(const sandbox_request *request, petition *asked, fault *problem);
    void (*answer)(const booking *entry, petition_kind asks, sandbox_reply *reply);
    /* `detail` may be NULL. */
    void (*refuse)(refusal why, const char *detail, sandbox_reply *reply);
    void (*write_callback)(const booking *entry, buffer *body);
} dialect;

/* The default protocol of the gateway type "http". */
extern const dialect http_dialect;
