/* The settings of `type = "stripe"`. */
#pragma once

#include "conf/sizes.h"

typedef struct {
    char callback_secret[SETTINGS_SECRET_BYTES]; /* the HMAC key, "whsec_" included; may be empty */
} stripe_settings;
