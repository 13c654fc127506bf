#include "sandbox/control.h"

#include <string.h>

#include "base/json.h"
#include "sandbox/custom_events.h"
#include "sandbox/protocol.h"
#include "sandbox/statements/statement.h"

static const char json_lines[] = "application/x-ndjson";

static void refuse(const error *problem, sandbox_reply *reply)
{
    reply->status = 400;
    json_open(&reply->body, NULL, '{');
    json_put_word(&reply->body, "code", "invalid_request");
    json_put_text(&reply->body, "message", problem->text);
    json_close(&reply->body, '}');
}

static void get_books(practice_gateway *box, const sandbox_request *request, sandbox_reply *reply)
{
    (void)request;
    reply->content_type = json_lines;
    books_write(&box->mock.books, &reply->body);
}

static void get_requests(practice_gateway *box, const sandbox_request *request,
                         sandbox_reply *reply)
{
    (void)request;
    if (!box->mock.records) {
        refuse(&(error){ ERROR_INVALID, "requests are kept only with --record" }, reply);
        return;
    }
    reply->content_type = json_lines;
    buffer_add_span(&reply->body, buffer_span(&box->mock.requests));
}

static void get_hooks(practice_gateway *box, const sandbox_request *request, sandbox_reply *reply)
{
    (void)request;
    reply->content_type = json_lines;
    buffer_add_span(&reply->body, buffer_span(&box->hooks));
}

static void get_counters(practice_gateway *box, const sandbox_request *request,
                         sandbox_reply *reply)
{
    (void)request;
    const mock_figures *met = &box->mock.figures;
    const book_figures *booked = &box->mock.books.figures;
    server_figures served = server_describe(box->server);
    buffer *out = &reply->body;
    json_open(out, NULL, '{');
    json_put_integer(out, "requests", met->sends + met->queries + met->steps);
    json_put_integer(out, "sends", met->sends);
    json_put_integer(out, "queries", met->queries);
    json_put_integer(out, "steps", met->steps);
    json_put_integer(out, "executions", booked->executions);
    json_put_integer(out, "succeeded", booked->succeeded);
    json_put_integer(out, "replays", met->replays);
    json_put_integer(out, "changed_bodies", met->changed_bodies);
    json_put_integer(out, "executed_twice", booked->executed_twice);
    json_put_integer(out, "in_flight", served.in_flight);
    json_put_integer(out, "peak_in_flight", served.peak_in_flight);
    json_put_integer(out, "late_pending", met->late_pending);
    json_put_integer(out, "undecided", booked->undecided);
    json_put_integer(out, "open", booked->open);
    json_put_integer(out, "hooks", box->hook_count);
    json_put_integer(out, "callbacks_pending", met->callbacks.pending);
    json_put_integer(out, "callbacks_delivered", met->callbacks.delivered);
    json_open(out, "fates", '{');
    for (size_t i = 0; i < NAMED_FAULTS; i++)
        json_put_integer(out, named_faults[i].name, met->injected[i]);
    buffer_add_text(out, "}}\n");
}

static bool change_faults(mock_gateway *gateway, json_t *changes, error *problem)
{
    faults plan = gateway->faults;
    if (!json_is_object(changes))
        return FAIL(problem, ERROR_INVALID, "the body must be an object");
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(changes, name, value)
    {
        buffer number = { 0 };
        json_add_canonical(&number, value);
        bool good = faults_set(
            &plan, name, json_is_string(value) ? json_span(value) : buffer_span(&number), problem);
        buffer_free(&number);
        if (!good) {
            error_prefix(problem, "%s", name);
            return false;
        }
    }
    if (!faults_check(&plan, problem))
        return false;
    gateway->faults = plan;
    return true;
}

static bool add_scripts(mock_gateway *gateway, json_t *order, error *problem)
{
    job_scripts scripts = { 0 };
    const char *name = json_string_value(json_object_get(order, "job"));
    if (name == NULL || name[0] == '\0')
        return FAIL(problem, ERROR_INVALID, "job must be a job's id or key");
    if (!scripts_read(order, &scripts, problem))
        return false;
    *(job_scripts *)index_get(&gateway->scripts_by_name, name, sizeof scripts) = scripts;
    return true;
}

static bool move_booking(mock_gateway *gateway, json_t *order, error *problem)
{
    const char *key = json_string_value(json_object_get(order, "key"));
    booking *entry = key != NULL ? books_find_key(&gateway->books, key) : NULL;
    span status = json_span(json_object_get(order, "status"));
    bool pays = span_is(status, "succeeded");
    if (entry == NULL || (!pays && !span_is(status, "failed")))
        return FAIL(problem, ERROR_INVALID,
                    "key must be in the books, and status succeeded or failed");
    if (entry->status == BOOKING_FAILED || (pays && entry->status == BOOKING_SUCCEEDED))
        return FAIL(problem, ERROR_INVALID, "it has %s already",
                    booking_status_name(entry->status));
    mock_move(gateway, entry, pays ? BOOKING_SUCCEEDED : BOOKING_FAILED);
    return true;
}

static bool enter_booking(mock_gateway *gateway, json_t *line, error *problem)
{
    return books_read_line(&gateway->books, line, problem);
}

