/* The half of WeChat Pay's adapter that reads. */
#pragma once

#include "gateway/wallet/wallet.h"

/* The `variant` of a charge's calls. */
typedef enum { PAY_BY_QR_CODE, PAY_BY_BARCODE, PAY_BY_MANDATE } wechatpay_way;

extern const proof_headers wechatpay_proof_headers;

/* Those that every request has, once its body is written. */
void wechatpay_add_headers(const gateway_settings *gateway, outgoing_request *request);

failure_class wechatpay_read_reply(const call_summary *about, const incoming_message *reply,
                                   answer *said);
bool wechatpay_read_notification(const gateway_settings *gateway, const incoming_message *callback,
                                 callback_taker *take, void *taker);
