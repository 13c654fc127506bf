/* The seeds of Alipay and WeChat Pay, in the form of gateway_seeds.h. */
#pragma once

#include "tests/fuzz/gateway_seeds.h"

void wallet_seeds_sow(seed_taker *take);
