/* Stripe's objects, errors and events, as the sandbox words them. */
#pragma once

#include "sandbox/protocol.h"
#include "sandbox/replays.h"

/* The mock gateway's `own`. */
typedef struct {
    answer_memory answers;
    name_index metadata_by_id; /* as JSON text */
} stripe_account;

/* Gives the order a new id, under which the form's metadata[...] fields are kept. */
void stripe_name_object(stripe_account *account, json_t *form, instruction *order);

/* An intent for a charge, and else a refund. `name` is as for json_open. */
void stripe_put_object(const stripe_account *account, const char *name, const booking *entry,
                       buffer *out);

typedef struct {
    unsigned status;
    const char *type; /* NULL for invalid_request_error */
    const char *code; /* may be NULL */
    const char *message;
    const booking *intent; /* may be NULL */
} stripe_error;

/* Replaces whatever the reply holds. */
void stripe_refuse(const stripe_account *account, stripe_error reported, sandbox_reply *reply);

void stripe_write_event(mock_gateway *gateway, const booking *entry, outgoing_request *post);
