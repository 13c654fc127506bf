#include "sandbox/rewording.h"

#include "base/json.h"
#include "base/scan.h"

static void put_stripe_error(unsigned status, const char *code, buffer *out)
{
    static const char *const types[] = { "api_error", "card_error", "idempotency_error",
                                         "invalid_request_error" };
    const char *type = status == 402 ? "card_error" : "invalid_request_error";
    if (status >= 500)
        type = "api_error";
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strcmp(code, types[i]) == 0)
            type = code;
    json_open(out, "error", '{');
    json_put_word(out, "type", type);
    if (type != code)
        json_put_word(out, "code", code);
    json_close(out, '}');
}

static void put_adyen_error(unsigned status, const char *code, buffer *out)
{
    const char *type = status == 401 || status == 403 ? "security" : "validation";
    if (status >= 500)
        type = span_begins_with(span_of(code), "905") ? "configuration" : "internal";
    json_put_integer(out, "status", status);
    json_put_word(out, "errorCode", code);
    json_put_word(out, "errorType", type);
}

static void say_error(gateway_type type, const injected_fault *met, sandbox_reply *reply)
{
    buffer *out = &reply->body;
    reply->status = met->status;
    buffer_cut(out, 0);
    json_open(out, NULL, '{');
    if (type == GATEWAY_STRIPE)
        put_stripe_error(met->status, fault_word(met), out);
    else if (type == GATEWAY_ADYEN)
        put_adyen_error(met->status, fault_word(met), out);
    else
        json_put_word(out, "code", fault_word(met));
    json_close(out, '}');
}

static void say_state(const injected_fault *met, sandbox_reply *reply)
{
    static const char *const members[] = { "status", "resultCode", "trade_state", "trade_status",
                                           "refund_status" };
    error unreadable;
    json_t *body = json_read(buffer_span(&reply->body), &unreadable);
    if (body == NULL)
        return;
    for (size_t i = 0; i < COUNT_OF(members); i++)
        if (json_object_get(body, members[i]) != NULL)
            json_object_set_new(body, members[i], json_string(fault_word(met)));
    buffer_cut(&reply->body, 0);
    json_add_compact(&reply->body, body);
    json_decref(body);
}

void reword_reply(gateway_type type, const injected_fault *met, sandbox_reply *reply)
{
    if (met->wording == SAY_ERROR)
        say_error(type, met, reply);
    else if (met->wording == SAY_STATE && reply->status / 100 == 2)
        say_state(met, reply);
}
