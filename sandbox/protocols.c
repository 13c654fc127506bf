#include "sandbox/protocols.h"

#include "base/json.h"

#define ADDRESS_OF_PROTOCOL(type) &type##_protocol,
static const protocol *const protocols[] = { EACH_PROTOCOL(ADDRESS_OF_PROTOCOL) NULL };

const protocol *protocol_named(const char *name, error *problem)
{
    for (const protocol *const *type = protocols; *type != NULL; type++)
        if (strcmp(name, (*type)->name) == 0)
            return *type;
    buffer names = { 0 };
    for (const protocol *const *type = protocols; *type != NULL; type++)
        buffer_printf(&names, "%s%s", names.length > 0 ? ", " : "", (*type)->name);
    error_set(problem, ERROR_INVALID, "\"%s\" is not supported: the types are %s", name,
              buffer_text(&names));
    buffer_free(&names);
    return NULL;
}

const statement_writer *statement_writer_named(span name)
{
    for (const protocol *const *type = protocols; *type != NULL; type++)
        if (span_is(name, (*type)->statements->name))
            return (*type)->statements;
    return NULL;
}

static void say_error(const protocol *type, const injected_fault *fault, sandbox_reply *reply)
{
    buffer *out = &reply->body;
    reply->status = fault->status;
    buffer_cut(out, 0);
    json_open(out, NULL, '{');
    if (type->put_error != NULL)
        type->put_error(fault->status, fault_word(fault), out);
    else
        json_put_word(out, "code", fault_word(fault));
    json_close(out, '}');
}

static void say_state(const protocol *type, const injected_fault *fault, sandbox_reply *reply)
{
    error unreadable;
    json_t *body = json_read(buffer_span(&reply->body), &unreadable);
    if (body == NULL)
        return;
    for (size_t i = 0; i < COUNT_OF(type->state_members); i++) {
        const char *member = type->state_members[i];
        if (member != NULL && json_object_get(body, member) != NULL)
            json_object_set_new(body, member, json_string(fault_word(fault)));
    }
    buffer_cut(&reply->body, 0);
    json_add_compact(&reply->body, body);
    json_decref(body);
}

void protocol_rewrite_reply(const protocol *type, const injected_fault *fault, sandbox_reply *reply)
{
    if (fault->answer == SAY_ERROR)
        say_error(type, fault, reply);
    else if (fault->answer == SAY_STATE && reply->status / 100 == 2)
        say_state(type, fault, reply);
}
