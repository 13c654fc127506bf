#include <openssl/err.h>
#include <openssl/pem.h>
#include <string.h>

#include "conf/address.h"
#include "conf/profile.h"

#define WALLET_NAMES                                                       \
    "app_id", "notify_url", "order_lifetime", SECRET_NAMES("private_key"), \
        SECRET_NAMES("public_key"), SECRET_NAMES("second_public_key")

/* Neither gateway states an end to an order number's life. Neither says how long a request can
 * linger, so there is no settle_time, and "not found" never proves anything. */
#define WALLET_CAPABILITIES                                             \
    {                                                                   \
        .idempotency_window = { 30 * INT64_C(86400000) }, .query = true \
    }

enum {
    ORDER_LIFETIME_MS = 15 * 60000,
    REVERSAL_WAIT_MS = 15000,
    REFUND_WAIT_MS = 60000,
    API_V3_KEY_BYTES = 32
};

static bool read_id(const section *part, const char *name, char value[WALLET_ID_BYTES],
                    error *problem)
{
    static const char alphabet[] =
        "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    return setting_text(part, name, value, WALLET_ID_BYTES, problem) &&
           (value[strspn(value, alphabet)] == '\0' ||
            REFUSE(part, name, problem, "it may have only letters, digits and underscores"));
}

/* One that says whose account this is. */
static bool read_account_id(const section *part, const char *name, char value[WALLET_ID_BYTES],
                            buffer *merchant, error *problem)
{
    if (!setting_require(part, name, problem) || !read_id(part, name, value, problem))
        return false;
    buffer_printf(merchant, "%s\n", value);
    return true;
}

static bool read_public_key(const section *part, const char *name, const rsa_key *ours,
                            rsa_key *key, error *problem)
{
    return setting_rsa_key(part, name, RSA_PUBLIC, key, problem) &&
           (!rsa_keys_match(ours, key) ||
            REFUSE(part, name, problem,
                   "this is the other half of your private key: it must be the gateway's own"));
}

static bool read_keys(const section *part, wallet_settings *own, error *problem)
{
    const rsa_key *ours = &own->private_key;
    return setting_require_secret(part, "private_key", problem) &&
           setting_require_secret(part, "public_key", problem) &&
           setting_rsa_key(part, "private_key", RSA_PRIVATE, &own->private_key, problem) &&
           read_public_key(part, "public_key", ours, &own->public_keys[0], problem) &&
           read_public_key(part, "second_public_key", ours, &own->public_keys[1], problem);
}

static bool read_notify_url(const section *part, wallet_settings *own, error *problem)
{
    web_address url;
    if (!SETTING_TEXT(part, "notify_url", own->notify_url, problem))
        return false;
    if (own->notify_url[0] == '\0')
        return true;
    if (!address_parse_url(own->notify_url, &url, problem))
        return BLAME(part, "notify_url", problem);
    return url.bare || REFUSE(part, "notify_url", problem, "it may have no user name or query");
}

static bool read_wallet(const section *part, gateway_settings *gateway, wallet_settings *own,
                        duration longest_lifetime, error *problem)
{
    duration *lifetime = &gateway->policy.order_lifetime;
    if (!read_keys(part, own, problem) || !read_notify_url(part, own, problem) ||
        !setting_duration(part, "order_lifetime", SECONDS(1), lifetime, problem))
        return false;
    /* While the gateway changes keys, the earlier certificate is meant to run out. */
    wall_time first = own->public_keys[0].expires;
    wall_time second = own->public_keys[1].length > 0 ? own->public_keys[1].expires : first;
    if (first.unix_ms != 0 && second.unix_ms != 0)
        gateway->certificate_expires = first.unix_ms > second.unix_ms ? first : second;
    return lifetime->ms <= longest_lifetime.ms ||
           REFUSE(part, "order_lifetime", problem, "it may be %s at most",
                  duration_format(longest_lifetime).text);
}

/* Alipay names a certificate by the MD5 of its issuer and its serial number in decimal. */
static void add_certificate_name(const X509 *certificate, buffer *names)
{
    BIO *text = must_have(BIO_new(BIO_s_mem()));
    X509_NAME_print_ex(text, X509_get_issuer_name(certificate), 0,
                       XN_FLAG_RFC2253 & ~(unsigned long)ASN1_STRFLGS_ESC_MSB);
    BIGNUM *serial = must_have(ASN1_INTEGER_to_BN(X509_get0_serialNumber(certificate), NULL));
    char *digits = must_have(BN_bn2dec(serial));
    BIO_puts(text, digits);
    char *bytes = NULL;
    size_t length = (size_t)BIO_get_mem_data(text, &bytes);
    unsigned char sum[EVP_MAX_MD_SIZE];
    if (EVP_Q_digest(NULL, "MD5", NULL, bytes, length, sum, &length) == 1) {
        buffer_add_text(names, names->length > 0 ? "_" : "");
        buffer_add_hex(names, sum, length);
    }
    OPENSSL_free(digits);
    BN_free(serial);
    BIO_free(text);
}

/* Names the first `most` certificates that are signed with RSA. Alipay's roots hold others too. */
static void add_certificate_names(span pem, size_t most, buffer *names)
{
    BIO *source = must_have(BIO_new_mem_buf(pem.bytes, (int)pem.length));
    X509 *certificate = NULL;
    while (most > 0 && (certificate = PEM_read_bio_X509(source, NULL, NULL, (char[]){ "" }))) {
        int algorithm = NID_undef;
        OBJ_find_sigid_algs(X509_get_signature_nid(certificate), NULL, &algorithm);
        if (algorithm == NID_rsaEncryption) {
            add_certificate_name(certificate, names);
            most--;
        }
        X509_free(certificate);
    }
    BIO_free(source);
    ERR_clear_error();
}

