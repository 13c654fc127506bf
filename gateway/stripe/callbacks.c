#include <string.h>

#include "base/crypto.h"
#include "base/scan.h"
#include "gateway/reading.h"
#include "gateway/stripe/parts.h"

/* Takes fields off the front of "t=...,v1=...,v1=..." until one has that beginning, and gives the
 * rest of it. */
static bool next_field(span *fields, const char *beginning, span *value)
{
    while (fields->length > 0) {
        span field = span_take_until(fields, ",");
        *value = span_after(field, strlen(beginning));
        if (span_begins_with(field, beginning))
            return true;
    }
    return false;
}

static bool is_genuine(const char *secret, const incoming_message *event)
{
    span fields = message_header(event, "Stripe-Signature");
    span rest = fields;
    span value;
    if (secret[0] == '\0' || !next_field(&rest, "t=", &value) ||
        !signature_time_is_recent(value, event->at))
        return false;
    buffer text = { 0 };
    buffer_printf(&text, "%.*s.", SPAN_ARGUMENTS(value));
    buffer_add_span(&text, event->body);
    sha256_sum sum = hmac_sha256(span_of(secret), buffer_span(&text));
    buffer_cut(&text, 0);
    buffer_add_hex(&text, sum.bytes, sizeof sum.bytes);
    /* There are two while the secret is being replaced. */
    bool matches = false;
    while (!matches && next_field(&fields, "v1=", &value))
        matches = signatures_equal(value, buffer_span(&text));
    buffer_free(&text);
    return matches;
}

bool stripe_read_callback(const gateway_settings *gateway, const incoming_message *callback,
                          callback_taker *take, void *taker)
{
    if (!is_genuine(STRIPE_SETTINGS(gateway)->callback_secret, callback))
        return false;
    error unreadable;
    json_t *event = json_read(callback->body, &unreadable);
    answer said = { 0 };
    /* A connected account can put what it likes into its own objects' metadata. */
    if (json_at(event, "/data/object") == NULL ||
        (json_at(event, "/account") == NULL && stripe_read_event(event, &said)))
        take(taker, &said, callback->body);
    json_decref(event);
    return true;
}
