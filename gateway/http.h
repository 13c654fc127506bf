/* The adapter for `type = "http"`. docs/gateways.md describes its protocol. */
#pragma once

#include "gateway/adapter.h"

extern const adapter http_adapter;
