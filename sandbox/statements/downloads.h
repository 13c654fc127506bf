/* How Stripe, Alipay and WeChat Pay hand out their statements. */
#pragma once

#include "sandbox/protocols/wallet.h"

/* False if the request is for none of the routes of reports and files. */
bool stripe_serve_reports(const mock_gateway *gateway, const sandbox_request *request,
                          sandbox_reply *reply);

/* For a wallet_route. */
bool bill_read_date(visit *call, error *problem);
void alipay_answer_bill(visit *call);
void wechatpay_answer_bill(visit *call);
void wechatpay_answer_download(visit *call);
