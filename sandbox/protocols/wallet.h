/* What the protocols of Alipay and WeChat Pay share: signed requests and answers, errors with a
 * code, and orders that can be paid until they are closed. They share none of it with the adapters.
 */
#pragma once

#include "sandbox/protocol.h"

/* A request, on its way to being answered. */
typedef struct {
    mock_gateway *gateway;
    const sandbox_request *request;
    json_t *body; /* NULL unless it is JSON */
    mock_request asked;
    injected_fault met;
    sandbox_reply *reply;
} visit;

typedef struct {
    unsigned status;
    const char *code;
} wallet_error;

typedef struct {
    const char *method;
    const char *path; /* for fnmatch */
    mock_request_kind asks;
    booking_kind kind;
    bool (*read)(visit *call, error *problem); /* fills in the instruction */
    void (*answer)(visit *call);
    wallet_error not_found;
} wallet_route;

typedef struct {
    const wallet_route *routes; /* ends with { 0 } */
    /* False, having refused it, unless the merchant has signed the request just now. */
    bool (*admit)(visit *call);
    /* Given each answer to a request that was admitted. */
    void (*sign)(visit *call);
    wallet_error invalid;
    wallet_error broken;
} wallet_manner;

/* Checks for the flags that both need. */
bool wallet_open(mock_gateway *gateway, error *problem);
void wallet_serve(const wallet_manner *manner, visit call);

/* Always false. */
bool visit_refuse(visit *call, wallet_error reported, const char *message);

/* What follows `name=` in a list with commas, unquoted. */
span parameter_in(span list, const char *name);
bool visit_is_signed(const visit *call, span text, span signature);
/* Whether a count of such ticks since 1970 is within five minutes of now. */
bool timestamp_is_fresh(span ticks, int64_t ms_each);

/* The values of the three headers that sign an answer or a notification. */
typedef struct {
    char timestamp[24];
    char nonce[33];
    char signature[700];
} wallet_seal;

wallet_seal wallet_seal_of(const mock_gateway *gateway, span body, int64_t ms_each);

/* A string in the body that is not empty, and is within the limit. */
bool visit_needs(const visit *call, const char *pointer, size_t most_bytes, error *problem);
/* Takes the number of an order or a refund: letters, digits and `punctuation`. */
bool visit_take_key(visit *call, span number, size_t least, size_t most, const char *punctuation,
                    error *problem);

/* Enters a send in CNY. A refusal on the spot leaves a charge payable. */
entry_result visit_send(visit *call, booking **entry);
/* The booking that a query or a step names. NULL, having refused it, if there is none. */
booking *visit_find(visit *call, wallet_error not_found);

/* "2026-03-01T18:00:00+08:00", or "2026-03-01 18:00:00". */
time_text china_time(wall_time time, bool with_offset);
