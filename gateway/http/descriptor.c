#include <string.h>

#include "gateway/http/parts.h"

extern const gateway_descriptor http_descriptor;

/* The "a" of {data.a.b}; empty for {data} and for any other piece. */
static span member_in(const http_settings *table, const http_piece *piece)
{
    if ((piece->fill != FILL_DATA && piece->fill != FILL_CHARGE_DATA) || piece->pointer == 0)
        return (span){ 0 };
    const char *pointer = table->texts + piece->pointer + 1;
    return (span){ pointer, strcspn(pointer, "/") };
}

/* The operations that a user has not written have {data} by default, so the charge's decides. */
static bool is_sent_all_data(const http_settings *table)
{
    const http_operation *send = &table->operations[HTTP_SEND + KIND_CHARGE];
    const http_run runs[] = { send->body, send->path, send->headers };
    for (const http_run *run = runs; run < runs + COUNT_OF(runs); run++)
        for (size_t i = run->first; i < (size_t)run->first + run->count; i++)
            if (table->pieces[i].fill == FILL_DATA && table->pieces[i].pointer == 0)
                return true;
    return false;
}

static data_use use(const gateway_settings *gateway, const char *name)
{
    const http_settings *table = HTTP_SETTINGS(gateway);
    for (size_t i = 0; i < table->piece_count; i++)
        if (name[0] != '\0' && span_is(member_in(table, &table->pieces[i]), name))
            return DATA_READ;
    if (!is_sent_all_data(table))
        return DATA_UNSENT;
    return name_in_list(http_descriptor.data.members, name) != NULL ? DATA_READ : DATA_PASSED_ON;
}

static void note_names(const gateway_settings *gateway, json_t *names)
{
    const http_settings *table = HTTP_SETTINGS(gateway);
    for (size_t i = 0; i < table->piece_count; i++) {
        span name = member_in(table, &table->pieces[i]);
        if (name.length > 0)
            json_object_setn_new(names, name.bytes, name.length, json_true());
    }
    for (size_t i = 0; is_sent_all_data(table) && http_descriptor.data.members[i] != NULL; i++)
        json_object_set_new(names, http_descriptor.data.members[i], json_true());
}

const gateway_descriptor http_descriptor = {
    .profile = &http_profile,
    .adapter = &http_adapter,
    .statement_format = &plain_statement_format,
    .is_generic = true,
    .data = {
        /* For a gateway that is sent all of `data`: names that cannot bear on what is paid,
         * or when. */
        .members = { "customer", "customer_id", "payment_method", "description", "reference",
                     "email", "sandbox" },
        .payers = { "customer", "customer_id", "payment_method" },
        .use = use,
        .note_names = note_names,
    },
};
