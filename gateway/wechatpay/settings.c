#include <string.h>

#include "conf/address.h"
#include "gateway/wechatpay/parts.h"

enum { REVERSAL_WAIT_MS = 15000, REFUND_WAIT_MS = 60000, API_V3_KEY_BYTES = 32 };

static bool read_api_v3_key(const section *part, gateway_settings *gateway, error *problem)
{
    char *key = WECHATPAY_SETTINGS(gateway)->api_v3_key;
    return setting_require_secret(part, "api_v3_key", problem) &&
           gateway_read_secret(part, "api_v3_key", gateway, key, problem) &&
           (strlen(key) == API_V3_KEY_BYTES ||
            REFUSE(part, "api_v3_key", problem, "it must have %d characters", API_V3_KEY_BYTES));
}

/* WeChat Pay forbids a reversal right after its charge, and wants a minute between two
 * refunds of one order. A rehearsal need not wait. */
static bool read_waits(const section *part, gateway_settings *gateway, error *problem)
{
    web_address url;
    bool is_local = address_parse_url(gateway->endpoint.url, &url, problem) && url.loopback;
    return setting_duration(part, "close_after", MILLISECONDS(is_local ? 1 : REVERSAL_WAIT_MS),
                            &gateway->policy.close_after, problem) &&
           setting_duration(part, "refund_interval", MILLISECONDS(is_local ? 1 : REFUND_WAIT_MS),
                            &gateway->policy.refund_interval, problem);
}

static bool read_wechatpay(const section *part, gateway_settings *gateway, buffer *merchant,
                           error *problem)
{
    wechatpay_settings *own = WECHATPAY_SETTINGS(gateway);
    if (!wallet_read_account_id(part, "merchant_id", own->merchant_id, merchant, problem) ||
        !wallet_read_account_id(part, "app_id", own->wallet.app_id, merchant, problem) ||
        !setting_require(part, "notify_url", problem) ||
        !setting_require(part, "serial_no", problem) ||
        /* A code_url is good for no longer. */
        !wallet_read_settings(part, gateway, &own->wallet, HOURS(2), problem))
        return false;
    gateway_add_fingerprint(gateway, KIND_BIT(KIND_CHARGE) | KIND_BIT(KIND_REFUND),
                            span_of(own->wallet.notify_url));
    bool is_certificate = own->wallet.public_keys[0].serial[0] != '\0';
    return wallet_read_id(part, "serial_no", own->serial_no, problem) &&
           (is_certificate || setting_require(part, "public_key_id", problem)) &&
           wallet_read_id(part, "public_key_id", own->public_key_id, problem) &&
           read_api_v3_key(part, gateway, problem) && read_waits(part, gateway, problem);
}

const gateway_profile wechatpay_profile = {
    .name = "wechatpay",
    .settings =
        (const char *const[]){ WALLET_NAMES, "merchant_id", "serial_no", "public_key_id",
                               SECRET_NAMES("api_v3_key"), "close_after", "refund_interval", NULL },
    .url = "https://api.mch.weixin.qq.com",
    .rate = 25,
    .policy = { .pinned.capabilities = WALLET_CAPABILITIES,
                .pinned.key_form = { .least_bytes = 6, .most_bytes = 32, .punctuation = "_-" },
                .keeps_declines = true,
                .closes = true,
                .order_lifetime = { WALLET_ORDER_LIFETIME_MS },
                .close_after = { REVERSAL_WAIT_MS },
                .refund_interval = { REFUND_WAIT_MS } },
    .read = read_wechatpay,
};
