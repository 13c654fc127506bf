/* Requests to Alipay's OpenAPI v3. */
#include "gateway/alipay/parts.h"

#include <inttypes.h>
#include <string.h>

#include "base/crypto.h"
#include "gateway/data.h"

static const int64_t most_fen = INT64_C(10000000000);

static bool put_subject(call_order *order, buffer *body, error *problem)
{
    if (!wallet_put(order, "subject", 256, "subject", body, problem))
        return false;
    return strpbrk(json_text_at(order_data(order), "/subject").bytes, "/=&") == NULL ||
           FAIL(problem, ERROR_INVALID, "data.subject may not hold /, = or &");
}

static bool put_payer(call_order *order, buffer *body, error *problem)
{
    bool is_barcode = order_has(order, "auth_code");
    if (is_barcode == order_has(order, "agreement_no"))
        return FAIL(problem, ERROR_INVALID, "data needs one of agreement_no and auth_code");
    if (is_barcode) {
        json_put_word(body, "scene", "bar_code");
        return wallet_put(order, "auth_code", 64, "auth_code", body, problem);
    }
    if (!order_has(order, "product_code"))
        json_put_word(body, "product_code", ALIPAY_SETTINGS(order->about->gateway)->product_code);
    json_open(body, "agreement_params", '{');
    bool good = wallet_put(order, "agreement_no", 64, "agreement_no", body, problem);
    json_close(body, '}');
    return good;
}

/* "2026-03-01 18:00:00" */
static void put_expiry(wall_time end, buffer *body)
{
    time_text written = beijing_time(end);
    written.text[strcspn(written.text, "T")] = ' ';
    written.text[strcspn(written.text, "+")] = '\0';
    json_put_word(body, "time_expire", written.text);
}

static bool put_payment(call_order *order, buffer *body, error *problem)
{
    const call_summary *about = order->about;
    const char *notify_url = ALIPAY_SETTINGS(about->gateway)->wallet.notify_url;
    if (about->amount.minor_units > most_fen)
        return FAIL(problem, ERROR_INVALID, "it takes 100000000.00 CNY at most");
    json_put_word(body, "total_amount", money_format(about->amount).text);
    put_expiry(about->payable_until, body);
    if (notify_url[0] != '\0')
        json_put_text(body, "notify_url", notify_url);
    return put_subject(order, body, problem) && put_payer(order, body, problem) &&
           wallet_put_any(order, "product_code", 64, "product_code", body, problem) &&
           wallet_put_any(order, "store_id", 32, "store_id", body, problem) &&
           data_put_details(order, json_put_span, body, problem);
}

static bool put_charge_call(call_order *order, outgoing_request *request, error *problem)
{
    json_put_word(&request->body, "out_trade_no", order->about->key.text);
    if (order->about->call == CALL_SEND) {
        buffer_add_text(&request->path, "pay");
        return put_payment(order, &request->body, problem);
    }
    /* Never "cancel": that refunds a trade which has just been paid, and its answer can be lost. */
    buffer_add_text(&request->path, order->about->call == CALL_CLOSE ? "close" : "query");
    return true;
}

static bool put_refund_call(call_order *order, outgoing_request *request, error *problem)
{
    const call_summary *about = order->about;
    buffer *body = &request->body;
    json_put_text(body, "trade_no", about->charge_id.text);
    json_put_word(body, "out_request_no", about->key.text);
    buffer_add_text(&request->path, about->call == CALL_SEND ? "refund" : "fastpay/refund/query");
    if (about->call != CALL_SEND)
        return true;
    json_put_word(body, "refund_amount", money_format(about->amount).text);
    return wallet_put_any(order, "reason", 256, "refund_reason", body, problem);
}

static bool build(call_order *order, outgoing_request *request, error *problem)
{
    if (!wallet_takes(order->about, problem))
        return false;
    buffer_add_text(&request->path, "/v3/alipay/trade/");
    json_open(&request->body, NULL, '{');
    bool good = (order->about->kind == KIND_CHARGE ? put_charge_call
                                                   : put_refund_call)(order, request, problem);
    json_close(&request->body, '}');
    wallet_add_json_headers(request);
    return good;
}

static void sign(const call_summary *about, wall_time now, outgoing_request *request)
{
    const alipay_settings *own = ALIPAY_SETTINGS(about->gateway);
    nonce_text nonce = nonce_make();
    buffer claim = { 0 };
    buffer_printf(&claim, "app_id=%s", own->wallet.app_id);
    if (own->app_certificate[0] != '\0') {
        buffer_printf(&claim, ",app_cert_sn=%s", own->app_certificate);
        request_add_header(request, "alipay-root-cert-sn: ", own->root_certificates);
    }
    buffer_printf(&claim, ",nonce=%s,timestamp=%" PRId64, nonce.text, now.unix_ms);

    buffer text = { 0 };
    buffer_printf(&text, "%s\n%s\n", claim.bytes, request->method);
    request_add_target(&text, &about->gateway->endpoint, request);
    buffer_printf(&text, "\n%s\n", buffer_text(&request->body));
    buffer_add_text(&claim, ",sign=");
    rsa_sign(&own->wallet.private_key, buffer_span(&text), &claim);
    request_add_header(request, "alipay-request-id: ", nonce.text);
    request_add_header(request, "Authorization: ALIPAY-SHA256withRSA ", claim.bytes);
    buffer_free(&text);
    buffer_free(&claim);
}

const adapter alipay_adapter = {
    .kinds = KIND_BIT(KIND_CHARGE) | KIND_BIT(KIND_REFUND),
    .build = build,
    .sign = sign,
    .read_reply = alipay_read_reply,
    .usual_encoding = ALIPAY_ENCODING,
    .read_callback = alipay_read_callback,
    .acknowledgement = { 200, "text/plain", "success" },
    .refusal = { 401, "text/plain", "fail" },
};
