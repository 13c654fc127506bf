#include "gateway/data.h"

#include "base/json.h"
#include "base/scan.h"
#include "gateway/registry.h"

static const char metadata_prefix[] = "metadata.";

static bool form_reads(const data_form *form, const char *name)
{
    if (name_in_list(form->members, name) != NULL)
        return true;
    for (const data_detail *each = form->details; each->member != NULL; each++)
        if (strcmp(each->member, name) == 0)
            return true;
    return form->metadata.most_pairs > 0 &&
           (strcmp(name, "metadata") == 0 || span_begins_with(span_of(name), metadata_prefix));
}

static const data_form *form_of(const gateway_settings *gateway)
{
    return &descriptor_of(gateway->type)->data;
}

data_use data_use_at(const gateway_settings *gateway, const char *name)
{
    if (gateway != NULL && form_of(gateway)->use != NULL)
        return form_of(gateway)->use(gateway, name);
    if (gateway != NULL)
        return form_reads(form_of(gateway), name) ? DATA_READ : DATA_UNSENT;
    for (gateway_type type = 0; descriptor_of(type) != NULL; type++)
        if (form_reads(&descriptor_of(type)->data, name))
            return DATA_READ;
    return DATA_PASSED_ON;
}

void data_add_names(const gateway_settings *gateway, buffer *out)
{
    const data_form *form = form_of(gateway);
    json_t *names = must_have(json_object());
    if (form->note_names != NULL)
        form->note_names(gateway, names);
    for (size_t i = 0; form->note_names == NULL && form->members[i] != NULL; i++)
        json_object_set_new(names, form->members[i], json_true());
    for (const data_detail *each = form->details; each->member != NULL; each++)
        json_object_set_new(names, each->member, json_true());
    if (form->metadata.most_pairs > 0)
        json_object_set_new(names, "metadata.NAME", json_true());
    const char *comma = "";
    for (void *at = json_object_iter(names); at != NULL; at = json_object_iter_next(names, at)) {
        buffer_printf(out, "%s%s", comma, json_object_iter_key(at));
        comma = ", ";
    }
    json_decref(names);
}

bool data_names_payer(const char *name)
{
    for (gateway_type type = 0; descriptor_of(type) != NULL; type++)
        if (name_in_list(descriptor_of(type)->data.payers, name) != NULL)
            return true;
    return false;
}

bool data_picks_way(const gateway_settings *gateway, const char *name)
{
    return name_in_list(form_of(gateway)->ways, name) != NULL;
}

bool data_check_way_is_picked(const gateway_settings *gateway, call_order *order, const char *blank,
                              error *problem)
{
    for (const char *const *way = form_of(gateway)->ways; *way != NULL; way++)
        if (order_has(order, *way))
            return true;
    return FAIL(problem, ERROR_INVALID,
                "%s is blank, so this would be %s. If that is meant, submit it with no %s at all",
                blank, form_of(gateway)->default_way, blank);
}

bool data_put(call_order *order, data_detail which, detail_putter *put, buffer *body,
              error *problem)
{
    span text;
    if (!order_text(order, which.member, which.most_bytes, &text, problem))
        return false;
    put(body, which.name, text);
    return true;
}

bool data_put_details(call_order *order, detail_putter *put, buffer *body, error *problem)
{
    const data_detail *each = form_of(order->about->gateway)->details;
    for (; order->about->sends_details && each->member != NULL; each++)
        if (order_has(order, each->member) && !data_put(order, *each, put, body, problem))
            return false;
    return true;
}

static bool add_pair(const data_form *form, const char *name, json_t *value, json_t *pairs,
                     error *problem)
{
    if (json_is_null(value) || (json_is_string(value) && json_string_length(value) == 0))
        return true;
    if (name[0] == '\0' || strlen(name) > form->metadata.most_name_bytes ||
        strpbrk(name, "[]") != NULL || span_begins_with(span_of(name), "bursar_") ||
        json_object_get(pairs, name) != NULL)
        return FAIL(problem, ERROR_INVALID,
                    "data.metadata.%.64s must be given once, and its name must have 1 to %zu "
                    "bytes, no [ or ], and not begin with bursar_",
                    name, form->metadata.most_name_bytes);
    buffer text = { 0 };
    if (json_is_string(value))
        buffer_add_span(&text, json_span(value));
    else if (json_depth(value) == 0)
        json_add_canonical(&text, value);
    bool fits = text.length > 0 && text.length <= form->metadata.most_value_bytes;
    if (fits)
        json_object_set_new(pairs, name, must_have(json_stringn(text.bytes, text.length)));
    buffer_free(&text);
    if (!fits)
        return FAIL(problem, ERROR_INVALID,
                    "data.metadata.%s must be a number, or a string of at most %zu bytes", name,
                    form->metadata.most_value_bytes);
    return json_object_size(pairs) <= form->metadata.most_pairs ||
           FAIL(problem, ERROR_INVALID, "data.metadata may have at most %zu members",
                form->metadata.most_pairs);
}

static bool add_pairs(const data_form *form, json_t *object, const char *prefix, json_t *pairs,
                      error *problem)
{
    for (void *at = json_object_iter(object); at != NULL; at = json_object_iter_next(object, at)) {
        const char *name = json_object_iter_key(at);
        if (strncmp(name, prefix, strlen(prefix)) == 0 &&
            !add_pair(form, name + strlen(prefix), json_object_iter_value(at), pairs, problem))
            return false;
    }
    return true;
}

json_t *data_metadata(call_order *order, error *problem)
{
    json_t *pairs = must_have(json_object());
    if (!order->about->sends_details || !span_contains(order->request->data, "\"metadata"))
        return pairs;
    const data_form *form = form_of(order->about->gateway);
    json_t *nested = json_object_get(order_data(order), "metadata");
    if ((!order_has(order, "metadata") || json_is_object(nested) ||
         FAIL(problem, ERROR_INVALID, "data.metadata must be an object")) &&
        add_pairs(form, nested, "", pairs, problem) &&
        add_pairs(form, order_data(order), metadata_prefix, pairs, problem))
        return pairs;
    json_decref(pairs);
    return NULL;
}
