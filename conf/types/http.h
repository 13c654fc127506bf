/* The settings of `type = "http"`. */
#pragma once

#include "core/webhook.h"

typedef struct {
    webhook_secret callback_secret;
} http_settings;
