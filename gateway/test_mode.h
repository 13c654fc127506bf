/* What the settings show of whether a gateway moves real money. */
#pragma once

#include "conf/settings.h"

/* Its key or its host is one that a vendor keeps for tests. */
bool gateway_is_in_test_mode(const gateway_settings *gateway);

/* `bursar sandbox` listens nowhere else. */
bool gateway_is_on_loopback(const gateway_settings *gateway);
