/* Where Alipay and WeChat Pay keep a day's bill of trades. */
#include "gateway/alipay/alipay.h"
#include "gateway/fetching.h"
#include "gateway/wechatpay/wechatpay.h"

typedef struct {
    const char *empty_code; /* of the error that means a day without trades */
    const char *url_pointer;
} bill_words;

static fetch_step read_link(statement_order *order, const incoming_message *reply, json_t *body,
                            proof proved, bill_words words, error *problem)
{
    bool is_error = reply->status / 100 != 2;
    if (proved != PROOF_GOOD && (!is_error || proved != PROOF_ABSENT)) {
        error_set(problem, ERROR_UNAVAILABLE, "its answer does not bear its signature");
        return FETCH_FAILED;
    }
    if (!is_error)
        return statement_take_url(order, body, words.url_pointer, problem);
    return span_is(json_text_at(body, "/code"), words.empty_code)
               ? FETCH_EMPTY
               : statement_refused(reply, problem);
}

static void ask_alipay(const statement_order *order, outgoing_request *request)
{
    request->method = "GET";
    buffer_printf(&request->path,
                  "/v3/alipay/data/dataservice/bill/downloadurl/query?bill_type=trade&bill_date=%s",
                  order->date);
    wallet_add_json_headers(request);
}

static fetch_step read_alipay(statement_order *order, const incoming_message *reply, error *problem)
{
    json_t *body = json_read(reply->body, problem);
    proof proved = wallet_proof(&order->gateway->as.alipay.wallet, &alipay_proof_headers, reply);
    fetch_step step = read_link(order, reply, body, proved,
                                (bill_words){ "NO_BILL_DATA", "/bill_download_url" }, problem);
    json_decref(body);
    return step;
}

const statement_source alipay_statements = { ask_alipay, read_alipay, NULL, "" };

static void authorise_wechatpay(const gateway_settings *gateway, outgoing_request *request)
{
    request->method = "GET";
    wechatpay_add_headers(gateway, request);
}

static void ask_wechatpay(const statement_order *order, outgoing_request *request)
{
    buffer_printf(&request->path, "/v3/bill/tradebill?bill_date=%s&bill_type=ALL", order->date);
    authorise_wechatpay(order->gateway, request);
}

static fetch_step read_wechatpay(statement_order *order, const incoming_message *reply,
                                 error *problem)
{
    json_t *body = json_read(reply->body, problem);
    proof proved =
        wallet_proof(&order->gateway->as.wechatpay.wallet, &wechatpay_proof_headers, reply);
    fetch_step step = read_link(order, reply, body, proved,
                                (bill_words){ "NO_STATEMENT_EXIST", "/download_url" }, problem);
    /* The file itself comes unsigned. */
    if (step == FETCH_DOWNLOAD && !(span_is(json_text_at(body, "/hash_type"), "SHA1") &&
                                    READ_GIVEN(body, "/hash_value", order->sha1))) {
        error_set(problem, ERROR_UNAVAILABLE, "its answer has no SHA-1 hash of the bill");
        step = FETCH_FAILED;
    }
    json_decref(body);
    return step;
}

const statement_source wechatpay_statements = { ask_wechatpay, read_wechatpay, authorise_wechatpay,
                                                " api.mch.weixin.qq.com api2.mch.weixin.qq.com " };
