/* The adapters for `type = "alipay"` and `type = "wechatpay"`. docs/reference/gateways/ has a page
 * on each.
 */
#pragma once

#include "gateway/adapter.h"

extern const adapter alipay_adapter;
extern const adapter wechatpay_adapter;
