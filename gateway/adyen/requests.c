#include "base/scan.h"
#include "gateway/adyen/parts.h"
#include "gateway/amounts.h"
#include "gateway/body.h"
#include "gateway/data.h"
#include "gateway/form.h"
#include "gateway/reading.h"

enum { LEAST_SHOPPER_BYTES = 3, MOST_NAME_BYTES = 256 };

/* clang-format off */
static const currency_exponent exponents[] = {
    { { "CVE" }, 0 }, { { "DJF" }, 0 }, { { "GNF" }, 0 }, { { "IDR" }, 0 }, { { "JPY" }, 0 },
    { { "KMF" }, 0 }, { { "KRW" }, 0 }, { { "PYG" }, 0 }, { { "RWF" }, 0 }, { { "UGX" }, 0 },
    { { "VND" }, 0 }, { { "VUV" }, 0 }, { { "XAF" }, 0 }, { { "XOF" }, 0 }, { { "XPF" }, 0 },
    { { "CLP" }, 2 }, { { "ISK" }, 2 },
    { { "BHD" }, 3 }, { { "IQD" }, 3 }, { { "JOD" }, 3 }, { { "KWD" }, 3 }, { { "LYD" }, 3 },
    { { "OMR" }, 3 }, { { "TND" }, 3 },
    { { "" }, 0 },
};
/* clang-format on */

/* Leaves the body's object open. */
static void begin(const gateway_settings *gateway, const char *path, outgoing_request *request)
{
    buffer_add_text(&request->path, path);
    request_add_header(request, "X-API-Key: ", gateway->api_key);
    request_add_header(request, "Content-Type: ", "application/json");
    json_open(&request->body, NULL, '{');
    json_put_text(&request->body, "merchantAccount", ADYEN_SETTINGS(gateway)->merchant_account);
}

static bool put_amount(money amount, buffer *body, error *problem)
{
    int64_t units = 0;
    if (!amount_by_table(amount, exponents, &units, problem))
        return false;
    json_open(body, "amount", '{');
    json_put_integer(body, "value", units);
    json_put_word(body, "currency", amount.currency.code);
    json_close(body, '}');
    return true;
}

static bool put_model(call_order *order, buffer *body, error *problem)
{
    span model = SPAN_LITERAL("UnscheduledCardOnFile");
    if (order_has(order, "recurring_model"))
        model = json_text_at(order_data(order), "/recurring_model");
    json_put_span(body, "recurringProcessingModel", model);
    return span_is(model, "UnscheduledCardOnFile") || span_is(model, "Subscription") ||
           span_is(model, "CardOnFile") ||
           FAIL(problem, ERROR_INVALID,
                "data.recurring_model must be Subscription, UnscheduledCardOnFile or CardOnFile");
}

static bool put_metadata(call_order *order, buffer *body, error *problem)
{
    json_t *pairs = data_metadata(order, problem);
    if (pairs == NULL)
        return false;
    if (json_object_size(pairs) > 0) {
        json_put_raw(body, "metadata", (span){ 0 });
        json_add_canonical(body, pairs);
    }
    json_decref(pairs);
    return true;
}

static bool put_stored_card(call_order *order, buffer *body, error *problem)
{
    span shopper;
    span card;
    if (!order_text(order, "customer", MOST_NAME_BYTES, &shopper, problem) ||
        !order_text(order, "payment_method", MOST_NAME_BYTES, &card, problem))
        return false;
    if (shopper.length < LEAST_SHOPPER_BYTES)
        return FAIL(problem, ERROR_INVALID, "data.customer must have at least %d characters",
                    LEAST_SHOPPER_BYTES);
    json_open(body, "paymentMethod", '{');
    json_put_word(body, "type", "scheme");
    json_put_span(body, "storedPaymentMethodId", card);
    json_close(body, '}');
    json_put_span(body, "shopperReference", shopper);
    json_put_word(body, "shopperInteraction", "ContAuth");
    /* The schema demands one, though no shopper is there to return. */
    json_put_word(body, "returnUrl", "https://example.com/");
    return put_model(order, body, problem) &&
           data_put_details(order, json_put_span, body, problem) &&
           put_metadata(order, body, problem);
}

static bool name_payment(const call_summary *about, buffer *path, error *problem)
{
    buffer_add_text(path, "/");
    if (!path_add_segment(path, span_of(about->charge_id.text)))
        return FAIL(problem, ERROR_INVALID, "its charge's pspReference is not known");
    /* A reversal cancels or refunds, so it need not be known whether the charge was captured. */
    buffer_add_text(path, about->kind == KIND_VOID ? "/reversals" : "/refunds");
    return true;
}

static bool build(call_order *order, outgoing_request *request, error *problem)
{
    const call_summary *about = order->about;
    buffer *body = &request->body;

    begin(about->gateway, "/payments", request);
    request_add_header(request, "Idempotency-Key: ", about->key.text);
    json_put_text(body, "reference", about->key.text);
    bool built = (about->kind == KIND_VOID || put_amount(about->amount, body, problem)) &&
                 (about->kind == KIND_CHARGE ? put_stored_card(order, body, problem)
                                             : name_payment(about, &request->path, problem));
    json_close(body, '}');
    return built;
}

static void probe(const gateway_settings *gateway, outgoing_request *request)
{
    begin(gateway, "/paymentMethods", request);
    json_close(&request->body, '}');
}

