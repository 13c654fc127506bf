/* The adapter for `type = "http"`. docs/reference/gateways/http.md describes its protocol. */
#pragma once

#include "gateway/descriptor.h"
#include "gateway/http/settings.h"

extern const gateway_profile http_profile;
extern const adapter http_adapter;
