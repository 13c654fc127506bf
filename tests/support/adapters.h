/* An adapter on its own: configured from text, with no process and no network. */
#pragma once

#include "gateway/adapter.h"
#include "tests/support/test_job.h"

/* Load a gateway with these lines, and with a loopback url unless they have one. The second returns
 * the fault's text, and fails the test if there is none. */
const gateway_settings *gateway_with(const char *lines);
const char *gateway_refusal(const char *lines);

/* Why the gateway would refuse this job at submit; "" if it would not. The job is JSON with ' for
 * ". A refund's charge is the charge `charge`, which is NULL for any other kind. */
const char *refusal_at_submit(const gateway_settings *gateway, const char *request,
                              const char *charge);

typedef struct {
    call_summary about;
    outgoing_request request; /* signed, at 1700000000 seconds */
    const char *text;         /* "METHOD PATH", each header and the body, with \n between */
} built_call;

/* The call that a job would make in its first attempt; and the one that a fixture is leased for. */
built_call call_for(const gateway_settings *gateway, call_kind call, const char *request,
                    const char *charge);
built_call leased_call(const gateway_settings *gateway, const test_job *on);

/* A message that came at 1700000000 seconds. `headers` is WORDS("Name: value"), or NULL. */
incoming_message message_with(uint32_t status, const char *body, const char *const *headers);

typedef struct {
    answer said;
    failure_class cause;
} read_answer;

read_answer answer_to(const call_summary *about, incoming_message reply);

typedef struct {
    bool is_genuine;
    size_t count;
    answer items[8];
} read_items;

read_items items_of(const gateway_settings *gateway, incoming_message callback);

/* What the history would keep of a body. */
const char *kept_of(const gateway_settings *gateway, const char *body);
