/* The request of one operation: its method, path, headers and body. */
#include <string.h>
#include <strings.h>

#include "gateway/http/compiler/compiler.h"

/* A shorter secret could be in a template, or in an answer, by chance. */
enum { MOST_HEADERS = 32, LEAST_SECRET_BYTES = 8 };

static const fill_set signing_fills = FILL_RANGE(FILL_TIMESTAMP, FILL_SIGNATURE);

bool says_none(const char *text)
{
    return text != NULL && strcmp(text, "none") == 0;
}

const char *operation_text(const operation_reading *at, const char *name)
{
    return at->own != NULL ? section_text(at->own, name) : NULL;
}

/* The placeholders that this operation has a value for, outside its headers. */
static fill_set fills_of(const operation_reading *at)
{
    const operation_defaults *usual = at->usual;
    fill_set fills = FILL_RANGE(FILL_KEY, FILL_ATTEMPT) | FILL_RANGE(FILL_ID, FILL_DATA);
    if (job_kind_has_amount(usual->kind))
        fills |= FILL_RANGE(FILL_AMOUNT, FILL_CURRENCY_LOWER);
    if (job_kinds[usual->kind].names_charge)
        fills |= FILL_RANGE(FILL_CHARGE_GATEWAY_ID, FILL_CHARGE_KEY) |
                 FILL_RANGE(FILL_CHARGE_ID, FILL_CHARGE_DATA);
    if (job_kinds[usual->kind].names_charge && usual->call == CALL_SEND)
        fills |= FILL_RANGE(FILL_REFUNDED, FILL_REFUND_TOTAL_MINOR);
    /* While a step is read, this counts those before it. */
    if (at->gateway->policy.steps[usual->kind] > 0)
        fills |= FILL_BIT(FILL_STEP_ID);
    if (usual->call != CALL_SEND && usual->call != CALL_PREPARE)
        fills |= FILL_BIT(FILL_GATEWAY_ID);
    else if (usual->call == CALL_SEND && job_kinds[usual->kind].is_order &&
             at->gateway->policy.order_lifetime.ms != 0)
        fills |= FILL_BIT(FILL_PAYABLE_UNTIL);
    return usual->call == CALL_NONE ? 0 : fills;
}

static fill_set credential_fills(const operation_reading *at)
{
    return (at->gateway->api_key[0] != '\0' ? FILL_BIT(FILL_API_KEY) : 0) |
           (at->gateway->api_user[0] != '\0' ? FILL_BIT(FILL_API_USER) : 0);
}

/* What is as in the default protocol leaves no mark, and so takes no room in a job's record. */
static void note_fingerprint(const operation_reading *at, const char *text)
{
    if (at->usual->call == CALL_SEND || at->usual->call == CALL_PREPARE)
        gateway_add_fingerprint(at->gateway, KIND_BIT(at->usual->kind), span_of(text));
}

static bool holds_secret(const gateway_settings *gateway, const char *text)
{
    for (uint32_t i = 0; i < gateway->secret_count; i++)
        if (strlen(gateway->secrets[i]) >= LEAST_SECRET_BYTES &&
            strstr(text, gateway->secrets[i]) != NULL)
            return true;
    return false;
}

/* A path or a body, or a part of one. `name` is the setting. */
static bool add_path_or_body(operation_reading *at, const char *name, const char *text,
                             template_kind kind, error *problem)
{
    http_operation *made = at->made;
    if (operation_text(at, name) != NULL)
        note_fingerprint(at, text);
    bool names_secret = (template_fills(text) & FILL_BIT(FILL_API_KEY)) != 0;
    made->has_secret_in_body |= names_secret;
    if (holds_secret(at->gateway, text) || (names_secret && kind == AS_PATH))
        return REFUSE(at->place, name, problem,
                      "it is kept in the history, so a secret can go only in a header, or in a "
                      "body as {api_key}");
    at->fills |= template_fills(text);
    return template_compile(HTTP_SETTINGS(at->gateway), text, kind,
                            fills_of(at) | credential_fills(at),
                            kind == AS_PATH ? &made->path : &made->body, problem) ||
           BLAME(at->place, name, problem);
}

static bool read_document(operation_reading *at, const char *name, template_kind kind,
                          error *problem)
{
    if (operation_text(at, name) == NULL)
        return add_path_or_body(at, name, at->usual->json, kind, problem);
    buffer whole = { 0 };
    const char *line = NULL;
    for (uint32_t i = 0; (line = section_item(at->own, name, i)) != NULL; i++)
        buffer_add_text(&whole, line);
    bool good = add_path_or_body(at, name, buffer_text(&whole), kind, problem);
    buffer_free(&whole);
    return good;
}

