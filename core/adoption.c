#include "core/adoption.h"

#include <string.h>
#include <strings.h>

#include "base/json.h"

static const char *const owned[] = {
    "state",
    "gateway_id",
    "key",
    "time",
    "difference",
    "line",
    "note",
    "ledger_state",
    "ledger_amount",
    "ledger_currency",
    "other_gateway_id",
    "state_after",
};

/* The first of them are the adoption's own. The rest are a report's, and only in a report. */
enum { OWN_MEMBERS = 4 };

bool adoption_owns(const char *name, bool in_report)
{
    for (size_t i = 0; i < (in_report ? COUNT_OF(owned) : OWN_MEMBERS); i++)
        if (strcmp(name, owned[i]) == 0)
            return true;
    return false;
}

bool adoption_move_into_data(json_t *object, error *problem)
{
    json_t *data = json_object_get(object, "data");
    if (json_is_object(object) && (data == NULL || json_is_null(data)))
        json_object_set_new(object, "data", data = must_have(json_object()));
    for (size_t i = 0; i < OWN_MEMBERS; i++) {
        if (json_object_get(data, owned[i]) != NULL)
            return FAIL(problem, ERROR_INVALID,
                        "data: in a job to adopt it may have no member \"%s\"", owned[i]);
        json_object_set(data, owned[i], json_object_get(object, owned[i]));
        json_object_del(object, owned[i]);
    }
    return true;
}

void adoption_move_out_of_data(json_t *object)
{
    json_t *data = json_object_get(object, "data");
    for (size_t i = 0; i < OWN_MEMBERS; i++) {
        json_object_set(object, owned[i], json_object_get(data, owned[i]));
        json_object_del(data, owned[i]);
    }
}

static bool read_state(span text, job_state *state, error *problem)
{
    static const struct {
        const char *word;
        job_state state;
    } words[] = {
        { "succeeded", STATE_SUCCEEDED }, { "failed", STATE_FAILED },
        { "cancelled", STATE_CANCELLED }, { "canceled", STATE_CANCELLED },
        { "review", STATE_REVIEW },       { "unknown", STATE_REVIEW },
        { "pending", STATE_REVIEW },      { "processing", STATE_REVIEW },
        { "submitted", STATE_REVIEW },    { "retrying", STATE_REVIEW },
    };
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        *state = words[i].state;
        if (text.length == strlen(words[i].word) &&
            strncasecmp(text.bytes, words[i].word, text.length) == 0)
            return true;
    }
    if (text.length == 0)
        return FAIL(problem, ERROR_INVALID,
                    "state: it is missing: write succeeded, failed, cancelled or unknown");
    return FAIL(problem, ERROR_INVALID,
                "state: \"%.*s\" is not succeeded, failed, cancelled or unknown",
                (int)(text.length < 64 ? text.length : 64), text.bytes);
}

static bool read_name(const json_t *data, const char *member, char *name, size_t size,
                      error *problem)
{
    const json_t *value = json_object_get(data, member);
    span text = json_span(value);
    return ((value == NULL || json_is_null(value) || json_is_string(value)) &&
            text_is_printable(text) && !text_is_padded(text) && text_copy(name, size, text)) ||
           FAIL(problem, ERROR_INVALID, "%s: it must be printable text of at most %zu bytes",
                member, size - 1);
}

static bool read_members(const json_t *data, adoption *given, error *problem)
{
    span time = json_span(json_object_get(data, "time"));
    if (!read_state(json_span(json_object_get(data, "state")), &given->state, problem) ||
        !read_name(data, "gateway_id", given->id.text, sizeof given->id.text, problem) ||
        !read_name(data, "key", given->key.text, sizeof given->key.text, problem))
        return false;
    if (time.length == 0 || wall_time_parse(time, &given->at, problem))
        return true;
    error_prefix(problem, "time");
    return false;
}

bool adoption_extract(job_request *request, adoption *given, buffer *storage, error *problem)
{
    *given = (adoption){ .state = STATE_REVIEW };
    json_t *data = json_read(request->data, problem);
    bool read = data != NULL && read_members(data, given, problem);
    given->in_report = json_object_get(data, "difference") != NULL;
    for (size_t i = 0; i < (given->in_report ? COUNT_OF(owned) : OWN_MEMBERS); i++)
        json_object_del(data, owned[i]);
    buffer_cut(storage, 0);
    read = read && request_write_data(data, storage, problem);
    json_decref(data);
    request->data = buffer_span(storage);
    request->run_at = request->expires_at = (wall_time){ 0 };
    request->order_key.text[0] = '\0';
    return read;
}

bool adoption_check(const job_request *request, error *problem)
{
    job_request copy = *request;
    buffer storage = { 0 };
    adoption given;
    bool sound = adoption_extract(&copy, &given, &storage, problem);
    buffer_free(&storage);
    return sound;
}
