/* Adapters: what differs between gateways. One turns a leased call into a request, and the reply or
 * a callback into an answer. It does no I/O, keeps no state and never decides on a retry. */
#pragma once

#include "conf/settings.h"
#include "core/job.h"

/* A longer reply or callback is cut off, and says nothing. */
enum { GATEWAY_MOST_BODY_BYTES = 256 * 1024 };

/* All that a request is built from. For one attempt and call, the same goes in every time. */
typedef struct {
    const gateway_settings *gateway;
    const job *job;    /* its lease says which call to make, and job_key with which key */
    const job *charge; /* for a refund or void; else NULL */
} call_order;

typedef struct {
    const char *method;
    buffer path; /* below the gateway's URL, escaped, from its first slash. Kept in the history */
    buffer headers; /* "Name: value" and a NUL, for each. The only place for credentials */
    buffer body;    /* kept in the history */
} outgoing_request;

/* Adds the header that the two texts make together. */
void request_add_header(outgoing_request *request, const char *beginning, const char *ending);

/* A whole HTTP message that has come in: a reply, or a callback. */
typedef struct {
    uint32_t status; /* of a reply */
    span body;
    const char *(*header)(void *source, const char *name); /* in any case; NULL if absent */
    void *source;
} incoming_message;

typedef struct {
    /* Adds to the empty buffers of `request`. */
    void (*build)(const call_order *order, outgoing_request *request);
    /* `said` starts as zero, which is VERDICT_UNKNOWN. */
    trouble (*read_reply)(const gateway_settings *gateway, job_kind kind, call_kind call,
                          const incoming_message *reply, answer *said);
    /* False if the callback is not the gateway's own. One that is genuine but cannot be understood
     * leaves the key empty or the verdict unknown. */
    bool (*read_callback)(const gateway_settings *gateway, const incoming_message *callback,
                          wall_time now, answer *said);
} adapter;

const adapter *adapter_for(gateway_type type);

/* Adds the beginning of what a gateway sent, fit for the history: printable, and without our
 * credentials, should it have repeated them, escaped or not. */
enum { GATEWAY_MOST_KEPT_BYTES = 1024 };
void adapter_keep_body(const gateway_settings *gateway, span body, buffer *out);
