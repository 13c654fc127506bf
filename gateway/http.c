#include "gateway/http.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "core/json.h"

static const char *const collections[JOB_KINDS] = {
    [KIND_CHARGE] = "/charges",
    [KIND_REFUND] = "/refunds",
    [KIND_CALL] = "/calls",
    [KIND_VOID] = "/voids",
};

static void write_body(const call_order *order, buffer *body)
{
    const job_request *asked = &order->job->request;
    json_open(body, NULL, '{');
    json_put_word(body, "key", job_key(order->job));
    json_put_text(body, "reference", asked->id.text);
    if (asked->kind != KIND_CALL) {
        json_put_integer(body, "amount_minor", asked->amount.minor_units);
        json_put_word(body, "currency", asked->amount.currency.code);
    }
    if (order->charge != NULL)
        json_put_text(body, "charge", order->charge->status.gateway_id.text);
    json_put_raw(body, "data", asked->data);
    json_close(body, '}');
}

/* A key holds only letters, digits and "-_.:", so it needs no escaping in a path, header or string.
 */
static void build(const call_order *order, outgoing_request *request)
{
    buffer_add_text(&request->path, collections[order->job->request.kind]);
    if (order->gateway->api_key[0] != '\0')
        request_add_header(request, "Authorization: Bearer ", order->gateway->api_key);
    if (order->job->status.lease.call == CALL_QUERY) {
        request->method = "GET";
        buffer_add_text(&request->path, "/");
        buffer_add_text(&request->path, job_key(order->job));
        /* A "not found" out of a cache would be taken for the gateway's word. */
        request_add_header(request, "Cache-Control: ", "no-cache");
        return;
    }
    request->method = "POST";
    request_add_header(request, "Content-Type: ", "application/json");
    request_add_header(request, "Idempotency-Key: ", job_key(order->job));
    write_body(order, &request->body);
}

static bool is_absent(const json_t *value)
{
    return value == NULL || json_is_null(value);
}

/* Ids and codes come as strings or as integers. */
static bool read_name(const json_t *value, char *name, size_t size)
{
    if (json_is_integer(value)) {
        char digits[24];
        snprintf(digits, sizeof digits, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
        return text_copy(name, size, span_of(digits));
    }
    return is_absent(value) || (json_is_string(value) && text_is_printable(json_span(value)) &&
                                text_copy(name, size, json_span(value)));
}

static void read_code(const gateway_settings *gateway, const json_t *value, outcome_code *code)
{
    if (!read_name(value, code->text, sizeof code->text) || code->text[0] == '\0')
        return;
    buffer kept = { 0 };
    adapter_keep_body(gateway, span_of(code->text), &kept);
    TEXT_COPY(code->text, buffer_span(&kept));
    buffer_free(&kept);
}

/* False if something is there and cannot be read, so that it cannot be held against the job. */
static bool read_particulars(const json_t *body, answer *said)
{
    const json_t *amount = json_object_get(body, "amount_minor");
    char *code = said->amount.currency.code;
    said->has_amount = json_is_integer(amount);
    said->amount.minor_units = json_integer_value(amount);
    bool readable =
        read_name(json_object_get(body, "key"), said->key.text, sizeof said->key.text) &&
        read_name(json_object_get(body, "id"), said->id.text, sizeof said->id.text) &&
        read_name(json_object_get(body, "currency"), code, sizeof said->amount.currency.code);
    for (; *code != '\0'; code++)
        *code = (char)toupper((unsigned char)*code);
    return readable && (said->has_amount || is_absent(amount));
}

/* Fills in all but the verdict, and returns what the body alone would have it be. */
static verdict read_body(const gateway_settings *gateway, span text, answer *said, bool *is_whole)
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
    read_code(gateway, json_object_get(body, "code"), &said->code);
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

static trouble read_reply(const gateway_settings *gateway, job_kind kind, call_kind call,
                          const incoming_message *reply, answer *said)
{
    (void)kind;
    bool is_whole = false;
    verdict claimed = read_body(gateway, reply->body, said, &is_whole);
    said->verdict = judge(reply->status, call, claimed, is_whole);
    if (said->verdict != VERDICT_UNKNOWN && said->verdict != VERDICT_NOT_EXECUTED)
        return TROUBLE_NONE;
    if (reply->status == 429)
        return TROUBLE_THROTTLING;
    return is_refused_at_the_door(reply->status) ? TROUBLE_MISCONFIGURED : TROUBLE_FAILING;
}

static bool read_callback(const gateway_settings *gateway, const incoming_message *callback,
                          wall_time now, answer *said)
{
    webhook_message message = {
        .id = span_of(callback->header(callback->source, "webhook-id")),
        .timestamp = span_of(callback->header(callback->source, "webhook-timestamp")),
        .signatures = span_of(callback->header(callback->source, "webhook-signature")),
        .body = callback->body,
    };
    if (!webhook_verify(&gateway->callback_secret, &message, now))
        return false;
    bool is_whole = false;
    verdict claimed = read_body(gateway, callback->body, said, &is_whole);
    said->verdict = judge(200, CALL_NONE, claimed, is_whole);
    return true;
}

const adapter http_adapter = { build, read_reply, read_callback };
