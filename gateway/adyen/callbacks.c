/* Adyen signs eight fields of each item and no time. So nothing else in an item is believed, and an
 * item must do no harm however often and however late it comes. */
#include <string.h>

#include "base/crypto.h"
#include "base/scan.h"
#include "gateway/adyen/parts.h"
#include "gateway/reading.h"

static const char *const signed_fields[] = {
    "/pspReference", "/originalReference", "/merchantAccountCode", "/merchantReference",
    "/amount/value", "/amount/currency",   "/eventCode",           "/success",
};

static json_t *item_at(json_t *items, size_t index)
{
    return json_at(json_array_get(items, index), "/NotificationRequestItem");
}

/* False if a field is of a type that has no text. */
static bool add_signed_text(json_t *item, buffer *text)
{
    for (size_t i = 0; i < COUNT_OF(signed_fields); i++) {
        json_t *value = json_at(item, signed_fields[i]);
        buffer_add_text(text, i > 0 ? ":" : "");
        if (json_is_integer(value))
            buffer_add_integer(text, json_integer_value(value));
        else if (value == NULL || json_is_string(value))
            buffer_add_span(text, json_span(value));
        else
            return false;
    }
    return true;
}

static bool is_genuine(const adyen_settings *own, json_t *item)
{
    buffer text = { 0 };
    bool is_readable = add_signed_text(item, &text);
    sha256_sum sum =
        hmac_sha256((span){ own->callback_key, own->callback_key_length }, buffer_span(&text));
    buffer_cut(&text, 0);
    base64_add(&text, sum_span(&sum));
    bool matches =
        signatures_equal(json_text_at(item, "/additionalData/hmacSignature"), buffer_span(&text));
    buffer_free(&text);
    return is_readable && matches;
}

/* The fields are joined with colons and not escaped. With a colon inside one, the same signature
 * would fit other values, unless that one is always the same: the reference, which a person types.
 */
static bool is_ours(const adyen_settings *own, json_t *item)
{
    for (size_t i = 0; i < COUNT_OF(signed_fields); i++)
        if (strcmp(signed_fields[i], "/merchantReference") != 0 &&
            span_has(json_text_at(item, signed_fields[i]), ':'))
            return false;
    return span_is(json_text_at(item, "/merchantAccountCode"), own->merchant_account);
}

static void give_item(json_t *item, callback_taker *take, void *taker)
{
    answer said = adyen_read_item(item);
    /* No key of ours has a colon. */
    said.may_be_anothers |= strchr(said.key.text, ':') != NULL;
    buffer text = { 0 };
    json_add_compact(&text, item);
    take(taker, &said, buffer_span(&text));
    buffer_free(&text);
}

bool adyen_read_callback(const gateway_settings *gateway, const incoming_message *callback,
                         callback_taker *take, void *taker)
{
    const adyen_settings *own = ADYEN_SETTINGS(gateway);
    error unreadable;
    json_t *body = json_read(callback->body, &unreadable);
    json_t *items = json_at(body, "/notificationItems");
    size_t count = json_array_size(items);
    bool genuine = own->callback_key_length > 0 && count > 0;
    for (size_t i = 0; genuine && i < count; i++)
        genuine = is_genuine(own, item_at(items, i));
    for (size_t i = 0; genuine && i < count; i++)
        if (is_ours(own, item_at(items, i)))
            give_item(item_at(items, i), take, taker);
    json_decref(body);
    return genuine;
}
