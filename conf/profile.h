/* Profiles: what is known of a type of gateway before anything is configured.
 *
 * A type has a file here with its profile, and a header with the settings that only it has. Those
 * are plain bytes, in the union of gateway_settings. The other half of a type is its adapter. */
#pragma once

#include "conf/values.h"

typedef struct {
    const char *name;
    /* Those that it takes besides what every gateway does. Ends with NULL. */
    const char *const *settings;
    const char *url; /* the default; NULL if there is none */
    double rate;     /* the default; 0 for no limit */

    /* What the gateway promises and can do: the pinned settings' promises, key_form and prepares,
     * and voids, queried_by_id, closes, order_lifetime, close_after and refund_interval. Also the
     * defaults of timeout and review_after, unless they are 0. */
    policy policy;
    bool needs_callbacks; /* some outcomes come in no other way */

    /* Reads its own settings, after the common ones, and may change the policy. Adds to `merchant`
     * whatever, besides the URL, says whose account this is: never a credential, which may be
     * renewed while the account stays. */
    bool (*read)(const section *part, gateway_settings *gateway, buffer *merchant, error *problem);
} gateway_profile;

const gateway_profile *profile_of(gateway_type type);
bool gateway_type_parse(span text, gateway_type *type, error *problem);

/* Only the type http takes these. */
#define CAPABILITY_NAMES \
    "idempotency_window", "query", "query_window", "settle_time", "keeps_declines"

/* setting_secret, for one that is then struck out of all that is kept of the gateway's words. */
bool gateway_read_secret(const section *part, const char *name, gateway_settings *gateway,
                         char value[SETTINGS_SECRET_BYTES], error *problem);
/* The same for one that is made from others. False if it is too long, or one too many. */
bool gateway_add_secret(gateway_settings *gateway, span secret);

/* To be called for each setting that goes into the path or body of a send of those kinds. */
void gateway_add_fingerprint(gateway_settings *gateway, kind_set kinds, span text);

extern const gateway_profile http_profile;
extern const gateway_profile stripe_profile;
extern const gateway_profile adyen_profile;
extern const gateway_profile alipay_profile;
extern const gateway_profile wechatpay_profile;
