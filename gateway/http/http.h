/* The adapter for `type = "http"`. docs/reference/gateways/http.md describes its protocol. */
#pragma once

#include "gateway/adapter.h"

extern const adapter http_adapter;
