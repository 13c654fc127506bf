/* Alipay's answers and notifications. */
#include <stdlib.h>
#include <string.h>

#include "gateway/alipay/parts.h"
#include "gateway/amounts.h"
#include "gateway/body.h"
#include "gateway/form.h"

/* Alipay's libraries have amounts as strings, and its examples have them as numbers. */
static bool read_yuan(json_t *body, const char *pointer, answer *said)
{
    json_t *value = json_at(body, pointer);
    buffer digits = { 0 };
    if (json_is_number(value))
        json_add_compact(&digits, value);
    else
        buffer_add_span(&digits, json_span(value));
    bool good = answer_set_decimal(said, buffer_span(&digits), SPAN_LITERAL("CNY"));
    buffer_free(&digits);
    return good;
}

/* A signature ties an answer to no request, so each must name its trade. */
static bool read_trade(json_t *body, answer *said)
{
    return READ_GIVEN(body, "/out_trade_no", said->key.text) &&
           READ_NAME(json_at(body, "/trade_no"), said->id.text) &&
           (json_at(body, "/total_amount") == NULL || read_yuan(body, "/total_amount", said));
}

/* The answer is the same whether the customer has paid or has yet to agree. */
static verdict read_payment(const call_summary *about, json_t *body, answer *said)
{
    (void)about;
    said->ask_now = true;
    return read_trade(body, said) ? VERDICT_ACCEPTED : VERDICT_UNKNOWN;
}

static bool is_paid(json_t *trade)
{
    span status = json_text_at(trade, "/trade_status");
    return span_is(status, "TRADE_SUCCESS") || span_is(status, "TRADE_FINISHED");
}

static verdict read_status(const call_summary *about, json_t *body, answer *said)
{
    (void)about;
    span status = json_text_at(body, "/trade_status");
    if (!read_trade(body, said))
        return VERDICT_UNKNOWN;
    if (is_paid(body))
        return said->has_amount && said->id.text[0] != '\0' ? VERDICT_SUCCEEDED : VERDICT_UNKNOWN;
    bool waits = span_is(status, "WAIT_BUYER_PAY");
    if (!waits && !span_is(status, "TRADE_CLOSED"))
        return answer_has_unlisted_state(said, json_at(body, "/trade_status"));
    TEXT_COPY(said->code.text, status);
    if (waits)
        return VERDICT_ACCEPTED;
    /* A trade also closes when it has been refunded in full. Then it has a time of payment. */
    return json_text_at(body, "/send_pay_date").length > 0 ? VERDICT_REVERSED : VERDICT_DECLINED;
}

static verdict read_closure(const call_summary *about, json_t *body, answer *said)
{
    (void)about;
    /* A trade's own answers name it too, and have an amount. */
    return read_trade(body, said) && !said->has_amount ? VERDICT_DECLINED : VERDICT_UNKNOWN;
}

static bool names_the_charge(const call_summary *about, json_t *body)
{
    return span_is(json_text_at(body, "/trade_no"), about->charge_id.text);
}

/* Alipay gives a refund no id: its bills know it by our number. */
static verdict refund_succeeded(const char *number, answer *said)
{
    TEXT_COPY(said->id.text, span_of(number));
    return VERDICT_SUCCEEDED;
}

/* refund_fee is all that the trade has given back so far, and not the amount of this refund. */
static verdict read_refund(const call_summary *about, json_t *body, answer *said)
{
    answer total = { .has_amount = false };
    if (names_the_charge(about, body) && span_is(json_text_at(body, "/fund_change"), "Y") &&
        read_yuan(body, "/refund_fee", &total) &&
        total.amount.minor_units >= about->amount.minor_units)
        return refund_succeeded(about->key.text, said);
    said->ask_now = true;
    return VERDICT_UNKNOWN;
}

static verdict read_refund_status(const call_summary *about, json_t *body, answer *said)
{
    /* Not received, failed or not finished: Alipay's remedy for each is to send it again. */
    if (json_is_object(body) && json_at(body, "/refund_status") == NULL)
        return VERDICT_NOT_FOUND;
    if (!names_the_charge(about, body) || !READ_GIVEN(body, "/out_request_no", said->key.text))
        return VERDICT_UNKNOWN;
    if (!span_is(json_text_at(body, "/refund_status"), "REFUND_SUCCESS"))
        return answer_has_unlisted_state(said, json_at(body, "/refund_status"));
    return read_yuan(body, "/refund_amount", said) ? refund_succeeded(said->key.text, said)
                                                   : VERDICT_UNKNOWN;
}

