#include "ops/parameters.h"

#include <inttypes.h>
#include <string.h>

#include "base/json.h"
#include "base/sensitive/sensitive.h"
#include "gateway/adapter.h"

static bool is_among(const char *name, const char *const *names)
{
    for (; names != NULL && *names != NULL; names++)
        if (strcmp(name, *names) == 0)
            return true;
    return false;
}

static bool has_only(json_t *object, const char *noun, const char *const *names, error *problem)
{
    void *at = json_object_iter(object);
    while (at != NULL && is_among(json_object_iter_key(at), names))
        at = json_object_iter_next(object, at);
    if (at == NULL)
        return true;
    buffer known = { 0 };
    for (; names != NULL && *names != NULL; names++)
        buffer_printf(&known, "%s%s", known.length > 0 ? ", " : "", *names);
    error_set(problem, ERROR_INVALID, "\"%.64s\" is not a %s of this request, which takes %s",
              json_object_iter_key(at), noun, known.length > 0 ? known.bytes : "none");
    buffer_free(&known);
    return false;
}

bool param_has_only(json_t *object, const char *const *names, error *problem)
{
    if (!json_is_object(object))
        return FAIL(problem, ERROR_INVALID, "a JSON object is needed");
    return has_only(object, "field", names, problem);
}

bool param_version(json_t *object, job_version *seen, error *problem)
{
    int64_t count = 0;
    bool valid = param_count(object, "if_version", INT64_MAX, &count, problem);
    seen->value = (uint64_t)count;
    return valid;
}

bool param_blame(bool good, const char *name, error *problem)
{
    if (!good)
        error_prefix(problem, "%s", name);
    return good;
}

span param_get(const op_call *call, const char *name)
{
    return json_span(json_object_get(call->parameters, name));
}

static bool read_wait(op_call *call, error *problem)
{
    span text = param_get(call, "wait");
    call->wait = MILLISECONDS(0);
    if (text.length == 0 || span_is(text, "0"))
        return true;
    return duration_parse(text, &call->wait, problem) &&
           (call->wait.ms <= SECONDS(OP_MOST_WAIT_SECONDS).ms ||
            FAIL(problem, ERROR_INVALID, "the limit is %ds", OP_MOST_WAIT_SECONDS));
}

static bool read_document(op_call *call, error *problem)
{
    json_decref(call->document);
    call->document = call->body.length > 0 ? json_read(buffer_span(&call->body), problem)
                                           : must_have(json_object());
    return call->document != NULL &&
           param_has_only(call->document, call->operation->members, problem);
}

static bool read_whole_parameter(const op_call *call, const char *name, int64_t least,
                                 int64_t *value, error *problem)
{
    span text = param_get(call, name);
    return text.length == 0 || span_to_integer(text, least, INT64_MAX, value) ||
           FAIL(problem, ERROR_INVALID, "%s: it must be a whole number, %" PRId64 " or more", name,
                least);
}

static bool read_page(op_call *call, error *problem)
{
    page_request *page = &call->page;
    int64_t after = 0;
    int64_t rows = OP_USUAL_PAGE_ROWS;
    if (!read_whole_parameter(call, "after", 0, &after, problem) ||
        !read_whole_parameter(call, "limit", 1, &rows, problem))
        return false;
    page->after = (uint64_t)after;
    page->rows = (uint64_t)(rows < OP_MOST_PAGE_ROWS ? rows : OP_MOST_PAGE_ROWS);
    const json_t *order = json_object_get(call->parameters, "order");
    page->newest_first = span_is(json_span(order), "newest");
    return order == NULL || page->newest_first || span_is(json_span(order), "oldest") ||
           FAIL(problem, ERROR_INVALID, "order: it is neither oldest nor newest");
}

bool param_check(op_call *call, error *problem)
{
    const operation *wanted = call->operation;
    return has_only(call->parameters, "parameter", wanted->parameters, problem) &&
           param_blame(read_wait(call, problem), "wait", problem) && read_page(call, problem) &&
           (wanted->members == NULL || read_document(call, problem));
}

