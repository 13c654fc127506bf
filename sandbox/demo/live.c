/* bursar demo --console: a service with a steady trickle of payments, for the web console. */
#include <inttypes.h>
#include <math.h>
#include <netinet/in.h>
#include <stdio.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/output.h"
#include "listener/sockets.h"
#include "ops/operations.h"
#include "sandbox/demo/scenario.h"

#define HOST "127.0.0.1"

enum { USUAL_PER_SECOND = 30, LEGACY_EVERY = 25, REFUND_EVERY = 40, MOST_AT_ONCE = 200 };

typedef struct {
    unsigned port;
    nonce_text token;
} console_access;

static bool find_free_port(unsigned *port, error *problem)
{
    int probe = socket_listen_tcp(&(listener_settings){ .host = HOST }, problem);
    if (probe < 0)
        return false;
    struct sockaddr_in bound = { 0 };
    bool named = getsockname(probe, (struct sockaddr *)&bound, &(socklen_t){ sizeof bound }) == 0 ||
                 FAIL_ERRNO(problem, "cannot find a free port");
    close(probe);
    *port = ntohs(bound.sin_port);
    return named;
}

/* The second gateway promises nothing, so each answer that it loses needs a person. */
static bool install(scenario *demo, const console_access *access, error *problem)
{
    buffer more = { 0 };
    buffer_printf(&more,
                  "gateway \"legacy\" {\n  url = \"%s\"\n  rate = 20\n}\n"
                  "api {\n  listen = \"" HOST ":%u\"\n  token = \"%s\"\n}\n"
                  "notify \"shop\" {\n  url = \"%s/sandbox/hook\"\n  secret = \"whsec_%s\"\n}\n",
                  demo->url, access->port, access->token.text, demo->url, nonce_make().text);
    bool installed = scenario_install(demo, buffer_span(&more), problem);
    buffer_free(&more);
    return installed;
}

static bool await_service(scenario *demo, error *problem)
{
    for (bool up = false; !up;) {
        json_t *status = workspace_pause(problem) && workspace_check(&demo->workspace, problem)
                             ? client_call(demo->ledger, &op_status, NULL, NULL, problem)
                             : NULL;
        if (status == NULL)
            return false;
        up = json_array_size(json_object_get(status, "workers")) > 0;
        json_decref(status);
    }
    return true;
}

static void print_access(const console_access *access, bool as_json)
{
    buffer out = { 0 };
    output_note("Payments are flowing through a practice gateway. No real money moves.");
    output_note("Open the console and sign in with the token. Ctrl-C ends the demo.");
    buffer_printf(&out,
                  as_json ? "{\"url\":\"http://" HOST ":%u/\",\"token\":\"%s\"}\n"
                          : "\n  Console  http://" HOST ":%u/\n  Token    %s\n",
                  access->port, access->token.text);
    output_take(&out);
    (void)fflush(stdout);
}

/* The first few go wrong for certain, so that there is something to review from the start. */
static void add_payment(json_t *jobs, int64_t nth)
{
    static const char *const openers[] = { "lose_answer", "wrong_amount", "lose_request" };
    bool opener = nth < (int64_t)COUNT_OF(openers);
    json_t *id = json_sprintf("order-%" PRId64, 100001 + nth);
    const char *code = nth % 5 == 4 ? "USD" : "EUR";
    json_array_append_new(
        jobs, json_pack("{sO sI ss ss s{so ss*}}", "id", id, "amount_minor",
                        (json_int_t)(499 + (nth + 1) * 7919 % 20000), "currency", code, "gateway",
                        opener || nth % LEGACY_EVERY == 0 ? "legacy" : "sandbox", "data",
                        "customer", json_sprintf("cus_%" PRId64, 1000 + nth * 31 % 9000), "sandbox",
                        opener ? openers[nth] : NULL));
    if (nth % REFUND_EVERY == REFUND_EVERY - 1)
        json_array_append_new(jobs, json_pack("{so ss sO si ss}", "id",
                                              json_sprintf("%s-refund", json_string_value(id)),
                                              "kind", "refund", "charge", id, "amount_minor", 450,
                                              "currency", code));
    json_decref(id);
}

/* How many are due by now, at a rate that swells and ebbs. */
static int64_t due_by_now(const scenario *demo)
{
    double seconds = (double)(clock_boot_us() - demo->began_us) / 1e6;
    return (int64_t)(USUAL_PER_SECOND * (seconds + 4 * sin(seconds / 11) + sin(seconds / 4) / 2));
}

static bool submit_due(scenario *demo, int64_t count, int64_t *made, error *problem)
{
    json_t *jobs = must_have(json_array());
    while (*made < count && *made < due_by_now(demo) && json_array_size(jobs) < MOST_AT_ONCE)
        add_payment(jobs, (*made)++);
    json_t *reply = json_array_size(jobs) > 0
                        ? client_call(demo->ledger, &op_submit, NULL, jobs, problem)
                        : json_null();
    bool submitted = reply != NULL;
    json_decref(reply);
    json_decref(jobs);
    return submitted;
}

static bool submit_steadily(scenario *demo, int64_t count, error *problem)
{
    int64_t made = 0;
    error interruption;
    demo->began_us = clock_boot_us();
    while (workspace_pause(&interruption))
        if (!workspace_check(&demo->workspace, problem) || !submit_due(demo, count, &made, problem))
            return false;
    return true;
}

bool live_run(int64_t count, bool as_json, error *problem)
{
    scenario demo = { 0 };
    console_access access = { .token = nonce_make() };
    bool ready = scenario_open(&demo, problem) && find_free_port(&access.port, problem) &&
                 install(&demo, &access, problem) && scenario_start_engine(&demo, problem) &&
                 await_service(&demo, problem);
    if (ready)
        print_access(&access, as_json);
    bool ended_well = ready && submit_steadily(&demo, count, problem);
    scenario_close(&demo);
    return ended_well;
}
