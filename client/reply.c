#include "client/reply.h"

#include <stdio.h>

#include "base/output.h"

const char *member_text(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text != NULL ? text : "";
}

int64_t member_integer(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

bool member_is_true(const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);
    return json_is_true(value);
}

job_state member_state(const json_t *object)
{
    job_state state = JOB_STATES;
    error ignored;
    return job_state_parse(span_of(member_text(object, "state")), &state, &ignored) ? state
                                                                                    : JOB_STATES;
}

short_text member_money(const json_t *object)
{
    short_text shown = { 0 };
    const char *amount = member_text(object, "amount");
    if (amount[0] != '\0')
        snprintf(shown.text, sizeof shown.text, "%s %.3s", group_digits(amount).text,
                 member_text(object, "currency"));
    return shown;
}

short_text member_time(const json_t *object, const char *name)
{
    short_text shown = { 0 };
    span time = span_of(member_text(object, name));
    if (time.length >= sizeof "2030-01-31T09:30:00")
        snprintf(shown.text, sizeof shown.text, "%.10s %.8s", time.bytes, time.bytes + 11);
    return shown;
}
