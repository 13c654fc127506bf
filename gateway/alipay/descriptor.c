#include "gateway/alipay/parts.h"

const gateway_descriptor alipay_descriptor = {
    .profile = &alipay_profile,
    .adapter = &alipay_adapter,
    .statement_format = &alipay_statement_format,
    .statement_source = &alipay_statements,
    .test_host_suffix = ".alipaydev.com",
    .data = {
        .members = { "subject", "agreement_no", "auth_code", "product_code", "store_id", "reason" },
        .payers = { "agreement_no", "auth_code" },
        .details = { { "body", "body", 128 },
                     { "passback_params", "passback_params", 512 },
                     { "operator_id", "operator_id", 28 },
                     { "terminal_id", "terminal_id", 32 } },
    },
};
