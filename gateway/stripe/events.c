#include <string.h>

#include "core/crypto.h"
#include "core/scan.h"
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

/* An event shows its object as it was then, and events come in any order. So only what is final
 * is taken at its word; after the rest the object is read afresh. */
static void read_event(json_t *object, job_kind kind, answer *said)
{
    stripe_read_object(object, kind, said);
    said->kinds = KIND_BIT(kind);
    said->even_if_paid = kind == KIND_REFUND;
    if (said->verdict == VERDICT_SUCCEEDED || said->verdict == VERDICT_DECLINED)
        return;
    said->verdict = VERDICT_UNKNOWN;
    said->ask_now = true;
}

static bool read_callback(const gateway_settings *gateway, const incoming_message *callback,
                          callback_taker *take, void *taker)
{
    if (!is_genuine(gateway->as.stripe.callback_secret, callback))
        return false;
    fault unreadable;
    json_t *event = json_read(callback->body, &unreadable);
    json_t *object = json_at(event, "/data/object");
    span type = json_text_at(object, "/object");
    bool is_intent = span_is(type, "payment_intent");
    /* A connected account can put what it likes into its own objects' metadata. */
    bool is_ours = (is_intent || span_is(type, "refund")) && json_at(event, "/account") == NULL &&
                   json_at(object, "/metadata/" STRIPE_KEY_NAME) != NULL &&
                   !span_is(json_text_at(event, "/type"), "payment_intent.created");
    answer said = { 0 };
    if (is_ours)
        read_event(object, is_intent ? KIND_CHARGE : KIND_REFUND, &said);
    if (is_ours || object == NULL)
        take(taker, &said, callback->body);
    json_decref(event);
    return true;
}

const adapter stripe_adapter = {
    .build = stripe_build,
    .read_reply = stripe_read_reply,
    .read_callback = read_callback,
    .acknowledgement = { 200, "application/json", "{\"received\":true}" },
    .probe = stripe_probe,
};
