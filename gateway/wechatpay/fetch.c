/* Where WeChat Pay keeps a day's bill of trades. */
#include "gateway/wallet/bill.h"
#include "gateway/wechatpay/parts.h"

static void authorise(const gateway_settings *gateway, outgoing_request *request)
{
    request->method = "GET";
    wechatpay_add_headers(gateway, request);
}

static void ask(const statement_order *order, outgoing_request *request)
{
    buffer_printf(&request->path, "/v3/bill/tradebill?bill_date=%s&bill_type=ALL", order->date);
    authorise(order->gateway, request);
}

static fetch_step read_reply(statement_order *order, const incoming_message *reply, error *problem)
{
    json_t *body = json_read(reply->body, problem);
    proof proved =
        wallet_proof(&WECHATPAY_SETTINGS(order->gateway)->wallet, &wechatpay_proof_headers, reply);
    fetch_step step =
        bill_read_link(order, reply, body, proved, "NO_STATEMENT_EXIST", "/download_url", problem);
    /* The file itself comes unsigned. */
    if (step == FETCH_DOWNLOAD && !(span_is(json_text_at(body, "/hash_type"), "SHA1") &&
                                    READ_GIVEN(body, "/hash_value", order->sha1))) {
        error_set(problem, ERROR_UNAVAILABLE, "its answer has no SHA-1 hash of the bill");
        step = FETCH_FAILED;
    }
    json_decref(body);
    return step;
}

const statement_source wechatpay_statements = { ask, read_reply, authorise,
                                                " api.mch.weixin.qq.com api2.mch.weixin.qq.com " };
