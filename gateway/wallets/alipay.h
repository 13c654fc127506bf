/* The half of Alipay's adapter that reads. */
#pragma once

#include "gateway/wallets/common.h"

extern const proof_headers alipay_proof_headers;

trouble alipay_read_reply(const call_summary *about, const incoming_message *reply, answer *said);
bool alipay_read_notification(const gateway_settings *gateway, const incoming_message *callback,
                              callback_taker *take, void *taker);
/* All but the verdict of a notification. False if it names no trade. */
bool alipay_read_event(json_t *fields, answer *said);