/* Sets `content_type` to a header, if there is a body. */
static bool read_body(operation_reading *at, const char **content_type, error *problem)
{
    const char *json = operation_text(at, "json");
    bool is_form = operation_text(at, "form") != NULL;
    bool is_get = strcmp(at->made->method, "GET") == 0;
    if (json != NULL && is_form)
        return REFUSE(at->place, "form", problem, "json is set too: keep one of them");
    if (operation_text(at, "xml") != NULL) {
        *content_type = "Content-Type: application/xml";
        if (json != NULL || is_form || is_get)
            return REFUSE(at->place, "xml", problem,
                          is_get ? "a GET has no body"
                                 : "json or form is set too: keep one of them");
        return read_document(at, "xml", AS_XML, problem);
    }
    if (says_none(json))
        note_fingerprint(at, json);
    if (says_none(json) || (json == NULL && !is_form && (at->usual->json == NULL || is_get)))
        return true;
    if (is_get)
        return REFUSE(at->place, is_form ? "form" : "json", problem, "a GET has no body");
    *content_type = is_form ? "Content-Type: application/x-www-form-urlencoded"
                            : "Content-Type: application/json";
    const char *field = NULL;
    for (uint32_t i = 0; is_form && (field = section_item(at->own, "form", i)) != NULL; i++)
        if (!add_path_or_body(at, "form", field, AS_FORM_FIELD, problem))
            return false;
    return is_form || read_document(at, "json", AS_JSON, problem);
}

typedef struct {
    const char *text;
    const section *from; /* NULL for one of ours */
} header;

/* The whole line, if it has no colon. */
static const char *value_of(const char *line)
{
    const char *colon = strchr(line, ':');
    return colon != NULL ? colon + 1 + strspn(colon + 1, " ") : line;
}

static bool is_named(const char *line, const char *other)
{
    return strncasecmp(line, other, strcspn(other, ":") + 1) == 0;
}

/* Of "X-Auth: Token abc", the last word. NULL if the header does not look like one that has any. */
static const char *credential_in(const char *line)
{
    static const char *const hints[] = { "auth", "key", "token", "secret", "password", "cookie" };
    const char *space = strrchr(value_of(line), ' ');
    const char *word = space != NULL ? space + 1 : value_of(line);
    for (size_t i = 0; i < COUNT_OF(hints); i++) {
        const char *found = strcasestr(line, hints[i]);
        if (found != NULL && found < value_of(line) && template_fills(line) == 0 &&
            strlen(word) >= LEAST_SECRET_BYTES)
            return word;
    }
    return NULL;
}

static bool check_header(const operation_reading *at, const char *line, error *problem)
{
    static const char *const reserved[] = { "Host:", "Content-Length:", "Transfer-Encoding:",
                                            "Connection:", "Expect:" };
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        if (is_named(line, reserved[i]))
            return FAIL(problem, ERROR_INVALID, "%s is set by the connection", reserved[i]);
    const char *credential = credential_in(line);
    if (credential == NULL && !holds_secret(at->gateway, line))
        note_fingerprint(at, line);
    return gateway_add_secret(at->gateway, span_of(credential)) ||
           FAIL(problem, ERROR_INVALID, "a gateway has at most %d secrets, each under %d bytes",
                GATEWAY_MOST_SECRETS, SETTINGS_SECRET_BYTES);
}

static bool add_header(operation_reading *at, header given, bool is_signed, error *problem)
{
    http_settings *table = HTTP_SETTINGS(at->gateway);
    http_run *run = is_signed ? &at->made->signed_headers : &at->made->headers;
    fill_set fills = template_fills(given.text);
    fill_set allowed = fills_of(at) | credential_fills(at);
    if (is_signed)
        allowed = (allowed & FILL_RANGE(FILL_KEY, FILL_API_KEY)) | signing_fills;
    if (table->hmac_secret[0] == '\0')
        allowed &= ~FILL_BIT(FILL_SIGNATURE);
    /* A probe is for no job, and goes without those of all operations' headers that need one. */
    bool needs_a_job =
        at->usual->call == CALL_NONE && given.from == at->all && (fills & ~allowed) != 0;
    if (is_signed != ((fills & signing_fills) != 0) || needs_a_job)
        return true;
    at->fills |= fills;
    return ((given.from == NULL || check_header(at, given.text, problem)) &&
            (value_of(given.text)[0] == '\0' ||
             template_compile(table, given.text, AS_HEADER, allowed, run, problem))) ||
           BLAME(given.from != NULL ? given.from : at->place, "headers", problem);
}