const proof_headers alipay_proof_headers = { "alipay-timestamp", "alipay-nonce",
                                             "alipay-signature" };

failure_class alipay_read_reply(const call_summary *about, const incoming_message *reply,
                                answer *said)
{
    static const reply_reader readers[JOB_KINDS][CALL_KINDS] = {
        [KIND_CHARGE][CALL_SEND] = { read_payment, alipay_payment_errors },
        [KIND_CHARGE][CALL_QUERY] = { read_status, alipay_look_up_errors },
        [KIND_CHARGE][CALL_CLOSE] = { read_closure, alipay_look_up_errors },
        [KIND_REFUND][CALL_SEND] = { read_refund, alipay_refund_errors },
        [KIND_REFUND][CALL_QUERY] = { read_refund_status, alipay_look_up_errors },
    };
    proof proved =
        wallet_proof(&ALIPAY_SETTINGS(about->gateway)->wallet, &alipay_proof_headers, reply);
    return wallet_read_reply(&readers[about->kind][about->call], alipay_common_errors, proved,
                             about, reply, said);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Adds what the signature covers. False if other fields could give the same text, as when a value
 * holds "&trade_status=". */
static bool add_signed_fields(json_t *fields, buffer *out)
{
    const char **names = must_have(calloc(json_object_size(fields) + 1, sizeof *names));
    size_t count = 0;
    for (void *at = json_object_iter(fields); at != NULL; at = json_object_iter_next(fields, at)) {
        const char *name = json_object_iter_key(at);
        if (strcmp(name, "sign") != 0 && strcmp(name, "sign_type") != 0)
            names[count++] = name;
    }
    qsort(names, count, sizeof *names, compare_names);
    bool is_plain = true;
    for (size_t i = 0; i < count; i++) {
        const char *value = json_string_value(json_object_get(fields, names[i]));
        is_plain &= strpbrk(names[i], "&=") == NULL && strchr(value, '&') == NULL;
        buffer_printf(out, "%s%s=%s", i > 0 ? "&" : "", names[i], value);
    }
    free(names);
    return is_plain;
}

/* Alipay signs for other apps with the same key. A message to the app names no seller. */
static bool is_for_us(const alipay_settings *own, json_t *fields)
{
    return span_is(json_text_at(fields, "/app_id"), own->wallet.app_id) &&
           (own->seller_id[0] == '\0' || json_at(fields, "/msg_method") != NULL ||
            span_is(json_text_at(fields, "/seller_id"), own->seller_id));
}

/* Of verdicts, only a payment is taken from a notification. For the rest, a query says more. */
static bool read_news(json_t *fields, bool is_plain, answer *said)
{
    if (!alipay_read_event(fields, said))
        return false;
    if (is_plain && is_paid(fields) && said->concern == CONCERN_NONE &&
        said->kinds == KIND_BIT(KIND_CHARGE) && json_at(fields, "/msg_method") == NULL) {
        said->verdict = read_status(NULL, fields, said);
        said->ask_now = said->verdict != VERDICT_SUCCEEDED;
    }
    return true;
}

static void decode_values(json_t *fields, buffer *storage)
{
    for (void *at = json_object_iter(fields); at != NULL; at = json_object_iter_next(fields, at)) {
        json_t *value = json_object_iter_value(at);
        span text = body_decode(json_span(value), ALIPAY_ENCODING, storage);
        if (text.bytes == storage->bytes)
            json_string_setn(value, text.bytes, text.length);
    }
}

/* The signature is of the bytes as they came, which may be GBK. */
bool alipay_read_notification(const gateway_settings *gateway, const incoming_message *callback,
                              callback_taker *take, void *taker)
{
    const alipay_settings *own = ALIPAY_SETTINGS(gateway);
    json_t *fields = form_read_bytes(callback->body);
    buffer text = { 0 };
    bool is_plain = add_signed_fields(fields, &text);
    bool genuine = fields != NULL &&
                   wallet_verify(&own->wallet, buffer_span(&text), json_text_at(fields, "/sign"));
    buffer decoded = { 0 };
    decode_values(fields, &decoded);
    answer said;
    if (genuine && is_for_us(own, fields) && read_news(fields, is_plain, &said))
        take(taker, &said, body_decode(buffer_span(&text), ALIPAY_ENCODING, &decoded));
    buffer_free(&decoded);
    buffer_free(&text);
    json_decref(fields);
    return genuine;
}
