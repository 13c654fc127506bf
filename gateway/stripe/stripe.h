/* The adapter for `type = "stripe"`, which docs/reference/gateways/stripe.md describes.
 *
 * A charge is a PaymentIntent that is first created and then confirmed. Its id is in the ledger
 * before money can move, so doubt is settled by reading it, and it is paid once at most. */
#pragma once

#include "gateway/adapter.h"

extern const adapter stripe_adapter;
