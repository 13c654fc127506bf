/* Stripe's PaymentIntents and refunds: its routes, and what it does with a key. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "gateway/form.h"
#include "sandbox/protocols/stripe_actions.h"
#include "sandbox/statements/downloads.h"

static const int64_t most_amount = 999999999999;

typedef struct {
    const char *method;
    const char *collection;
    const char *action; /* what follows an id in the path; NULL if there is no id */
    mock_request_kind asks;
    booking_kind kind;
    void (*act)(stripe_errand *task);
} route;

static const route routes[] = {
    { "POST", "/v1/payment_intents", NULL, ASKS_STEP, BOOK_CHARGE, stripe_create },
    { "POST", "/v1/payment_intents/", "/confirm", ASKS_SEND, BOOK_CHARGE, stripe_confirm },
    { "POST", "/v1/payment_intents/", "/cancel", ASKS_STEP, BOOK_CHARGE, stripe_cancel },
    { "GET", "/v1/payment_intents/", "", ASKS_QUERY, BOOK_CHARGE, stripe_retrieve },
    { "GET", "/v1/payment_intents", NULL, ASKS_QUERY, BOOK_CHARGE, stripe_list },
    { "POST", "/v1/refunds", NULL, ASKS_SEND, BOOK_REFUND, stripe_refund },
    { "GET", "/v1/refunds/", "", ASKS_QUERY, BOOK_REFUND, stripe_retrieve },
    { "GET", "/v1/refunds", NULL, ASKS_QUERY, BOOK_REFUND, stripe_list },
};

static const route *route_of(const sandbox_request *request, span *id)
{
    for (const route *way = routes; way < routes + COUNT_OF(routes); way++) {
        size_t length = strlen(way->collection);
        if (strcmp(request->method, way->method) != 0 ||
            strncmp(request->path, way->collection, length) != 0)
            continue;
        const char *rest = request->path + length;
        *id = (span){ rest, way->action != NULL ? strcspn(rest, "/") : 0 };
        if (strcmp(rest + id->length, way->action != NULL ? way->action : "") == 0)
            return way;
    }
    return NULL;
}

static span field(const stripe_errand *task, const char *name)
{
    return json_span(json_object_get(task->form, name));
}

static bool refuse(const stripe_errand *task, stripe_error reported)
{
    stripe_refuse(task->gateway->own, reported, task->reply);
    return false;
}

static bool refuse_as_missing(const stripe_errand *task)
{
    return refuse(task,
                  (stripe_error){ 404, .code = "resource_missing", .message = "No such object." });
}

static bool find_subject(const route *way, span id, stripe_errand *task)
{
    bool is_named_in_form = way->action == NULL;
    if (is_named_in_form && way->kind == BOOK_CHARGE)
        return true;
    instruction *order = &task->asked.instruction;
    char name[BOOK_ID_BYTES];
    TEXT_COPY(name, is_named_in_form ? field(task, "payment_intent") : id);
    task->subject = books_find_id(&task->gateway->books, name);
    if (task->subject == NULL ||
        task->subject->kind != (is_named_in_form ? BOOK_CHARGE : way->kind))
        return refuse_as_missing(task);
    TEXT_COPY(order->key, span_of(task->subject->key));
    TEXT_COPY(order->reference, span_of(task->subject->reference));
    return true;
}

