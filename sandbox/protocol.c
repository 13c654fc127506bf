#include "sandbox/protocol.h"

const protocol *protocol_for(gateway_type type)
{
    static const protocol *const protocols[GATEWAY_TYPES] = {
        [GATEWAY_HTTP] = &http_protocol,           [GATEWAY_STRIPE] = &stripe_protocol,
        [GATEWAY_ADYEN] = &adyen_protocol,         [GATEWAY_ALIPAY] = &alipay_protocol,
        [GATEWAY_WECHATPAY] = &wechatpay_protocol,
    };
    return protocols[type];
}
