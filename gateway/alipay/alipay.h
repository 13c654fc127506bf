/* The half of Alipay's adapter that reads. */
#pragma once

#include "gateway/wallet/wallet.h"

/* Of what is not UTF-8. It includes GBK, and no '&' or '=' is a part of any of its characters. */
#define ALIPAY_ENCODING "GB18030"

extern const proof_headers alipay_proof_headers;
/* The first has those that any call can meet. */
extern const code_meaning alipay_common_errors[];
extern const code_meaning alipay_payment_errors[];
extern const code_meaning alipay_look_up_errors[];
extern const code_meaning alipay_refund_errors[];

failure_class alipay_read_reply(const call_summary *about, const incoming_message *reply,
                                answer *said);
bool alipay_read_notification(const gateway_settings *gateway, const incoming_message *callback,
                              callback_taker *take, void *taker);
/* All but the verdict of a notification. False if it names no trade. */
bool alipay_read_event(json_t *fields, answer *said);
