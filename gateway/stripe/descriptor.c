#include "gateway/stripe/parts.h"

const gateway_descriptor stripe_descriptor = {
    .profile = &stripe_profile,
    .adapter = &stripe_adapter,
    .statement_format = &stripe_statement_format,
    .statement_source = &stripe_statements,
    .test_key_prefixes = { "sk_test_", "rk_test_" },
    .data = {
        .members = { "customer", "payment_method", "description" },
        .payers = { "customer", "payment_method" },
        .details = { { "receipt_email", "receipt_email", 512 },
                     { "statement_descriptor_suffix", "statement_descriptor_suffix", 22 } },
        .metadata = { 48 /* and two of ours */, 40, 500 },
    },
};
