#include "gateway/adyen/parts.h"

static const char *statement_account(const gateway_settings *gateway)
{
    return ADYEN_SETTINGS(gateway)->merchant_account;
}

const gateway_descriptor adyen_descriptor = {
    .profile = &adyen_profile,
    .adapter = &adyen_adapter,
    .statement_format = &adyen_statement_format,
    .statement_account = statement_account,
    .test_host_suffix = "-test.adyen.com",
    .data = {
        .members = { "customer", "payment_method", "recurring_model" },
        .payers = { "customer", "payment_method" },
        .details = { { "shopper_email", "shopperEmail", 256 },
                     { "shopper_statement", "shopperStatement", 135 } },
        .metadata = { 20, 20, 80 },
    },
};
