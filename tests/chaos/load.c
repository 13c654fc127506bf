#include "tests/chaos/load.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    /* How far the submits may run ahead of the events, so that they go on for the whole run. */
    MOST_BACKLOG = 30000,
    MOST_GROUPS_IN_A_FILE = 500,
    MOST_GROUPS_IN_AN_ARRAY = 100,
    GIVES_UP_ONE_IN = 4,
    PAUSE_US = 10000,
};

typedef struct {
    int64_t first;
    int64_t count;
    bool gives_up; /* at its first failure */
} batch;

typedef struct {
    uint64_t random_state;
    int64_t acknowledged;
    int64_t repeats;
    int64_t given_up;
} client_figures;

struct load {
    chaos_state *run;
    pthread_t thread;
    atomic_bool stopping;
    atomic_bool thread_done;
    client_figures by_api;
    client_figures by_file;
    _Atomic int64_t claimed_by_api;
    int64_t claimed_by_file;
    batch filed;
    process *command;
};

static int64_t backlog_limit(const chaos_state *run)
{
    int64_t tenth = GROUP_JOBS + run->options.jobs / 10;
    return tenth < MOST_BACKLOG ? tenth : MOST_BACKLOG;
}

static bool has_room(const chaos_state *run)
{
    return run->acknowledged - run->events_heard < backlog_limit(run);
}

static batch claim(chaos_state *run, client_figures *client, int64_t most_groups)
{
    int64_t fitting = 1 + backlog_limit(run) / GROUP_JOBS / 4;
    int64_t groups =
        1 + random_below(&client->random_state, fitting < most_groups ? fitting : most_groups);
    batch taken = { .count = groups * GROUP_JOBS,
                    .gives_up = random_below(&client->random_state, GIVES_UP_ONE_IN) == 0 };
    taken.first = atomic_fetch_add(&run->claimed, taken.count);
    INVARIANT(taken.first + taken.count <= run->most_jobs, "most submits are acknowledged");
    for (int64_t i = 0; i < taken.count; i++)
        run->offers[taken.first + i] = OFFERED;
    return taken;
}

static void acknowledge(chaos_state *run, client_figures *client, batch stored)
{
    for (int64_t i = 0; i < stored.count; i++)
        run->offers[stored.first + i] = ACKNOWLEDGED;
    client->acknowledged += stored.count;
    run->acknowledged += stored.count;
}

static bool is_passing(long status)
{
    return status == 0 || status == 503;
}

/* Returns whether it was acknowledged. One job alone is posted as an object. */
static bool post(load *self, caller *line, batch offered)
{
    buffer body = { 0 };
    buffer_add_text(&body, offered.count > 1 ? "[" : "");
    for (int64_t i = 0; i < offered.count; i++)
        plan_add_json(&body, self->run->options.seed, offered.first + i);
    buffer_add_text(&body, offered.count > 1 ? "]" : "");

    span reply;
    long status = caller_call(line, "/v1/jobs", buffer_span(&body), &reply);
    while (is_passing(status) && usleep(PAUSE_US) == 0 && !offered.gives_up && !self->stopping) {
        self->by_api.repeats++;
        status = caller_call(line, "/v1/jobs", buffer_span(&body), &reply);
    }
    /* A refund that comes alone may find that its charge has failed already. */
    bool too_late = status == 409 && offered.count == 1 &&
                    plan_job(self->run->options.seed, offered.first).charge >= 0;
    if (status / 100 != 2 && !is_passing(status) && !too_late)
        complain(self->run, "a submit got HTTP %ld: %.*s", status, SPAN_ARGUMENTS(reply));
    buffer_free(&body);
    if (status / 100 == 2)
        acknowledge(self->run, &self->by_api, offered);
    else
        self->by_api.given_up++;
    return status / 100 == 2;
}

static void post_batch(load *self, caller *line)
{
    bool singly = random_below(&self->by_api.random_state, 2) == 0;
    batch whole = claim(self->run, &self->by_api, singly ? 1 : MOST_GROUPS_IN_AN_ARRAY);
    batch part = { whole.first, singly ? 1 : whole.count, whole.gives_up };
    self->claimed_by_api += whole.count;
    while (part.first < whole.first + whole.count && post(self, line, part))
        part.first += part.count;
}

static void *submit_by_api(void *owner)
{
    load *self = owner;
    caller *line = caller_new(self->run);
    while (!self->stopping && run_progress(self->run) < 1) {
        if (has_room(self->run))
            post_batch(self, line);
        else
            usleep(PAUSE_US);
    }
    caller_free(line);
    self->thread_done = true;
    return NULL;
}

static void write_next_file(load *self)
{
    self->filed = claim(self->run, &self->by_file, MOST_GROUPS_IN_A_FILE);
    self->claimed_by_file += self->filed.count;
    bool as_csv = random_below(&self->by_file.random_state, 2) == 0;
    buffer text = { 0 };
    buffer_add_text(&text, as_csv ? PLAN_CSV_HEADER : "");
    for (int64_t i = 0; i < self->filed.count; i++) {
        buffer line = { 0 };
        (as_csv ? plan_add_row : plan_add_json)(&line, self->run->options.seed,
                                                self->filed.first + i);
        buffer_printf(&text, "%s%s", line.bytes, as_csv ? "" : "\n");
        buffer_free(&line);
    }
    write_bytes("jobs", buffer_span(&text));
    buffer_free(&text);
}

/* Returns whether the file is to be submitted again. */
static bool conclude_command(load *self)
{
    const process *ended = finish(self->command);
    self->command = NULL;
    if (ended->status == 0) {
        acknowledge(self->run, &self->by_file, self->filed);
        return false;
    }
    if (ended->status != 1 && ended->status != 128 + SIGKILL)
        complain(self->run, "a submit ended with %d: %s", ended->status, ended->err);
    ++*(self->filed.gives_up ? &self->by_file.given_up : &self->by_file.repeats);
    return !self->filed.gives_up;
}

bool load_tick(load *self)
{
    if (self->command != NULL && !has_ended(self->command))
        return true;
    bool again = self->command != NULL && conclude_command(self);
    bool wanted = run_progress(self->run) < 1;
    /* The API's small batches would take all the room, so the files keep level with them. */
    bool fresh = !again && wanted && self->claimed_by_file <= self->claimed_by_api;
    if (fresh)
        write_next_file(self);
    if (again || fresh)
        self->command = bursar_start("submit jobs");
    return again || wanted || !self->thread_done;
}

process *load_command(const load *self)
{
    return self->command;
}

static void load_stop(void *owner)
{
    load *self = owner;
    self->stopping = true;
    pthread_join(self->thread, NULL);
}

load *load_start(chaos_state *run)
{
    load *self = keep(must_have(calloc(1, sizeof *self)), free);
    self->run = run;
    self->by_api.random_state = (uint64_t)run->options.seed + 1;
    self->by_file.random_state = (uint64_t)run->options.seed + 2;
    assert_int_equal(pthread_create(&self->thread, NULL, submit_by_api, self), 0);
    return keep(self, load_stop);
}

static void report_client(const char *way, const client_figures *client)
{
    report_line("%s: %" PRId64 " jobs acknowledged; %" PRId64 " submits repeated, %" PRId64
                " given up",
                way, client->acknowledged, client->repeats, client->given_up);
}

void load_report(const load *self)
{
    report_client("from files", &self->by_file);
    report_client("through the API", &self->by_api);
}
