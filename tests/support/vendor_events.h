/* The names of the events that each vendor publishes. Each list ends with NULL. */
#pragma once

extern const char *const stripe_events[];
extern const char *const adyen_events[];
extern const char *const alipay_events[];
extern const char *const wechatpay_events[];
