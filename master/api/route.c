#include "master/api/route.h"

#include <openssl/crypto.h>
#include <string.h>
#include <strings.h>

#include "base/embed.h"
#include "console/console.h"
#include "ops/operations.h"

/* The time taken depends on the length of what was given, and on nothing about the token: the
 * terminator is compared with the rest, in place of the lengths. */
static bool is_token(span given, const char token[static SETTINGS_SECRET_BYTES])
{
    return given.length > 0 && given.length < SETTINGS_SECRET_BYTES &&
           CRYPTO_memcmp(given.bytes, token, given.length + 1) == 0;
}

right route_right_of(const request_head *head)
{
    static const char scheme[] = "Bearer ";
    if (head->via != LISTENER_API)
        return head->via == LISTENER_LOCAL ? RIGHT_ALL : RIGHT_NONE;
    const char *header = MHD_lookup_connection_value(head->connection, MHD_HEADER_KIND,
                                                     MHD_HTTP_HEADER_AUTHORIZATION);
    if (header == NULL || strncasecmp(header, scheme, sizeof scheme - 1) != 0)
        return RIGHT_NONE;
    header += sizeof scheme - 1;
    span given = span_of(header + strspn(header, " "));
    if (is_token(given, head->tokens->token))
        return RIGHT_ALL;
    return is_token(given, head->tokens->read_token) ? RIGHT_READ : RIGHT_NONE;
}

static bool is_served_by(const operation *candidate, listener_kind kind)
{
    if (candidate->audience == AUDIENCE_GATEWAY || kind == LISTENER_CALLBACKS)
        return candidate->audience == AUDIENCE_GATEWAY && kind == LISTENER_CALLBACKS;
    return candidate->audience != AUDIENCE_LOCAL || kind == LISTENER_LOCAL;
}

static bool is_get(const operation *candidate)
{
    return strcmp(candidate->method, MHD_HTTP_METHOD_GET) == 0;
}

EMBED_TEXT(openapi_document, "master/api/openapi.json");

static bool describe(op_call *call, const settings *config, error *problem)
{
    (void)config;
    (void)problem;
    call->status = 200;
    buffer_add_text(&call->reply, openapi_document);
    return true;
}

const operation op_description = {
    .method = "GET",
    .path = "/v1/openapi.json",
    .prepare = describe,
};

/* What the listeners serve by themselves. */
static const operation *const documents[] = { &op_description, &op_console_page, &op_console_file };

static const operation *find_operation(const request_head *head, span *subject, buffer *allowed)
{
    /* libmicrohttpd leaves out the body of a reply to HEAD. */
    const char *method =
        strcmp(head->method, MHD_HTTP_METHOD_HEAD) == 0 ? MHD_HTTP_METHOD_GET : head->method;
    for (size_t i = 0; i < operation_count + COUNT_OF(documents); i++) {
        const operation *candidate =
            i < operation_count ? operations[i] : documents[i - operation_count];
        if (!is_served_by(candidate, head->via) || !op_has_path(candidate, head->path, subject))
            continue;
        if (strcmp(method, candidate->method) == 0)
            return candidate;
        buffer_add_text(allowed, allowed->length > 0 ? ", " : "");
        buffer_add_text(allowed, is_get(candidate) ? "GET, HEAD" : candidate->method);
    }
    return NULL;
}

/* False if the result holds a NUL, or is otherwise not printable. */
static bool decode(span escaped, buffer *plain)
{
    buffer_add_span(plain, escaped);
    buffer_cut(plain, MHD_http_unescape(plain->bytes));
    return text_is_printable(buffer_span(plain));
}

static bool refuse(op_call *call, unsigned status, const char *detail)
{
    op_refuse(call, status, detail);
    return false;
}

static bool take_subject(span escaped, op_call *call)
{
    buffer plain = { 0 };
    bool valid = decode(escaped, &plain) && TEXT_COPY(call->subject.text, buffer_span(&plain));
    buffer_free(&plain);
    return valid || refuse(call, 404, "nothing has that name: it is too long, or not printable");
}

static bool add_parameter(op_call *call, const buffer *name, const buffer *value, error *problem)
{
    if (call->parameters == NULL)
        call->parameters = must_have(json_object());
    if (json_object_get(call->parameters, name->bytes) != NULL)
        return FAIL(problem, ERROR_INVALID, "the parameter \"%.64s\" is given twice", name->bytes);
    json_object_set_new(call->parameters, name->bytes, must_have(json_string(value->bytes)));
    return true;
}

static enum MHD_Result take_parameter(void *call, enum MHD_ValueKind kind, const char *escaped_name,
                                      const char *escaped_value)
{
    (void)kind;
    buffer name = { 0 };
    buffer value = { 0 };
    error problem;
    bool taken = decode(span_of(escaped_name), &name) && decode(span_of(escaped_value), &value)
                     ? add_parameter(call, &name, &value, &problem)
                     : FAIL(&problem, ERROR_INVALID, "the query is not printable UTF-8");
    if (!taken)
        op_fail(call, &problem);
    buffer_free(&name);
    buffer_free(&value);
    return taken ? MHD_YES : MHD_NO;
}

bool route_request(const request_head *head, right held, op_call *call, buffer *allowed)
{
    span subject = { 0 };
    const operation *wanted = find_operation(head, &subject, allowed);
    bool open_to_all = wanted != NULL && wanted->audience == AUDIENCE_ANYONE;
    if (head->via == LISTENER_API && held == RIGHT_NONE && !open_to_all)
        return refuse(call, 401, "send the API's token, as \"Authorization: Bearer TOKEN\"");
    if (wanted == NULL && allowed->length > 0)
        return refuse(call, 405, "this path does not take that method; see the Allow header");
    if (wanted == NULL)
        return refuse(call, 404, "there is no such path; a '/' in an id is written %2F");
    if (held == RIGHT_READ && !is_get(wanted))
        return refuse(call, 403, "this token can only read");

    call->operation = wanted;
    call->read_only = held == RIGHT_READ;
    if (subject.length > 0 && !take_subject(subject, call))
        return false;
    /* A gateway may add what it likes to its callback's URL, and no signature covers that. */
    if (head->via != LISTENER_CALLBACKS)
        MHD_get_connection_values(head->connection, MHD_GET_ARGUMENT_KIND, take_parameter, call);
    return call->status == 0;
}
