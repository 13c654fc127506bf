/* The adapter for `type = "http"`. docs/reference/gateways/http.md describes its protocol. */
#pragma once

#include "gateway/amounts.h"
#include "gateway/descriptor.h"
#include "gateway/http/settings.h"
#include "gateway/reading.h"

extern const adapter http_adapter;

const http_operation *http_operation_of(const call_summary *about);
failure_class http_read_reply(const call_summary *about, const incoming_message *reply,
                              answer *said);
bool http_read_callback(const gateway_settings *gateway, const incoming_message *callback,
                        callback_taker *take, void *taker);

/* Where a template's values come from. */
typedef struct {
    const call_summary *about;
    call_order *order; /* NULL at the signing */

    /* At the signing. */
    const outgoing_request *request;
    wall_time now;
    span nonce;
    span signature;
} filling;

/* Adds the pieces to `out`. Lines are headers if `are_headers`, and else a form's fields. False,
 * with ERROR_INVALID, if a value is missing or cannot stand where it is wanted. */
bool template_fill(http_run pieces, const filling *from, bool are_headers, buffer *out,
                   error *problem);
