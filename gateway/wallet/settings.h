/* The settings of `type = "alipay"` and `type = "wechatpay"`: two wallets that work much alike. */
#pragma once

#include "base/rsa.h"
#include "conf/sizes.h"

/* An id is letters, digits and underscores, so it needs no escaping anywhere. */
enum { WALLET_ID_BYTES = 65 };
enum { CERTIFICATE_NAME_BYTES = 33 };

typedef struct {
    rsa_key private_key;    /* ours */
    rsa_key public_keys[2]; /* the gateway's; the second only while it changes keys */
    char app_id[WALLET_ID_BYTES];
    char notify_url[256]; /* may be empty at Alipay */
} wallet_settings;

typedef struct {
    wallet_settings wallet;
    char seller_id[WALLET_ID_BYTES];    /* may be empty */
    char product_code[WALLET_ID_BYTES]; /* of a mandate, unless its job has one */
    /* Alipay's names for our certificate and for its roots. Both are empty in public-key mode. */
    char app_certificate[CERTIFICATE_NAME_BYTES];
    char root_certificates[8 * CERTIFICATE_NAME_BYTES];
} alipay_settings;

typedef struct {
    wallet_settings wallet;
    char merchant_id[WALLET_ID_BYTES];
    char serial_no[WALLET_ID_BYTES];     /* of our certificate */
    char public_key_id[WALLET_ID_BYTES]; /* empty if the key came in a platform certificate */
    char api_v3_key[SETTINGS_SECRET_BYTES];
} wechatpay_settings;
