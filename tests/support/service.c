#include "tests/support/service.h"

#include <unistd.h>

static const char *or_else(const char *text, const char *otherwise)
{
    return text != NULL ? text : otherwise;
}

/* A line for a setting, unless `lines` has it already. */
static const char *usually(const char *lines, const char *name, const char *value)
{
    return contains(lines, formatted("%s =", name)) ? "" : formatted("%s = %s\n", name, value);
}

static const char *endpoint_section(const char *heading, const char *url, const char *lines)
{
    return formatted("%s {\nurl = '%s'\n%s\n%s%s}\n", heading, url, lines,
                     usually(lines, "backoff_min", "'20ms'"),
                     usually(lines, "backoff_max", "'200ms'"));
}

static const char *gateway_with_capabilities(const char *name, const char *type, const char *url,
                                             const char *capabilities, const char *lines)
{
    return endpoint_section(
        formatted("gateway '%s'", name), url,
        formatted("type = '%s'\n%s\n%s", type, capabilities, or_else(lines, "")));
}

const char *gateway_section(const char *name, const char *url, const char *lines)
{
    return gateway_with_capabilities(name, "http", url, CAPABILITIES_BOTH, lines);
}

const char *notify_section(const char *name, const char *url, const char *lines)
{
    return endpoint_section(formatted("notify '%s'", name), url,
                            formatted("secret = '%s'\n%s", TEST_SECRET, or_else(lines, "")));
}

void configure(setup wanted)
{
    const char *more = or_else(wanted.more, "");
    const char *gateway =
        gateway_with_capabilities("main", or_else(wanted.type, "http"), wanted.url,
                                  or_else(wanted.capabilities, CAPABILITIES_BOTH), wanted.gateway);
    write_file("bursar.conf", formatted("data_dir = 'ledger'\n%s%s%s\n",
                                        usually(more, "workers", "2"), gateway, more));
    if (access("ledger", F_OK) != 0)
        assert_exit(bursar("init"), 0);
}

static http_reply api_call(const char *path, const char *body)
{
    return HTTP(.url = formatted("http://localhost%s", path), .socket = SERVICE_SOCKET,
                .body = body);
}

http_reply api_get(const char *pattern, ...)
{
    FORMAT_ARGUMENTS(path, pattern);
    return api_call(path, NULL);
}

http_reply api_post(const char *path, const char *body)
{
    return api_call(path, requoted(body));
}

static bool is_ready(const process *service)
{
    json_t *status = api_get("/v1/status").json;
    return is_at(status, "supervisor.pid", formatted("%d", (int)service->pid)) &&
           value_at(status, "workers.0") != NULL;
}

process *await_ready(process *service)
{
    WAIT_UNTIL(is_ready(service) || has_ended(service));
    if (has_ended(service))
        give_up("the service did not start:\n%s", log_of(service));
    return service;
}

process *serve(void)
{
    return await_ready(bursar_start("serve"));
}

static void add_job(buffer *lines, const char *id, const char *amount, const char *members)
{
    json_t *changes = parsed(requoted(formatted("{%s}", members)));
    if (changes == NULL)
        give_up("these are not members of a JSON object: %s", members);
    json_t *request = json_pack("{ss}", "id", id);
    if (!is_at(changes, "kind", "call"))
        json_object_set_new(request, "currency", json_string("EUR"));
    if (!is_at(changes, "kind", "call") && value_at(changes, "amount_minor") == NULL)
        json_object_set_new(request, "amount", json_string(amount));
    json_object_update(request, changes);
    buffer_printf(lines, "%s\n", dumped(request));
    json_decref(request);
}

static void submit_lines(buffer *lines)
{
    write_file("submitted.jsonl", keep_text(lines));
    /* These jobs are alike, and are meant to be. */
    assert_exit(bursar("submit submitted.jsonl --allow-slips"), 0);
}

void submit(const char *id, const char *members)
{
    buffer lines = { 0 };
    add_job(&lines, id, "10.00", members);
    submit_lines(&lines);
}

static const char *nth_amount(int nth)
{
    return formatted("%d.%02d", 10 + nth / 100, nth % 100);
}

const char *numbered(const char *members, int nth)
{
    const char *mark = strstr(members, "_NTH");
    return mark == NULL
               ? members
               : formatted("%.*s_%d%s", (int)(mark - members), members, nth, mark + strlen("_NTH"));
}

void submit_many(const char *prefix, int count, const char *members)
{
    buffer lines = { 0 };
    for (int nth = 1; nth <= count; nth++)
        add_job(&lines, formatted("%s-%d", prefix, nth), nth_amount(nth), numbered(members, nth));
    submit_lines(&lines);
}

void write_payments(const char *path, const char *prefix, int count)
{
    buffer rows = { 0 };
    buffer_add_text(&rows, "id,amount,currency\n");
    for (int nth = 1; nth <= count; nth++)
        buffer_printf(&rows, "%s-%d,%s,EUR\n", prefix, nth, nth_amount(nth));
    write_file(path, keep_text(&rows));
}

/* Asks the service, which is quick, or if none answers, a command. */
static json_t *ask(const char *path, const char *command)
{
    http_reply reply = api_get("%s", path);
    if (reply.status != 0)
        return assert_status(reply, 200);
    return assert_exit(bursar("%s", command), 0)->json;
}

json_t *shown(const char *id)
{
    return ask(formatted("/v1/jobs/%s", escaped(id)), formatted("show --json '%s'", id));
}

bool is_in(const char *id, const char *state)
{
    return is_at(shown(id), "state", state);
}

json_t *await_state(const char *id, const char *state)
{
    for (int64_t began_us = clock_boot_us();;) {
        json_t *record = shown(id);
        if (is_at(record, "state", state))
            return record;
        wait_a_little(began_us, formatted("the state %s of %.6000s", state, dumped(record)),
                      __FILE__, __LINE__);
    }
}

void assert_not_stored(const char *text)
{
    assert_exit(process_start((launch){ .words = WORDS("grep", "-raqF", text, "ledger") }), 1);
}

json_t *status_now(void)
{
    return ask("/v1/status", "status --json");
}

int64_t jobs_in(const char *state)
{
    return integer_at(value_at(status_now(), "jobs"), state);
}

void await_outcomes(void)
{
    static const char *const open[] = { "pending",   "processing", "retrying",
                                        "submitted", "unknown",    "compensating" };
    for (int64_t began_us = clock_boot_us();;) {
        json_t *jobs = value_at(status_now(), "jobs");
        int64_t left = 0;
        for (size_t i = 0; i < COUNT_OF(open); i++)
            left += integer_at(jobs, open[i]);
        if (left == 0)
            return;
        wait_a_little(began_us, formatted("the outcomes of %s", dumped(jobs)), __FILE__, __LINE__);
    }
}

pid_t worker_pid(int nth)
{
    return (pid_t)json_integer_value(value_at(status_now(), formatted("workers.%d.pid", nth)));
}

process *kill_in_turn(process *service, int64_t nth)
{
    if (nth % 3 == 0) {
        stop(service, SIGKILL);
        return serve();
    }
    pid_t victim = 0;
    WAIT_UNTIL((victim = worker_pid((int)nth % 2)) != 0);
    send_signal(victim, SIGKILL);
    return service;
}

json_t *all_events(void)
{
    return assert_exit(bursar("events --json"), 0)->lines;
}
