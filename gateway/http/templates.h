/* Filling in the templates of `type = "http"`. Each value is escaped for where it lands. */
#pragma once

#include "gateway/adapter.h"
#include "gateway/http/settings.h"

/* Where the values come from. */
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
