#include "sandbox/protocols/wallet.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <xxhash.h>

#include "base/crypto.h"
#include "base/scan.h"
#include "gateway/reading.h"
#include "sandbox/rewording.h"

bool wallet_open(mock_gateway *gateway, error *problem)
{
    const mock_credentials *known = &gateway->credentials;
    return (known->merchant != NULL && known->merchant_key.length > 0 &&
            known->gateway_key.length > 0) ||
           FAIL(problem, ERROR_INVALID,
                "this type needs --merchant, --merchant-key and --gateway-key");
}

bool visit_refuse(visit *call, wallet_error reported, const char *message)
{
    buffer *out = &call->reply->body;
    call->reply->status = reported.status;
    json_open(out, NULL, '{');
    json_put_word(out, "code", reported.code);
    json_put_text(out, "message", message);
    json_close(out, '}');
    return false;
}

span parameter_in(span list, const char *name)
{
    while (list.length > 0) {
        span value = span_take_until(&list, ",");
        if (span_is(span_take_until(&value, "="), name)) {
            bool is_quoted = value.length >= 2 && value.bytes[0] == '"';
            return is_quoted ? (span){ value.bytes + 1, value.length - 2 } : value;
        }
    }
    return list;
}

bool visit_is_signed(const visit *call, span text, span signature)
{
    return rsa_verify(&call->gateway->credentials.merchant_key, text, signature);
}

bool timestamp_is_fresh(span ticks, int64_t ms_each)
{
    int64_t now = clock_wall().unix_ms;
    return span_to_integer(ticks, (now - MINUTES(5).ms) / ms_each, (now + MINUTES(5).ms) / ms_each,
                           &now);
}

wallet_seal wallet_seal_of(const mock_gateway *gateway, span body, int64_t ms_each)
{
    wallet_seal seal;
    snprintf(seal.timestamp, sizeof seal.timestamp, "%" PRId64, clock_wall().unix_ms / ms_each);
    TEXT_COPY(seal.nonce, span_of(nonce_make().text));
    buffer text = { 0 };
    buffer signature = { 0 };
    buffer_printf(&text, "%s\n%s\n%.*s\n", seal.timestamp, seal.nonce, SPAN_ARGUMENTS(body));
    rsa_sign(&gateway->credentials.gateway_key, buffer_span(&text), &signature);
    TEXT_COPY(seal.signature, buffer_span(&signature));
    buffer_free(&signature);
    buffer_free(&text);
    return seal;
}

bool visit_needs(const visit *call, const char *pointer, size_t most_bytes, error *problem)
{
    size_t length = json_text_at(call->body, pointer).length;
    return (length > 0 && length <= most_bytes) ||
           FAIL(problem, ERROR_INVALID, "%s must be a string of 1 to %zu bytes", pointer,
                most_bytes);
}

bool visit_take_key(visit *call, span number, size_t least, size_t most, const char *punctuation,
                    error *problem)
{
    instruction *order = &call->asked.instruction;
    bool good = number.length >= least && number.length <= most && TEXT_COPY(order->key, number) &&
                TEXT_COPY(order->reference, number);
    for (const char *next = order->key; good && *next != '\0'; next++)
        good = isalnum((unsigned char)*next) || strchr(punctuation, *next) != NULL;
    return good || FAIL(problem, ERROR_INVALID,
                        "its number must be %zu to %zu letters, digits and any of %s", least, most,
                        punctuation);
}

entry_result visit_send(visit *call, booking **entry)
{
    instruction *order = &call->asked.instruction;
    TEXT_COPY(order->currency, SPAN_LITERAL("CNY"));
    order->body_digest = XXH3_64bits(call->request->body.bytes, call->request->body.length);
    if (order->kind == BOOK_CHARGE && call->met.effect == EFFECT_DECLINE) {
        call->asked.stays_payable = true;
        call->asked.is_decided_later = false;
    }
    return mock_send(call->gateway, &call->asked, &call->met, entry);
}

booking *visit_find(visit *call, wallet_error not_found)
{
    const instruction *order = &call->asked.instruction;
    if (books_look_up(&call->gateway->books, order->kind, order->key) != NULL)
        return books_find_key(&call->gateway->books, order->key);
    visit_refuse(call, not_found, "there is none of that number");
    return NULL;
}

time_text china_time(wall_time time, bool with_offset)
{
    time_text written = { "" };
    struct tm parts;
    gmtime_r(&(time_t){ (time.unix_ms + HOURS(8).ms) / 1000 }, &parts);
    strftime(written.text, sizeof written.text, with_offset ? "%FT%T+08:00" : "%F %T", &parts);
    return written;
}

static void meet_fault(const wallet_manner *manner, const wallet_route *route, visit *call)
{
    call->met = mock_choose_fault(call->gateway, &call->asked, call->reply);
    if (call->met.wording == SAY_INVALID)
        visit_refuse(call, manner->invalid, "that is its fate");
    else if (call->met.wording == SAY_NOT_FOUND)
        visit_refuse(call, route->not_found, "that is its fate");
    else if (route->asks == ASKS_QUERY && call->gateway->refuses_queries)
        visit_refuse(call, manner->broken, "there are no queries");
    else if (route->asks != ASKS_STEP || call->met.effect != EFFECT_NONE)
        route->answer(call);
    /* The signature must cover the new words, so this cannot be left to mock_conclude. */
    if (call->met.wording == SAY_ERROR || call->met.wording == SAY_STATE) {
        reword_reply(call->gateway->type, &call->met, call->reply);
        call->met.wording = SAY_TRUTH;
    }
}

void wallet_serve(const wallet_manner *manner, visit call)
{
    const wallet_route *route = manner->routes;
    while (route->path != NULL && (strcmp(route->method, call.request->method) != 0 ||
                                   fnmatch(route->path, call.request->path, FNM_PATHNAME) != 0))
        route++;
    if (route->path == NULL) {
        call.reply->status = 404;
        return;
    }
    error problem;
    call.asked = (mock_request){ .asks = route->asks, .instruction.kind = route->kind };
    call.body = json_read(call.request->body, &problem);
    call.reply->status = 200;
    if (manner->admit(&call)) {
        if (route->read(&call, &problem))
            meet_fault(manner, route, &call);
        else
            visit_refuse(&call, manner->invalid, problem.text);
        manner->sign(&call);
    }
    json_decref(call.body);
    mock_conclude(call.gateway, call.request, &call.asked, &call.met, call.reply);
}
