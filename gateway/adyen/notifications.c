/* Adyen signs eight fields of each item and no time. So nothing else in an item is believed, and an
 * item must do no harm however often and however late it comes. */
#include "core/crypto.h"
#include "core/scan.h"
#include "gateway/adyen/parts.h"
#include "gateway/reading.h"

static const char *const signed_fields[] = {
    "/pspReference", "/originalReference", "/merchantAccountCode", "/merchantReference",
    "/amount/value", "/amount/currency",   "/eventCode",           "/success",
};

typedef struct {
    const char *event;
    const char *success;
    kind_set kinds;
    verdict verdict;
    const char *code;
    bool undoes; /* it can follow a success */
} event_meaning;

#define CHARGES KIND_BIT(KIND_CHARGE)
#define REFUNDS KIND_BIT(KIND_REFUND)
#define VOIDS KIND_BIT(KIND_VOID)

static const event_meaning meanings[] = {
    { "AUTHORISATION", "true", CHARGES, VERDICT_SUCCEEDED, "", false },
    { "AUTHORISATION", "false", CHARGES, VERDICT_DECLINED, "Refused", false },
    { "REFUND", "true", REFUNDS, VERDICT_SUCCEEDED, "", false },
    { "REFUND", "false", REFUNDS, VERDICT_DECLINED, "Refused", false },
    { "CANCEL_OR_REFUND", "true", VOIDS, VERDICT_SUCCEEDED, "", false },
    { "CANCEL_OR_REFUND", "false", VOIDS, VERDICT_DECLINED, "Refused", false },
    { "REFUND_FAILED", "true", REFUNDS | VOIDS, VERDICT_DECLINED, "REFUND_FAILED", true },
    { "REFUNDED_REVERSED", "true", REFUNDS | VOIDS, VERDICT_DECLINED, "REFUNDED_REVERSED", true },
    { "CAPTURE_FAILED", "true", CHARGES, VERDICT_REVERSED, "", true },
    /* Somebody else's doing, since bursar undoes a charge only by a refund or a reversal. */
    { "CANCELLATION", "true", CHARGES, VERDICT_REVERSED, "", true },
    { "TECHNICAL_CANCEL", "true", CHARGES, VERDICT_REVERSED, "", true },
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
 * would fit other values; no field about a job of ours has one. */
static bool is_ours(const adyen_settings *own, json_t *item)
{
    for (size_t i = 0; i < COUNT_OF(signed_fields); i++)
        if (span_has(json_text_at(item, signed_fields[i]), ':'))
            return false;
    return span_is(json_text_at(item, "/merchantAccountCode"), own->merchant_account);
}

static const event_meaning *meaning_of(json_t *item)
{
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (span_is(json_text_at(item, "/eventCode"), meanings[i].event) &&
            span_is(json_text_at(item, "/success"), meanings[i].success))
            return &meanings[i];
    return NULL;
}

static answer read_item(json_t *item, const event_meaning *meaning)
{
    answer said = {
        .verdict = meaning->verdict,
        .kinds = meaning->kinds,
        .even_if_paid = meaning->undoes,
        /* It may be of a request that was turned away, while a later one is on its way. */
        .if_accepted = meaning->kinds == CHARGES && meaning->verdict == VERDICT_DECLINED,
    };
    TEXT_COPY(said.code.text, span_of(meaning->code));
    /* What undoes a charge has its own id, and names the charge as its original. Its reference may
     * be the charge's, which finds a job that has yet to hear of its payment. */
    said.key_is_a_hint = meaning->verdict == VERDICT_REVERSED &&
                         READ_NAME(json_at(item, "/merchantReference"), said.key.text);
    bool is_whole = meaning->verdict == VERDICT_REVERSED
                        ? READ_NAME(json_at(item, "/originalReference"), said.id.text)
                        : READ_NAME(json_at(item, "/pspReference"), said.id.text) &&
                              READ_NAME(json_at(item, "/merchantReference"), said.key.text) &&
                              adyen_read_amount(item, &said) && said.has_amount;
    return is_whole && said.id.text[0] != '\0' ? said : (answer){ 0 };
}

static void give_item(json_t *item, const event_meaning *meaning, callback_taker *take, void *taker)
{
    answer said = read_item(item, meaning);
    buffer text = { 0 };
    json_add_compact(&text, item);
    take(taker, &said, buffer_span(&text));
    buffer_free(&text);
}

bool adyen_read_callback(const gateway_settings *gateway, const incoming_message *callback,
                         callback_taker *take, void *taker)
{
    const adyen_settings *own = &gateway->as.adyen;
    fault unreadable;
    json_t *body = json_read(callback->body, &unreadable);
    json_t *items = json_at(body, "/notificationItems");
    size_t count = json_array_size(items);
    bool genuine = own->callback_key_length > 0 && count > 0;
    for (size_t i = 0; genuine && i < count; i++)
        genuine = is_genuine(own, item_at(items, i));
    for (size_t i = 0; genuine && i < count; i++) {
        const event_meaning *meaning = meaning_of(item_at(items, i));
        if (meaning != NULL && is_ours(own, item_at(items, i)))
            give_item(item_at(items, i), meaning, take, taker);
    }
    json_decref(body);
    return genuine;
}
