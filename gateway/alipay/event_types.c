/* What each of Alipay's notifications says of the trade that it names. */
#include "gateway/event_types.h"
#include "gateway/alipay/parts.h"
#include "gateway/amounts.h"

static bool has(json_t *fields, const char *pointer)
{
    return json_text_at(fields, pointer).length > 0;
}

static bool names_trade(json_t *fields, answer *said)
{
    (void)READ_NAME(json_at(fields, "/out_trade_no"), said->key.text);
    (void)READ_NAME(json_at(fields, "/trade_no"), said->id.text);
    return said->key.text[0] != '\0' || said->id.text[0] != '\0';
}

/* A message to the app's gateway has its details as JSON in one field. */
static bool read_message(json_t *fields, answer *said)
{
    error unreadable;
    span method = json_text_at(fields, "/msg_method");
    json_t *content = json_read(json_text_at(fields, "/biz_content"), &unreadable);
    bool is_of_a_trade = names_trade(content, said);
    json_decref(content);
    /* If the bank will not take a refund, it goes to the customer's balance instead. */
    if (!span_is(method, "alipay.trade.refund.depositback.completed"))
        said->concern = CONCERN_UNKNOWN_EVENT;
    answer_name_event(said, method, json_text_at(fields, "/notify_id"));
    return is_of_a_trade;
}

/* Alipay tells of a refund by repeating the trade, status and all. It closes a paid trade once all
 * of that is refunded. */
static void read_trade_news(json_t *fields, answer *said)
{
    span status = json_text_at(fields, "/trade_status");
    bool is_closed = span_is(status, "TRADE_CLOSED");
    said->ask_now = true;
    if (!is_closed && !span_is(status, "TRADE_SUCCESS") && !span_is(status, "TRADE_FINISHED") &&
        !span_is(status, "WAIT_BUYER_PAY")) {
        said->concern = CONCERN_UNKNOWN_EVENT;
    } else if (has(fields, "/out_biz_no")) {
        said->kinds = KIND_BIT(KIND_REFUND);
        said->charge_id = said->id;
        said->id = (gateway_id){ "" };
        (void)READ_NAME(json_at(fields, "/out_biz_no"), said->key.text);
    } else if (is_closed || has(fields, "/refund_fee") || has(fields, "/gmt_refund")) {
        span total = json_text_at(fields, is_closed ? "/total_amount" : "/refund_fee");
        said->concern = answer_set_decimal(said, total, SPAN_LITERAL("CNY"))
                            ? CONCERN_REFUNDED_TOTAL
                        : is_closed ? CONCERN_FAILURE
                                    : CONCERN_UNKNOWN_EVENT;
    }
}

bool alipay_read_event(json_t *fields, answer *said)
{
    *said = (answer){ .kinds = KIND_BIT(KIND_CHARGE) };
    if (has(fields, "/msg_method"))
        return read_message(fields, said);
    span type = json_text_at(fields, "/notify_type");
    bool is_of_status = type.length == 0 || span_is(type, "trade_status_sync");
    if (!names_trade(fields, said))
        return false;
    if (is_of_status)
        read_trade_news(fields, said);
    else
        said->concern = CONCERN_UNKNOWN_EVENT;
    answer_name_event(said, is_of_status ? json_text_at(fields, "/trade_status") : type,
                      json_text_at(fields, "/notify_id"));
    return true;
}