/* Of those with one name, the last counts. */
static bool add_headers(operation_reading *at, const header *given, size_t count, bool is_signed,
                        error *problem)
{
    for (size_t i = 0; i < count; i++) {
        bool counts = given[i].text != NULL && given[i].text[0] != '\0';
        for (size_t later = i + 1; counts && later < count; later++)
            counts = given[later].text == NULL || !is_named(given[later].text, given[i].text);
        if (counts && !add_header(at, given[i], is_signed, problem))
            return false;
    }
    return true;
}

static bool read_headers(operation_reading *at, const char *content_type, error *problem)
{
    header given[MOST_HEADERS] = { { at->authorization, NULL },
                                   { content_type, NULL },
                                   { at->usual->header, NULL } };
    size_t count = 3;
    const section *sources[] = { at->all, at->own };
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        const char *line = NULL;
        for (uint32_t nth = 0;
             sources[i] != NULL && (line = section_item(sources[i], "headers", nth)) != NULL;
             nth++) {
            if (count == MOST_HEADERS)
                return REFUSE(sources[i], "headers", problem, "there are too many");
            given[count++] = (header){ line, sources[i] };
        }
    }
    return add_headers(at, given, count, false, problem) &&
           add_headers(at, given, count, true, problem);
}

static bool read_method(const operation_reading *at, error *problem)
{
    static const char *const methods[] = { "GET", "POST", "PUT", "PATCH", "DELETE", NULL };
    const char *method = operation_text(at, "method");
    call_kind call = at->usual->call;
    if (method != NULL)
        note_fingerprint(at, method);
    else
        method = at->usual->method;
    if (name_in_list(methods, method) == NULL)
        return REFUSE(at->place, "method", problem, "it must be GET, POST, PUT, PATCH or DELETE");
    bool is_get = strcmp(method, "GET") == 0;
    if (is_get && call == CALL_SEND)
        return REFUSE(at->place, "method", problem,
                      "a proxy may repeat a GET, so one must not move money");
    if (!is_get && (call == CALL_QUERY || call == CALL_NONE) && strcmp(method, "POST") != 0)
        return REFUSE(at->place, "method", problem, "a %s must change nothing: use GET or POST",
                      call == CALL_QUERY ? "query" : "probe");
    return TEXT_COPY(at->made->method, span_of(method));
}

/* Only the id and the whole data are always there, and only as JSON can they not be refused. */
static bool takes_all(const http_settings *table, const http_operation *made)
{
    const http_run runs[] = { made->path, made->headers, made->body };
    size_t wholes = 0;
    for (size_t run = 0; run < COUNT_OF(runs); run++) {
        for (size_t i = 0; i < runs[run].count; i++) {
            const http_piece *piece = &table->pieces[runs[run].first + i];
            bool is_whole = piece->fill == FILL_DATA && piece->pointer == 0;
            wholes += is_whole;
            if (piece->fill >= FILL_ID &&
                (piece->escaping != ESCAPE_JSON || (piece->fill != FILL_ID && !is_whole)))
                return false;
        }
    }
    return wholes <= 1;
}

static const char *operation_path(const operation_reading *at)
{
    const char *own = operation_text(at, "path");
    return own != NULL ? own : at->usual->path;
}

bool requests_share_target(const operation_reading *one, const operation_reading *other)
{
    return strcmp(one->made->method, other->made->method) == 0 &&
           strcmp(operation_path(one), operation_path(other)) == 0;
}

bool requests_share_body(const operation_reading *one, const operation_reading *other)
{
    const http_piece *pieces = HTTP_SETTINGS(one->gateway)->pieces;
    http_run left = one->made->body;
    http_run right = other->made->body;
    bool same = left.count == right.count;
    for (size_t i = 0; same && i < left.count; i++)
        same = pieces[left.first + i].text == pieces[right.first + i].text;
    return same;
}

bool request_read(operation_reading *at, error *problem)
{
    const char *content_type = NULL;
    if (!read_method(at, problem) ||
        !add_path_or_body(at, "path", operation_path(at), AS_PATH, problem) ||
        !read_body(at, &content_type, problem) || !read_headers(at, content_type, problem))
        return false;
    at->made->takes_all = takes_all(HTTP_SETTINGS(at->gateway), at->made);
    return true;
}
