#include <string.h>

#include "base/crypto.h"
#include "gateway/adyen/parts.h"

enum { LEAST_KEY_BYTES = 16 };

static bool read_merchant(const section *part, adyen_settings *own, error *problem)
{
    const char *name = own->merchant_account;
    if (!setting_require(part, "merchant_account", problem) ||
        !SETTING_TEXT(part, "merchant_account", own->merchant_account, problem))
        return false;
    return (name[0] != '\0' && text_is_printable(span_of(name)) && strchr(name, ':') == NULL) ||
           REFUSE(part, "merchant_account", problem, "it must be a name with no colon in it");
}

static bool read_callback_key(const section *part, gateway_settings *gateway, error *problem)
{
    char digits[SETTINGS_SECRET_BYTES] = "";
    if (!gateway_read_secret(part, "callback_secret", gateway, digits, problem))
        return false;
    if (digits[0] == '\0')
        return true;
    buffer key = { 0 };
    bool good = hex_read(span_of(digits), &key) && key.length >= LEAST_KEY_BYTES;
    if (good) {
        memcpy(ADYEN_SETTINGS(gateway)->callback_key, key.bytes, key.length);
        ADYEN_SETTINGS(gateway)->callback_key_length = (uint32_t)key.length;
    }
    buffer_free(&key);
    return good || REFUSE(part, "callback_secret", problem,
                          "it must be the webhook's HMAC key: %d or more hexadecimal digits",
                          2 * LEAST_KEY_BYTES);
}

static bool read_adyen(const section *part, gateway_settings *gateway, buffer *merchant,
                       error *problem)
{
    bool good = setting_require_secret(part, "api_key", problem) &&
                gateway_read_secret(part, "api_key", gateway, gateway->api_key, problem) &&
                read_merchant(part, ADYEN_SETTINGS(gateway), problem) &&
                read_callback_key(part, gateway, problem);
    buffer_add_text(merchant, ADYEN_SETTINGS(gateway)->merchant_account);
    return good;
}

static const char *const names[] = {
    SECRET_NAMES("api_key"),
    "merchant_account",
    SECRET_NAMES("callback_secret"),
    NULL,
};

/* No default URL: each live account has its own. */
const gateway_profile adyen_profile = {
    .name = "adyen",
    .settings = names,
    .rate = 20,
    .policy = {
        .pinned = {
            /* No colon, which is what parts the signed fields of a callback. */
            .key_form = { .least_bytes = 1, .most_bytes = 64, .punctuation = "-_." },
            .capabilities.idempotency_window = { 7 * INT64_C(86400000) },
        },
        .timeout = { 60000 },
        .keeps_declines = true,
        .voids = true,
    },
    .needs_callbacks = true,
    .read = read_adyen,
};
