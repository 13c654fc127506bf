#include "gateway/wechatpay/parts.h"

static const char *statement_account(const gateway_settings *gateway)
{
    return WECHATPAY_SETTINGS(gateway)->merchant_id;
}

const gateway_descriptor wechatpay_descriptor = {
    .profile = &wechatpay_profile,
    .adapter = &wechatpay_adapter,
    .statement_format = &wechatpay_statement_format,
    .statement_source = &wechatpay_statements,
    .statement_account = statement_account,
    .data = {
        .members = { "description", "contract_id", "auth_code", "store_id", "reason" },
        .payers = { "contract_id", "auth_code" },
        .ways = { "contract_id", "auth_code" },
        .default_way = "a QR code for the customer to scan",
        .details = { { "attach", "attach", 128 }, { "goods_tag", "goods_tag", 32 } },
    },
};
