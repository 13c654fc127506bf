#include "gateway/http.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "gateway/reading.h"

static const char *const collections[JOB_KINDS] = {
    [KIND_CHARGE] = "/charges",
    [KIND_REFUND] = "/refunds",
    [KIND_CALL] = "/calls",
    [KIND_VOID] = "/voids",
};

static void write_body(const call_order *order, buffer *body)
{
    const job_request *asked = order->request;
    json_open(body, NULL, '{');
    json_put_word(body, "key", order->about->key.text);
    json_put_text(body, "reference", asked->id.text);
    if (asked->kind != KIND_CALL) {
        json_put_integer(body, "amount_minor", asked->amount.minor_units);
        json_put_word(body, "currency", asked->amount.currency.code);
    }
    if (order->charge != NULL)
        json_put_text(body, "charge", order->about->charge_id.text);
    json_put_raw(body, "data", asked->data);
    json_close(body, '}');
}

/* A key holds only letters, digits and "-_.:", so it needs no escaping in a path, header or string.
 */
static bool build(call_order *order, outgoing_request *request, fault *problem)
{
    (void)problem;
    const call_summary *about = order->about;
    buffer_add_text(&request->path, collections[about->kind]);
    if (about->gateway->api_key[0] != '\0')
        request_add_header(request, "Authorization: Bearer ", about->gateway->api_key);
    if (about->call == CALL_QUERY) {
        request->method = "GET";
        buffer_add_text(&request->path, "/");
        buffer_add_text(&request->path, about->key.text);
        /* A "not found" out of a cache would be taken for the gateway's word. */
        request_add_header(request, "Cache-Control: ", "no-cache");
        return true;
    }
    request_add_header(request, "Content-Type: ", "application/json");
    request_add_header(request, "Idempotency-Key: ", about->key.text);
    write_body(order, &request->body);
    return true;
}

/* False if something is there and cannot be read, so that it cannot be held against the job. */
static bool read_particulars(json_t *body, answer *said)
{
    const json_t *amount = json_at(body, "/amount_minor");
    char *code = said->amount.currency.code;
    said->has_amount = json_is_integer(amount);
    said->amount.minor_units = json_integer_value(amount);
    bool readable = read_name(json_at(body, "/key"), said->key.text, sizeof said->key.text) &&
                    read_name(json_at(body, "/id"), said->id.text, sizeof said->id.text) &&
                    read_name(json_at(body, "/currency"), code, sizeof said->amount.currency.code);
    for (; *code != '\0'; code++)
        *code = (char)toupper((unsigned char)*code);
    return readable && (said->has_amount || amount == NULL);
}

/* Fills in all but the verdict, and returns what the body alone would have it be. */
static verdict read_body(span text, answer *said, bool *is_whole)
{
    static const struct {
        const char *status;
        verdict meaning;
    } statuses[] = {
        { "succeeded", VERDICT_SUCCEEDED }, { "failed", VERDICT_DECLINED },
        { "processing", VERDICT_ACCEPTED }, { "reversed", VERDICT_REVERSED },
        { "not_found", VERDICT_NOT_FOUND },
    };
    fault unreadable;
    json_t *body = json_read(text, &unreadable);
    verdict claimed = VERDICT_UNKNOWN;
    span status = json_span(json_object_get(body, "status"));
    for (size_t i = 0; i < COUNT_OF(statuses) && claimed == VERDICT_UNKNOWN; i++)
        if (span_is(status, statuses[i].status))
            claimed = statuses[i].meaning;
    READ_NAME(json_at(body, "/code"), said->code.text);
    *is_whole =
        read_particulars(body, said) && (claimed != VERDICT_SUCCEEDED || said->id.text[0] != '\0');
    json_decref(body);
    return claimed;
}

static bool is_refused_at_the_door(uint32_t status)
{
    return status == 401 || status == 403 || status == 404 || status == 405;
}

static verdict judge(uint32_t status, call_kind call, verdict claimed, bool is_whole)
{
    bool denies_payment =
        claimed == VERDICT_UNKNOWN || claimed == VERDICT_DECLINED || claimed == VERDICT_NOT_FOUND;
    if (status / 100 == 2)
        return is_whole && claimed != VERDICT_NOT_FOUND ? claimed : VERDICT_UNKNOWN;
    if (status == 402)
        return is_whole && claimed == VERDICT_DECLINED ? claimed : VERDICT_UNKNOWN;
    if (call == CALL_QUERY)
        return status == 404 && is_whole && claimed == VERDICT_NOT_FOUND ? claimed
                                                                         : VERDICT_UNKNOWN;
    /* A refusal whose body speaks of a payment contradicts itself. */
    if (denies_payment && (status == 400 || status == 422))
        return VERDICT_REJECTED;
    if (denies_payment && (status == 429 || is_refused_at_the_door(status)))
        return VERDICT_NOT_EXECUTED;
    return VERDICT_UNKNOWN;
}

static trouble read_reply(const call_summary *about, const incoming_message *reply, answer *said)
{
    bool is_whole = false;
    verdict claimed = read_body(reply->body, said, &is_whole);
    said->verdict = judge(reply->status, about->call, claimed, is_whole);
    bool tells = said->verdict != VERDICT_UNKNOWN && said->verdict != VERDICT_NOT_EXECUTED;
    return tells ? TROUBLE_NONE : trouble_of_status(reply->status);
}

static bool read_callback(const gateway_settings *gateway, const incoming_message *callback,
                          callback_taker *take, void *taker)
{
    webhook_message message = {
        .id = message_header(callback, "webhook-id"),
        .timestamp = message_header(callback, "webhook-timestamp"),
        .signatures = message_header(callback, "webhook-signature"),
        .body = callback->body,
    };
    if (!webhook_verify(&gateway->as.http.callback_secret, &message, callback->at))
        return false;
    bool is_whole = false;
    answer said = { .verdict = VERDICT_UNKNOWN };
    verdict claimed = read_body(callback->body, &said, &is_whole);
    said.verdict = judge(200, CALL_NONE, claimed, is_whole);
    take(taker, &said, callback->body);
    return true;
}

const adapter http_adapter = {
    .build = build,
    .read_reply = read_reply,
    .read_callback = read_callback,
    .acknowledgement = { 200, "application/json", "{\"stored\":true}" },
};
