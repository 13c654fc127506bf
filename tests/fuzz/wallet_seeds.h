/* The seeds of Alipay and WeChat Pay, in the form of gateway_seeds.h. */
#pragma once

#include "tests/fuzz/gateway_seeds.h"

void give_wallet_seeds(seed_taker *take);
