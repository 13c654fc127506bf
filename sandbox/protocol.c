#include "sandbox/protocol.h"

const dialect *dialect_for(gateway_type type)
{
    static const dialect *const dialects[GATEWAY_TYPES] = {
        [GATEWAY_HTTP] = &http_dialect,           [GATEWAY_STRIPE] = &stripe_dialect,
        [GATEWAY_ADYEN] = &adyen_dialect,         [GATEWAY_ALIPAY] = &alipay_dialect,
        [GATEWAY_WECHATPAY] = &wechatpay_dialect,
    };
    return dialects[type];
}