/* Of a new intent or refund. The books know a job by what bursar puts into the metadata. */
static bool read_new_object(const sandbox_request *request, stripe_errand *task)
{
    instruction *order = &task->asked.instruction;
    bool is_intent = order->kind == BOOK_CHARGE;
    memory_key_of(request, order);
    if (is_intent && field(task, "metadata[bursar_key]").length > 0)
        TEXT_COPY(order->key, field(task, "metadata[bursar_key]"));
    span job_name = field(task, "metadata[bursar_job]");
    TEXT_COPY(order->reference, job_name.length > 0 ? job_name : span_of(order->key));
    if (!is_intent)
        TEXT_COPY(order->charge, span_of(task->subject->id));

    span amount = field(task, "amount");
    if ((is_intent || amount.length > 0) &&
        !span_to_integer(amount, 1, most_amount, &order->amount_minor))
        return refuse(task, (stripe_error){ 400, .code = "parameter_invalid_integer",
                                            .message = "amount must be a positive integer." });
    TEXT_COPY(order->currency, field(task, "currency"));
    if (is_intent && (strspn(order->currency, "abcdefghijklmnopqrstuvwxyz") != 3 ||
                      field(task, "payment_method").length == 0))
        return refuse(task, (stripe_error){ 400, .code = "parameter_missing",
                                            .message = "currency and payment_method are needed." });
    for (char *letter = order->currency; *letter != '\0'; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    return true;
}

/* All that is checked before the endpoint runs, and so is not stored under the key. */
static bool admit(const sandbox_request *request, const route *way, span id, stripe_errand *task)
{
    if (!request_has_bearer(request, task->gateway->credentials.api_key))
        return refuse(task, (stripe_error){ 401, .message = "Invalid API Key provided." });
    if (task->form == NULL)
        return refuse(task, (stripe_error){ 400, .message = "The form is malformed." });
    return find_subject(way, id, task) &&
           (way->asks == ASKS_QUERY || way->action != NULL || read_new_object(request, task));
}

/* False if the key is new. */
static bool answer_from_memory(const sandbox_request *request, stripe_errand *task)
{
    stripe_account *account = task->gateway->own;
    recollection found = memory_recall(&account->answers, task->gateway, request, task->reply);
    if (found == RECALL_SAME_REQUEST)
        reply_add_header(task->reply, "Idempotent-Replayed", "true");
    else if (found == RECALL_RUNNING)
        refuse(task, (stripe_error){ 409, .code = "idempotency_key_in_use",
                                     .message = "A request with this key is in progress." });
    else if (found == RECALL_OTHER_REQUEST)
        refuse(task, (stripe_error){ 400, "idempotency_error",
                                     .message = "This key was used with other parameters." });
    return found != RECALL_NOTHING;
}

static void serve_post(const sandbox_request *request, const route *way, stripe_errand *task)
{
    stripe_account *account = task->gateway->own;
    injected_fault *met = &task->met;
    bool fails = fault_is_own_error(met);
    if (fails)
        met->wording = SAY_TRUTH;
    bool arrives = met->effect != EFFECT_NONE || fails || met->wording == SAY_INVALID;
    if (!arrives || answer_from_memory(request, task))
        return;
    if (met->effect != EFFECT_NONE)
        way->act(task);
    if (fails)
        refuse(task, (stripe_error){ 500, "api_error", .message = "Something went wrong." });
    if (met->wording == SAY_INVALID)
        refuse(task, (stripe_error){ 400, .message = "The request was refused." });
    /* A late request is not here yet. Once it has landed, the books keep it from running twice. */
    if (met->effect != EFFECT_LAND_LATE)
        memory_store(&account->answers, request, task->reply);
}

static void serve(mock_gateway *gateway, const sandbox_request *request, sandbox_reply *reply)
{
    if (stripe_serve_reports(gateway, request, reply))
        return;
    stripe_errand task = { .gateway = gateway, .reply = reply };
    span id;
    const route *way = route_of(request, &id);
    if (way == NULL) {
        refuse(&task, (stripe_error){ 404, .message = "Unrecognized request URL." });
        return;
    }
    task.asked = (mock_request){ .asks = way->asks, .instruction.kind = way->kind };
    task.form = way->asks != ASKS_QUERY ? form_read(request->body) : request_query(request);
    if (admit(request, way, id, &task)) {
        task.met = mock_choose_fault(gateway, &task.asked, reply);
        if (task.met.wording == SAY_NOT_FOUND)
            refuse_as_missing(&task);
        else if (way->asks != ASKS_QUERY)
            serve_post(request, way, &task);
        else if (gateway->refuses_queries)
            refuse(&task, (stripe_error){ 501, "api_error", .message = "Nothing can be read." });
        else
            way->act(&task);
    }
    mock_conclude(gateway, request, &task.asked, &task.met, reply);
    json_decref(task.form);
}

static bool open_account(mock_gateway *gateway, error *problem)
{
    gateway->own = must_have(calloc(1, sizeof(stripe_account)));
    return gateway->callbacks == NULL || gateway->credentials.callback_secret != NULL ||
           FAIL(problem, ERROR_INVALID, "--callback-url needs --callback-secret");
}

static void close_account(mock_gateway *gateway)
{
    stripe_account *account = gateway->own;
    if (account == NULL)
        return;
    memory_free(&account->answers);
    index_free(&account->metadata_by_id);
    free(account);
}

static bool has_event(mock_gateway *gateway, const booking *entry)
{
    (void)gateway;
    return entry->status != BOOKING_OPEN;
}

const protocol stripe_protocol = {
    .key_window = { 24 * INT64_C(3600000) },
    .open = open_account,
    .close = close_account,
    .serve = serve,
    .note_change = has_event,
    .write_callback = stripe_write_event,
};