static void obey(bool (*act)(mock_gateway *gateway, json_t *order, error *problem),
                 mock_gateway *gateway, const sandbox_request *request, sandbox_reply *reply)
{
    error problem;
    json_t *order = json_read(request->body, &problem);
    reply->status = 204;
    if (order == NULL || !act(gateway, order, &problem))
        refuse(&problem, reply);
    json_decref(order);
}

static void post_books(practice_gateway *box, const sandbox_request *request, sandbox_reply *reply)
{
    obey(enter_booking, &box->mock, request, reply);
}

static void post_faults(practice_gateway *box, const sandbox_request *request, sandbox_reply *reply)
{
    obey(change_faults, &box->mock, request, reply);
}

static void post_scripts(practice_gateway *box, const sandbox_request *request,
                         sandbox_reply *reply)
{
    obey(add_scripts, &box->mock, request, reply);
}

static void post_move(practice_gateway *box, const sandbox_request *request, sandbox_reply *reply)
{
    obey(move_booking, &box->mock, request, reply);
}

static void post_event(practice_gateway *box, const sandbox_request *request, sandbox_reply *reply)
{
    obey(events_post, &box->mock, request, reply);
}

static void post_plant(practice_gateway *box, const sandbox_request *request, sandbox_reply *reply)
{
    obey(statements_plant, &box->mock, request, reply);
}

static void get_statement(practice_gateway *box, const sandbox_request *request,
                          sandbox_reply *reply)
{
    statement_serve(&box->mock, request, reply);
}

static void post_release(practice_gateway *box, const sandbox_request *request,
                         sandbox_reply *reply)
{
    (void)request;
    mock_release(&box->mock);
    server_release(box->server);
    reply->status = 204;
}

static void record_hook(practice_gateway *box, const sandbox_request *request,
                        const injected_fault *met)
{
    buffer *out = &box->hooks;
    box->hook_count++;
    json_open(out, NULL, '{');
    json_put_time(out, "time", clock_wall());
    json_put_text(out, "path", request->path);
    json_put_word(out, "fate", met->name);
    json_put_bool(out, "accepted", fault_is_ok(met));
    json_t *headers = request_headers(request);
    json_put_raw(out, "headers", SPAN_LITERAL(""));
    json_add_canonical(out, headers);
    json_decref(headers);
    json_put_span(out, "body", request->body);
    buffer_add_text(out, "}\n");
}

/* Counts this post, and returns how many of the same event to the same path came before it. */
static uint64_t count_post(practice_gateway *box, const sandbox_request *request)
{
    buffer name = { 0 };
    buffer_printf(&name, "%s\n", request->path);
    buffer_add_span(&name, request_header(request, "webhook-id"));
    uint64_t *count = index_get(&box->posts_by_event, name.bytes, sizeof *count);
    buffer_free(&name);
    return (*count)++;
}

static const char scripted_hook[] = "/sandbox/hook/";

static void post_hook(practice_gateway *box, const sandbox_request *request, sandbox_reply *reply)
{
    script steps = box->mock.faults.hook;
    error problem;
    if (strlen(request->path) > strlen(scripted_hook) &&
        !script_parse(span_of(request->path + strlen(scripted_hook)), &steps, &problem)) {
        refuse(&problem, reply);
        return;
    }
    injected_fault met = script_step(&steps, count_post(box, request));
    record_hook(box, request, &met);
    reply->status = met.wording == SAY_TRUTH ? 200 : 400;
    buffer_add_text(&reply->body, "{}");
    faults_spoil(&box->mock.faults, &met, reply);
}

void control_serve(void *owner, const sandbox_request *request, sandbox_reply *reply)
{
    static const struct {
        const char *method;
        const char *path; /* one that ends in a slash stands for all below it */
        void (*serve)(practice_gateway *box, const sandbox_request *request, sandbox_reply *reply);
    } routes[] = {
        { "GET", "/sandbox/books", get_books },
        { "GET", "/sandbox/counters", get_counters },
        { "GET", "/sandbox/requests", get_requests },
        { "GET", "/sandbox/hooks", get_hooks },
        { "POST", "/sandbox/books", post_books },
        { "POST", "/sandbox/faults", post_faults },
        { "POST", "/sandbox/release", post_release },
        { "POST", "/sandbox/scripts", post_scripts },
        { "POST", "/sandbox/move", post_move },
        { "POST", "/sandbox/event", post_event },
        { "POST", "/sandbox/plant", post_plant },
        { "GET", "/sandbox/statement", get_statement },
        { "POST", "/sandbox/hook", post_hook },
        { "POST", scripted_hook, post_hook },
    };
    practice_gateway *box = owner;
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        size_t length = strlen(routes[i].path);
        if (strncmp(request->path, routes[i].path, length) == 0 &&
            (request->path[length] == '\0' || routes[i].path[length - 1] == '/') &&
            strcmp(request->method, routes[i].method) == 0) {
            reply->status = 200;
            routes[i].serve(box, request, reply);
            return;
        }
    }
    box->mock.protocol->serve(&box->mock, request, reply);
}

void control_close(practice_gateway *box)
{
    if (box->server != NULL)
        server_stop(box->server);
    mock_close(&box->mock);
    buffer_free(&box->hooks);
    index_free(&box->posts_by_event);
}
