/* The settings that the two wallets share. */
#pragma once

#include "base/rsa.h"
#include "conf/profile.h"

/* An id is letters, digits and underscores, so it needs no escaping anywhere. */
enum { WALLET_ID_BYTES = 65 };
enum { WALLET_ORDER_LIFETIME_MS = 15 * 60000 };

typedef struct {
    rsa_key private_key;    /* ours */
    rsa_key public_keys[2]; /* the gateway's; the second only while it changes keys */
    char app_id[WALLET_ID_BYTES];
    char notify_url[256]; /* may be empty at Alipay */
} wallet_settings;

#define WALLET_NAMES                                                       \
    "app_id", "notify_url", "order_lifetime", SECRET_NAMES("private_key"), \
        SECRET_NAMES("public_key"), SECRET_NAMES("second_public_key")

/* Neither gateway states an end to an order number's life. Neither says how long a request can
 * linger, so there is no settle_time, and "not found" never proves anything. */
#define WALLET_CAPABILITIES                                             \
    {                                                                   \
        .idempotency_window = { 30 * INT64_C(86400000) }, .query = true \
    }

bool wallet_read_id(const section *part, const char *name, char value[WALLET_ID_BYTES],
                    error *problem);
/* One that is required, and says whose account this is. */
bool wallet_read_account_id(const section *part, const char *name, char value[WALLET_ID_BYTES],
                            buffer *merchant, error *problem);
/* All of WALLET_NAMES but app_id. */
bool wallet_read_settings(const section *part, gateway_settings *gateway, wallet_settings *own,
                          duration longest_lifetime, error *problem);
