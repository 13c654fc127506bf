/* The adapter for `type = "adyen"`, which docs/reference/gateways/adyen.md describes.
 *
 * Adyen cannot be asked about a payment. Doubt is settled by replaying the key and by callbacks,
 * and only a callback tells how a refund or a void has ended. */
#pragma once

#include "gateway/adapter.h"

extern const adapter adyen_adapter;
