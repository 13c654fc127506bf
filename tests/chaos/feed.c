#include "tests/chaos/feed.h"

#include <inttypes.h>
#include <stdio.h>

#include "tests/chaos/receiver.h"

span member(const json_t *row, const char *name)
{
    return json_span(json_object_get(row, name));
}

int64_t integer_member(const json_t *row, const char *name)
{
    return json_integer_value(json_object_get(row, name));
}

void each_row(chaos_state *run, const char *list, void (*visit)(void *visitor, const json_t *row),
              void *visitor)
{
    caller *line = caller_new(run);
    buffer path = { 0 };
    buffer_printf(&path, "/v1/%s?limit=200", list);
    size_t stem = path.length;
    for (bool more = true; more;) {
        span reply;
        long status = caller_call(line, path.bytes, (span){ 0 }, &reply);
        json_t *page = status == 200 ? json_loadb(reply.bytes, reply.length, 0, NULL) : NULL;
        if (page == NULL || json_array_size(json_object_get(page, "damaged")) > 0)
            complain(run, "%s gave HTTP %ld: %.*s", path.bytes, status, SPAN_ARGUMENTS(reply));
        const json_t *rows = json_object_get(page, list);
        for (size_t i = 0; i < json_array_size(rows); i++)
            visit(visitor, json_array_get(rows, i));
        span cursor = member(page, "next");
        more = json_array_size(rows) > 0 && !json_is_null(json_object_get(page, "next"));
        buffer_cut(&path, stem);
        buffer_printf(&path, "&after=%.*s", SPAN_ARGUMENTS(cursor));
        if (cursor.length == 0)
            buffer_add_integer(&path, integer_member(page, "next"));
        json_decref(page);
    }
    buffer_free(&path);
    caller_free(line);
}

static void note_job_event(feed_audit *audit, const json_t *data)
{
    int64_t number = plan_number_of(audit->run->options.seed, member(data, "id"));
    job_state state = STATE_PENDING;
    error problem;
    if (number < 0 || number >= audit->run->claimed ||
        !job_state_parse(member(data, "state"), &state, &problem)) {
        complain(audit->run, "event %" PRId64 " is about no job of this run", audit->events);
        return;
    }
    feed_job *in_feed = &audit->jobs[number];
    in_feed->events++;
    in_feed->final_events += job_state_is_final(state);
    in_feed->last_state = (uint8_t)state;
}

static void check_event(void *visitor, const json_t *event)
{
    feed_audit *audit = visitor;
    chaos_state *run = audit->run;
    int64_t seq = integer_member(event, "seq");
    if (seq != ++audit->events)
        complain(run, "the feed has %" PRId64 " in place of %" PRId64, seq, audit->events);
    if (audit->events >= run->most_events ||
        run->heard[audit->events] != event_digest(member(event, "id")))
        complain(run, "event %" PRId64 " never reached the receiver", seq);
    const json_t *data = json_object_get(event, "data");
    if (json_object_get(data, "id") != NULL)
        note_job_event(audit, data);
}

void *audit_feed(void *audit)
{
    feed_audit *self = audit;
    each_row(self->run, "events", check_event, self);
    if (self->events != self->run->events_heard)
        complain(self->run, "the feed has %" PRId64 " events, and the receiver heard %" PRId64,
                 self->events, self->run->events_heard);
    return NULL;
}
