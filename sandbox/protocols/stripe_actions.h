/* What the sandbox does for each route of Stripe's, once the request has got through. */
#pragma once

#include "sandbox/protocols/stripe_objects.h"

typedef struct {
    mock_gateway *gateway;
    json_t *form;     /* the body's fields, or the query's */
    booking *subject; /* what the path or the field payment_intent names; may be NULL */
    mock_request asked;
    injected_fault met;
    sandbox_reply *reply;
} stripe_errand;

void stripe_create(stripe_errand *task);
void stripe_confirm(stripe_errand *task);
void stripe_cancel(stripe_errand *task);
void stripe_refund(stripe_errand *task);
void stripe_retrieve(stripe_errand *task);
/* The subject's refunds; with no subject, nothing. */
void stripe_list(stripe_errand *task);