static bool read_certificate_names(const section *part, const char *name, char *value, size_t size,
                                   error *problem)
{
    buffer pem = { 0 };
    buffer names = { 0 };
    bool good = setting_pem(part, name, &pem, problem);
    if (good && pem.length > 0) {
        add_certificate_names(buffer_span(&pem), size / CERTIFICATE_NAME_BYTES, &names);
        good = (names.length > 0 && text_copy(value, size, buffer_span(&names))) ||
               REFUSE(part, name, problem, "it must hold an RSA certificate, in PEM");
    }
    buffer_free(&pem);
    buffer_free(&names);
    return good;
}

static bool read_certificate_mode(const section *part, alipay_settings *own, wall_time *expires,
                                  error *problem)
{
    rsa_key certified = { .length = 0 };
    if (!setting_rsa_key(part, "app_certificate", RSA_PUBLIC, &certified, problem) ||
        !read_certificate_names(part, "app_certificate", own->app_certificate,
                                sizeof own->app_certificate, problem) ||
        !read_certificate_names(part, "root_certificate", own->root_certificates,
                                sizeof own->root_certificates, problem))
        return false;
    if (certified.length > 0 &&
        (expires->unix_ms == 0 || certified.expires.unix_ms < expires->unix_ms))
        *expires = certified.expires;
    if ((certified.length > 0) != (own->root_certificates[0] != '\0'))
        return REFUSE(part, NULL, problem, "app_certificate and root_certificate go together");
    return certified.length == 0 || rsa_keys_match(&certified, &own->wallet.private_key) ||
           REFUSE(part, "app_certificate", problem, "it is not that of private_key");
}

/* The usual one adds nothing to the wording, which stays that of jobs sent by version 0.1.0. */
static bool read_product_code(const section *part, gateway_settings *gateway, error *problem)
{
    static const char usual[] = "GENERAL_WITHHOLDING";
    char *code = gateway->as.alipay.product_code;
    if (!read_id(part, "product_code", code, problem))
        return false;
    if (code[0] == '\0')
        memcpy(code, usual, sizeof usual);
    if (strcmp(code, usual) != 0)
        gateway_add_fingerprint(gateway, KIND_BIT(KIND_CHARGE), span_of(code));
    return true;
}

static bool read_alipay(const section *part, gateway_settings *gateway, buffer *merchant,
                        error *problem)
{
    alipay_settings *own = &gateway->as.alipay;
    if (!read_account_id(part, "app_id", own->wallet.app_id, merchant, problem) ||
        !read_wallet(part, gateway, &own->wallet, DAYS(15), problem))
        return false;
    gateway_add_fingerprint(gateway, KIND_BIT(KIND_CHARGE), span_of(own->wallet.notify_url));
    return read_id(part, "seller_id", own->seller_id, problem) &&
           read_product_code(part, gateway, problem) &&
           read_certificate_mode(part, own, &gateway->certificate_expires, problem);
}

const gateway_profile alipay_profile = {
    .name = "alipay",
    .settings = (const char *const[]){ WALLET_NAMES, "seller_id", "product_code",
                                       SECRET_NAMES("app_certificate"),
                                       SECRET_NAMES("root_certificate"), NULL },
    .url = "https://openapi.alipay.com",
    .rate = 25,
    .policy = { .pinned.capabilities = WALLET_CAPABILITIES,
                .pinned.key_form = { .least_bytes = 1, .most_bytes = 64, .punctuation = "_" },
                .keeps_declines = true,
                .closes = true,
                .order_lifetime = { ORDER_LIFETIME_MS } },
    .read = read_alipay,
};

static bool read_api_v3_key(const section *part, gateway_settings *gateway, error *problem)
{
    char *key = gateway->as.wechatpay.api_v3_key;
    return setting_require_secret(part, "api_v3_key", problem) &&
           gateway_read_secret(part, "api_v3_key", gateway, key, problem) &&
           (strlen(key) == API_V3_KEY_BYTES ||
            REFUSE(part, "api_v3_key", problem, "it must have %d characters", API_V3_KEY_BYTES));
}

/* WeChat Pay forbids a reversal hard on the heels of its charge, and wants a minute between two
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
    wechatpay_settings *own = &gateway->as.wechatpay;
    if (!read_account_id(part, "merchant_id", own->merchant_id, merchant, problem) ||
        !read_account_id(part, "app_id", own->wallet.app_id, merchant, problem) ||
        !setting_require(part, "notify_url", problem) ||
        !setting_require(part, "serial_no", problem) ||
        /* A code_url is good for no longer. */
        !read_wallet(part, gateway, &own->wallet, HOURS(2), problem))
        return false;
    gateway_add_fingerprint(gateway, KIND_BIT(KIND_CHARGE) | KIND_BIT(KIND_REFUND),
                            span_of(own->wallet.notify_url));
    bool is_certificate = own->wallet.public_keys[0].serial[0] != '\0';
    return read_id(part, "serial_no", own->serial_no, problem) &&
           (is_certificate || setting_require(part, "public_key_id", problem)) &&
           read_id(part, "public_key_id", own->public_key_id, problem) &&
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
                .order_lifetime = { ORDER_LIFETIME_MS },
                .close_after = { REVERSAL_WAIT_MS },
                .refund_interval = { REFUND_WAIT_MS } },
    .read = read_wechatpay,
};