bool adyen_read_amount(json_t *message, answer *said)
{
    json_t *units = json_at(message, "/amount/value");
    return json_at(message, "/amount") == NULL ||
           (json_is_integer(units) &&
            answer_set_units(said, json_integer_value(units),
                             json_text_at(message, "/amount/currency"), exponents));
}

static bool read_details(json_t *body, const char *key_pointer, answer *said)
{
    return READ_NAME(json_at(body, "/pspReference"), said->id.text) &&
           READ_NAME(json_at(body, key_pointer), said->key.text) && adyen_read_amount(body, said);
}

static const char unreadable[] = "its references or amount are missing, wrong or cannot be read";

static verdict read_payment(json_t *body, answer *said)
{
    static const status_meaning results[] = {
        { "Authorised", VERDICT_SUCCEEDED },
        { "Refused", VERDICT_DECLINED },
        { "Error", VERDICT_DECLINED },
        { "Cancelled", VERDICT_DECLINED },
        { "Pending", VERDICT_ACCEPTED },
        { "Received", VERDICT_ACCEPTED },
        { "RedirectShopper", VERDICT_ACCEPTED },
        { "IdentifyShopper", VERDICT_ACCEPTED },
        { "ChallengeShopper", VERDICT_ACCEPTED },
        { "PresentToShopper", VERDICT_ACCEPTED },
        { 0 },
    };
    verdict claimed = verdict_of_status(results, json_text_at(body, "/resultCode"));
    if (claimed != VERDICT_SUCCEEDED &&
        (!READ_NAME(json_at(body, "/refusalReason"), said->code.text) ||
         said->code.text[0] == '\0'))
        (void)READ_NAME(json_at(body, "/resultCode"), said->code.text);
    bool is_whole = read_details(body, "/merchantReference", said) &&
                    (claimed != VERDICT_SUCCEEDED || said->id.text[0] != '\0');
    if (!is_whole)
        return answer_is_flawed(said, unreadable);
    return claimed != VERDICT_UNKNOWN
               ? claimed
               : answer_has_unlisted_state(said, json_at(body, "/resultCode"));
}

static verdict read_modification(const call_summary *about, json_t *body, answer *said)
{
    bool is_whole = read_details(body, "/reference", said) && said->id.text[0] != '\0' &&
                    span_is(json_text_at(body, "/paymentPspReference"), about->charge_id.text);
    if (!is_whole)
        return answer_is_flawed(said, unreadable);
    json_t *state = json_at(body, "/status");
    return span_is(json_span(state), "received") ? VERDICT_ACCEPTED
                                                 : answer_has_unlisted_state(said, state);
}

/* The credential lacks a role, or the merchant account is not one that it may use. */
static bool is_of_the_account(span code)
{
    return span_is(code, "010") || span_is(code, "901");
}

/* No stored card was found, or no acquirer takes it, so nothing has reached an issuer. Adyen may
 * give these with a 500. */
static bool is_of_the_card(span code)
{
    return span_is(code, "800") || span_is(code, "803") || span_is(code, "905") ||
           span_begins_with(code, "905_");
}

static failure_class read_error(const incoming_message *reply, json_t *body, answer *said)
{
    span code = json_text_at(body, "/errorCode");
    bool is_transient = span_is(message_header(reply, "transient-error"), "true");
    failure_class cause = failure_class_of_status(reply->status);
    (void)READ_NAME(json_at(body, "/errorCode"), said->code.text);
    /* The first request under this key is still running. */
    if (span_is(code, "704"))
        return FAILURE_NONE;
    if (cause != FAILURE_FAILING || (is_transient && span_is(code, "703"))) {
        said->verdict = VERDICT_NOT_EXECUTED;
        return cause;
    }
    /* Without a code it is not Adyen that speaks, but something on the way to it. */
    if (code.length == 0 || is_transient)
        return cause;
    if (is_of_the_account(code)) {
        said->verdict = VERDICT_NOT_EXECUTED;
        return FAILURE_MISCONFIGURED;
    }
    if (reply->status == 400 || reply->status == 422 || is_of_the_card(code)) {
        said->verdict = VERDICT_REJECTED;
        return FAILURE_NONE;
    }
    /* The issuer may have acted, and Adyen says not to try again. */
    said->key_is_poisoned = reply->status / 100 == 5;
    span type = json_text_at(body, "/errorType");
    bool is_of_the_request =
        reply->status / 100 == 4 || span_is(type, "validation") || span_is(type, "configuration");
    return is_of_the_request ? FAILURE_NONE : cause;
}

static failure_class read_reply(const call_summary *about, const incoming_message *reply,
                                answer *said)
{
    json_t *body = body_read(reply, NULL, said);
    failure_class cause = FAILURE_NONE;
    if (reply->status / 100 != 2) {
        cause = read_error(reply, body, said);
    } else {
        said->verdict = about->kind == KIND_CHARGE ? read_payment(body, said)
                                                   : read_modification(about, body, said);
        if (said->verdict == VERDICT_UNKNOWN && said->code.text[0] == '\0' &&
            json_at(body, "/resultCode") == NULL)
            cause = FAILURE_FAILING;
    }
    json_decref(body);
    return cause;
}

const adapter adyen_adapter = {
    .kinds = KIND_BIT(KIND_CHARGE) | KIND_BIT(KIND_REFUND) | KIND_BIT(KIND_VOID),
    .build = build,
    .read_reply = read_reply,
    .read_callback = adyen_read_callback,
    .acknowledgement = { 200, "text/plain", "[accepted]" },
    .probe = probe,
};
