#include "cli/sandbox/dialect.h"

#include <string.h>
#include <xxhash.h>

#include "core/json.h"

/* Leaves room for the fate that multiplies an amount. */
static const int64_t most_amount_minor = INT64_MAX / 1000;

static bool is_authorised(const sandbox_request *request, const char *api_key)
{
    buffer expected = { 0 };
    buffer_printf(&expected, "Bearer %s", api_key);
    bool same = span_equals(request_header(request, "Authorization"), buffer_span(&expected));
    buffer_free(&expected);
    return same;
}

/* Returns what follows "/charges" or its like; NULL if the path begins with none of them. */
static const char *take_collection(const char *path, booking_kind *kind)
{
    static const char *const collections[BOOK_KINDS] = { "/charges", "/refunds", "/voids",
                                                         "/calls" };
    for (*kind = 0; *kind < BOOK_KINDS; ++*kind)
        if (strncmp(path, collections[*kind], strlen(collections[*kind])) == 0)
            return path + strlen(collections[*kind]);
    return NULL;
}

static bool read_name(const json_t *body, const char *member, char name[BOOK_NAME_BYTES],
                      fault *problem)
{
    span text = json_span(json_object_get(body, member));
    return (text.length > 0 && text_copy(name, BOOK_NAME_BYTES, text)) ||
           FAIL(problem, FAULT_INVALID, "%s must be a string of 1 to %d bytes", member,
                BOOK_NAME_BYTES - 1);
}

static bool read_amount(const json_t *body, instruction *asked, fault *problem)
{
    asked->amount_minor = json_integer_value(json_object_get(body, "amount_minor"));
    if (asked->amount_minor <= 0 || asked->amount_minor > most_amount_minor)
        return FAIL(problem, FAULT_INVALID, "amount_minor must be a positive integer");
    TEXT_COPY(asked->currency, json_span(json_object_get(body, "currency")));
    return strspn(asked->currency, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == 3 ||
           FAIL(problem, FAULT_INVALID, "currency must be three capital letters");
}

static bool read_script(const json_t *body, const char *member, script *steps, fault *problem)
{
    const json_t *given = json_object_get(json_object_get(body, "data"), member);
    if (given == NULL || (json_is_string(given) && json_string_length(given) == 0) ||
        script_parse(json_span(given), steps, problem))
        return true;
    fault_prefix(problem, "data.%s", member);
    return false;
}

static bool read_members(const json_t *body, petition *asked, fault *problem)
{
    instruction *order = &asked->instruction;
    bool undoes = order->kind == BOOK_REFUND || order->kind == BOOK_VOID;
    return read_name(body, "key", order->key, problem) &&
           read_name(body, "reference", order->reference, problem) &&
           (order->kind == BOOK_CALL || read_amount(body, order, problem)) &&
           (!undoes || read_name(body, "charge", order->charge, problem)) &&
           read_script(body, "sandbox", &asked->sends, problem) &&
           read_script(body, "sandbox_query", &asked->queries, problem) &&
           read_script(body, "sandbox_refund", &asked->refunds, problem);
}

static bool read_send(const sandbox_request *request, petition *asked, fault *problem)
{
    json_t *body = json_read(request->body, problem);
    bool good = body != NULL && read_members(body, asked, problem);
    json_decref(body);
    asked->instruction.body_digest = XXH3_64bits(request->body.bytes, request->body.length);
    return good && (span_is(request_header(request, "Idempotency-Key"), asked->instruction.key) ||
                    FAIL(problem, FAULT_INVALID, "the Idempotency-Key header must equal key"));
}

static bool read_request(const sandbox_request *request, petition *asked, fault *problem)
{
    const char *rest = take_collection(request->path, &asked->instruction.kind);
    if (rest != NULL && rest[0] == '\0' && strcmp(request->method, "POST") == 0) {
        asked->asks = ASKS_SEND;
        return read_send(request, asked, problem);
    }
    if (rest != NULL && rest[0] == '/' && strcmp(request->method, "GET") == 0) {
        asked->asks = ASKS_QUERY;
        return TEXT_COPY(asked->instruction.key, span_of(rest + 1)) ||
               FAIL(problem, FAULT_INVALID, "the key is too long");
    }
    return true;
}

static void write_booking(const booking *entry, buffer *body)
{
    json_open(body, NULL, '{');
    json_put_word(body, "id", entry->id);
    json_put_text(body, "key", entry->key);
    json_put_word(body, "status", booking_status_name(entry->status));
    if (entry->status == BOOKING_FAILED)
        json_put_word(body, "code", "insufficient_funds");
    if (entry->kind != BOOK_CALL) {
        json_put_integer(body, "amount_minor", entry->amount_minor);
        json_put_word(body, "currency", entry->currency);
    }
    json_close(body, '}');
}

static void tell(const booking *entry, petition_kind asks, sandbox_reply *reply)
{
    static const unsigned statuses[] = {
        [BOOKING_SUCCEEDED] = 200, [BOOKING_FAILED] = 402, [BOOKING_PROCESSING] = 202
    };
    reply->status = asks == ASKS_SEND ? statuses[entry->status] : 200;
    write_booking(entry, &reply->body);
}

static void refuse(refusal why, const char *detail, sandbox_reply *reply)
{
    static const struct {
        unsigned status;
        const char *code;
    } words[REFUSALS] = {
        [REFUSAL_NO_ROUTE] = { 404, "no_such_route" },
        [REFUSAL_UNAUTHORISED] = { 401, "unauthorized" },
        [REFUSAL_INVALID] = { 400, "invalid_request" },
        [REFUSAL_NO_QUERIES] = { 501, "no_queries" },
        [REFUSAL_NOT_FOUND] = { 404, "not_found" },
        [REFUSAL_KEY_REUSED] = { 422, "key_reused" },
        [REFUSAL_NO_SUCH_CHARGE] = { 422, "no_such_charge" },
        [REFUSAL_EXCEEDS_CHARGE] = { 422, "exceeds_charge" },
    };
    reply->status = words[why].status;
    json_open(&reply->body, NULL, '{');
    json_put_word(&reply->body, why == REFUSAL_NOT_FOUND ? "status" : "code", words[why].code);
    if (detail != NULL)
        json_put_text(&reply->body, "message", detail);
    json_close(&reply->body, '}');
}

const dialect http_dialect = { is_authorised, read_request, tell, refuse, write_booking };
