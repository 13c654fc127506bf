/* Alipay's notifications. */
#include <stdlib.h>
#include <string.h>

#include "gateway/alipay/parts.h"
#include "gateway/body.h"
#include "gateway/form.h"

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Adds what the signature covers. False if other fields could give the same text, as when a value
 * holds "&trade_status=". */
static bool add_signed_fields(json_t *fields, buffer *out)
{
    const char **names = must_have(calloc(json_object_size(fields) + 1, sizeof *names));
    size_t count = 0;
    for (void *at = json_object_iter(fields); at != NULL; at = json_object_iter_next(fields, at)) {
        const char *name = json_object_iter_key(at);
        if (strcmp(name, "sign") != 0 && strcmp(name, "sign_type") != 0)
            names[count++] = name;
    }
    qsort(names, count, sizeof *names, compare_names);
    bool is_plain = true;
    for (size_t i = 0; i < count; i++) {
        const char *value = json_string_value(json_object_get(fields, names[i]));
        is_plain &= strpbrk(names[i], "&=") == NULL && strchr(value, '&') == NULL;
        buffer_printf(out, "%s%s=%s", i > 0 ? "&" : "", names[i], value);
    }
    free(names);
    return is_plain;
}

/* Alipay signs for other apps with the same key. A message to the app names no seller. */
static bool is_for_us(const alipay_settings *own, json_t *fields)
{
    return span_is(json_text_at(fields, "/app_id"), own->wallet.app_id) &&
           (own->seller_id[0] == '\0' || json_at(fields, "/msg_method") != NULL ||
            span_is(json_text_at(fields, "/seller_id"), own->seller_id));
}

/* Of verdicts, only a payment is taken from a notification. For the rest, a query says more. */
static bool read_news(json_t *fields, bool is_plain, answer *said)
{
    if (!alipay_read_event(fields, said))
        return false;
    if (is_plain && alipay_is_paid(fields) && said->concern == CONCERN_NONE &&
        said->kinds == KIND_BIT(KIND_CHARGE) && json_at(fields, "/msg_method") == NULL) {
        said->verdict = alipay_read_status(NULL, fields, said);
        said->ask_now = said->verdict != VERDICT_SUCCEEDED;
    }
    return true;
}

static void decode_values(json_t *fields, buffer *storage)
{
    for (void *at = json_object_iter(fields); at != NULL; at = json_object_iter_next(fields, at)) {
        json_t *value = json_object_iter_value(at);
        span text = body_decode(json_span(value), ALIPAY_ENCODING, storage);
        if (text.bytes == storage->bytes)
            json_string_setn(value, text.bytes, text.length);
    }
}

/* The signature is of the bytes as they came, which may be GBK. */
bool alipay_read_callback(const gateway_settings *gateway, const incoming_message *callback,
                          callback_taker *take, void *taker)
{
    const alipay_settings *own = ALIPAY_SETTINGS(gateway);
    json_t *fields = form_read_bytes(callback->body);
    buffer text = { 0 };
    bool is_plain = add_signed_fields(fields, &text);
    bool genuine = fields != NULL &&
                   wallet_verify(&own->wallet, buffer_span(&text), json_text_at(fields, "/sign"));
    buffer decoded = { 0 };
    decode_values(fields, &decoded);
    answer said;
    if (genuine && is_for_us(own, fields) && read_news(fields, is_plain, &said))
        take(taker, &said, body_decode(buffer_span(&text), ALIPAY_ENCODING, &decoded));
    buffer_free(&decoded);
    buffer_free(&text);
    json_decref(fields);
    return genuine;
}
