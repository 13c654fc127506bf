/* The settings of `type = "adyen"`. */
#pragma once

#include <stdint.h>

#include "conf/sizes.h"

typedef struct {
    char merchant_account[256];
    char callback_key[SETTINGS_SECRET_BYTES / 2]; /* decoded */
    uint32_t callback_key_length;                 /* 0 for none */
} adyen_settings;