bool param_text(json_t *object, const char *name, span *text, error *problem)
{
    json_t *value = json_object_get(object, name);
    if (value == NULL || json_is_null(value))
        return true;
    *text = json_span(value);
    return json_is_string(value) || FAIL(problem, ERROR_INVALID, "%s: it must be a string", name);
}

bool param_count(json_t *object, const char *name, int64_t most, int64_t *count, error *problem)
{
    json_t *value = json_object_get(object, name);
    if (value == NULL || json_is_null(value))
        return true;
    *count = json_integer_value(value);
    return (*count >= 1 && *count <= most) ||
           FAIL(problem, ERROR_INVALID, "%s: it must be an integer from 1 to %" PRId64, name, most);
}

/* Makes the member printable, and leaves it empty if it holds nothing but spaces. */
static bool read_printable(json_t *object, const char *name, char *target, size_t size,
                           error *problem)
{
    span text = { 0 };
    if (!param_text(object, name, &text, problem))
        return false;
    buffer printable = { 0 };
    buffer_add_printable(&printable, text);
    const char *start = buffer_text(&printable) + strspn(buffer_text(&printable), " ");
    bool fits = text_copy(target, size, span_of(start));
    /* Not refused, so that what a reason says never holds up a pause or a cancel. */
    sensitive_mask_in_place(target, size);
    buffer_free(&printable);
    return fits ||
           FAIL(problem, ERROR_INVALID, "%s: it is over the limit of %zu bytes", name, size - 1);
}

bool param_actor_and_reason(const op_call *call, actor_and_reason *why, error *problem)
{
    char claimed[OP_MOST_ACTOR_BYTES + 1];
    if (!read_printable(call->document, "reason", why->reason, sizeof why->reason, problem) ||
        !read_printable(call->document, "actor", claimed, sizeof claimed, problem))
        return false;
    /* What we know comes first, so that no claim can pass for it or crowd it out. */
    buffer actor = { 0 };
    buffer_add_printable(&actor, span_of(call->actor[0] != '\0' ? call->actor : "unknown"));
    if (claimed[0] != '\0')
        buffer_printf(&actor, " (for %s)", claimed);
    TEXT_COPY(why->actor, buffer_span(&actor));
    buffer_free(&actor);
    return true;
}

bool param_check_reason(span reason, const char *name, error *problem)
{
    if (reason.length > OP_MOST_REASON_BYTES || !text_is_printable(reason))
        return FAIL(problem, ERROR_INVALID, "%s: it must be printable, and at most %d bytes", name,
                    OP_MOST_REASON_BYTES);
    return param_blame(sensitive_refuse(reason, SENSITIVE_CARD_DATA, problem), name, problem);
}

/* Empty, which names nobody, if the subject is too long to be a name. */
static endpoint_name endpoint_of(const op_call *call)
{
    endpoint_name name = { 0 };
    TEXT_COPY(name.text, span_of(call->subject.text));
    return name;
}

const gateway_settings *param_gateway(const op_call *call, const settings *config, error *problem)
{
    endpoint_name name = endpoint_of(call);
    const gateway_settings *found = settings_gateway(config, &name);
    if (found == NULL)
        error_set(problem, ERROR_NOT_FOUND, "no gateway is named \"%s\"", call->subject.text);
    return found;
}

const receiver_settings *param_receiver(const op_call *call, const settings *config, error *problem)
{
    endpoint_name name = endpoint_of(call);
    const receiver_settings *found = settings_receiver(config, &name);
    if (found == NULL)
        error_set(problem, ERROR_NOT_FOUND, "no notify section is named \"%s\"",
                  call->subject.text);
    return found;
}

bool param_vet(const void *config, const job_request *request, const job_request *charge,
               error *problem)
{
    return adapter_vet(settings_gateway(config, &request->gateway), request, charge, problem);
}
