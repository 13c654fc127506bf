#include "gateway/data.h"

#include "base/json.h"
#include "base/scan.h"

static const char metadata_prefix[] = "metadata.";

typedef struct {
    const char *member;
    const char *name; /* at the gateway */
    size_t most_bytes;
} detail;

typedef struct {
    const char *members[8]; /* that the adapter reads by itself */
    detail details[5];      /* of a charge */
    struct {
        size_t most_pairs; /* 0 if it takes none */
        size_t most_name_bytes;
        size_t most_value_bytes;
    } metadata;
} data_form;

/* Where a vendor counts characters, its limit stands here in bytes, which is never more. */
static const data_form forms[GATEWAY_TYPES] = {
    /* For a gateway that is sent all of `data`: names that cannot bear on what is paid, or when. */
    [GATEWAY_HTTP] = { .members = { "customer", "customer_id", "payment_method", "description",
                                    "reference", "email", "sandbox" } },
    [GATEWAY_STRIPE] = { { "customer", "payment_method", "description" },
                         { { "receipt_email", "receipt_email", 512 },
                           { "statement_descriptor_suffix", "statement_descriptor_suffix", 22 } },
                         { 48 /* and two of ours */, 40, 500 } },
    [GATEWAY_ADYEN] = { { "customer", "payment_method", "recurring_model" },
                        { { "shopper_email", "shopperEmail", 256 },
                          { "shopper_statement", "shopperStatement", 135 } },
                        { 20, 20, 80 } },
    [GATEWAY_ALIPAY] = { .members = { "subject", "agreement_no", "auth_code", "product_code",
                                      "store_id", "reason" },
                         .details = { { "body", "body", 128 },
                                      { "passback_params", "passback_params", 512 },
                                      { "operator_id", "operator_id", 28 },
                                      { "terminal_id", "terminal_id", 32 } } },
    [GATEWAY_WECHATPAY] = { .members = { "description", "contract_id", "auth_code", "store_id",
                                         "reason" },
                            .details = { { "attach", "attach", 128 },
                                         { "goods_tag", "goods_tag", 32 } } },
};

static bool form_reads(const data_form *form, const char *name)
{
    for (const char *const *member = form->members; *member != NULL; member++)
        if (strcmp(*member, name) == 0)
            return true;
    for (const detail *each = form->details; each->member != NULL; each++)
        if (strcmp(each->member, name) == 0)
            return true;
    return form->metadata.most_pairs > 0 &&
           (strcmp(name, "metadata") == 0 || span_begins_with(span_of(name), metadata_prefix));
}

/* The "a" of {data.a.b}; empty for {data} and for any other piece. */
static span member_in(const http_settings *table, const http_piece *piece)
{
    if ((piece->fill != FILL_DATA && piece->fill != FILL_CHARGE_DATA) || piece->pointer == 0)
        return (span){ 0 };
    const char *pointer = table->texts + piece->pointer + 1;
    return (span){ pointer, strcspn(pointer, "/") };
}

static bool run_has_all_data(const http_settings *table, http_run run)
{
    for (size_t i = run.first; i < (size_t)run.first + run.count; i++)
        if (table->pieces[i].fill == FILL_DATA && table->pieces[i].pointer == 0)
            return true;
    return false;
}

/* The operations that a user has not written have {data} by default, so the charge's decides. */
static bool is_sent_all_data(const http_settings *table)
{
    const http_operation *send = &table->operations[HTTP_SEND + KIND_CHARGE];
    return run_has_all_data(table, send->body) || run_has_all_data(table, send->path) ||
           run_has_all_data(table, send->headers);
}

static data_use use_by_templates(const http_settings *table, const char *name)
{
    for (size_t i = 0; i < table->piece_count; i++)
        if (name[0] != '\0' && span_is(member_in(table, &table->pieces[i]), name))
            return DATA_READ;
    if (!is_sent_all_data(table))
        return DATA_UNSENT;
    return form_reads(&forms[GATEWAY_HTTP], name) ? DATA_READ : DATA_PASSED_ON;
}

data_use data_use_at(const gateway_settings *gateway, const char *name)
{
    if (gateway != NULL && gateway->type == GATEWAY_HTTP)
        return use_by_templates(&gateway->as.http, name);
    if (gateway != NULL)
        return form_reads(&forms[gateway->type], name) ? DATA_READ : DATA_UNSENT;
    for (gateway_type type = 0; type < GATEWAY_TYPES; type++)
        if (form_reads(&forms[type], name))
            return DATA_READ;
    return DATA_PASSED_ON;
}

static void note_name(json_t *names, span name)
{
    if (name.length > 0)
        json_object_setn_new(names, name.bytes, name.length, json_true());
}

void data_add_names(const gateway_settings *gateway, buffer *out)
{
    const data_form *form = &forms[gateway->type];
    const http_settings *table = gateway->type == GATEWAY_HTTP ? &gateway->as.http : NULL;
    json_t *names = must_have(json_object());
    for (size_t i = 0; table != NULL && i < table->piece_count; i++)
        note_name(names, member_in(table, &table->pieces[i]));
    for (size_t i = 0; (table == NULL || is_sent_all_data(table)) && form->members[i] != NULL; i++)
        note_name(names, span_of(form->members[i]));
    for (const detail *each = form->details; each->member != NULL; each++)
        note_name(names, span_of(each->member));
    if (form->metadata.most_pairs > 0)
        note_name(names, SPAN_LITERAL("metadata.NAME"));
    const char *comma = "";
    for (void *at = json_object_iter(names); at != NULL; at = json_object_iter_next(names, at)) {
        buffer_printf(out, "%s%s", comma, json_object_iter_key(at));
        comma = ", ";
    }
    json_decref(names);
}

bool data_names_payer(const char *name)
{
    static const char *const names[] = { "customer",     "customer_id", "payment_method",
                                         "agreement_no", "contract_id", "auth_code" };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(names[i], name) == 0)
            return true;
    return false;
}

bool data_picks_way(const gateway_settings *gateway, const char *name)
{
    return gateway->type == GATEWAY_WECHATPAY &&
           (strcmp(name, "contract_id") == 0 || strcmp(name, "auth_code") == 0);
}

bool data_check_way_is_picked(call_order *order, const char *blank, error *problem)
{
    return order_has(order, "contract_id") || order_has(order, "auth_code") ||
           FAIL(problem, ERROR_INVALID,
                "%s is blank, so this would be a QR code for the customer to scan. If that is "
                "meant, submit it with no %s at all",
                blank, blank);
}

bool data_put_details(call_order *order, detail_putter *put, buffer *body, error *problem)
{
    const detail *each = forms[order->about->gateway->type].details;
    for (; order->about->sends_details && each->member != NULL; each++) {
        span text;
        if (!order_has(order, each->member))
            continue;
        if (!order_text(order, each->member, each->most_bytes, &text, problem))
            return false;
        put(body, each->name, text);
    }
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
    const data_form *form = &forms[order->about->gateway->type];
    json_t *nested = json_object_get(order_data(order), "metadata");
    if ((!order_has(order, "metadata") || json_is_object(nested) ||
         FAIL(problem, ERROR_INVALID, "data.metadata must be an object")) &&
        add_pairs(form, nested, "", pairs, problem) &&
        add_pairs(form, order_data(order), metadata_prefix, pairs, problem))
        return pairs;
    json_decref(pairs);
    return NULL;
}
