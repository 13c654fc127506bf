/* What the parts of the Adyen adapter share. */
#pragma once

#include "gateway/adyen/adyen.h"

/* calls.c. False if the message has an amount that cannot be read. */
bool adyen_read_amount(json_t *message, answer *said);

/* notifications.c */
bool adyen_read_callback(const gateway_settings *gateway, const incoming_message *callback,
                         callback_taker *take, void *taker);
/* What a signed item of a webhook says. All zero if it names no payment. */
answer adyen_read_item(json_t *item);
