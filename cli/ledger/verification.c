#include "cli/ledger/verification.h"

#include "base/json.h"
#include "base/output.h"

static uint64_t listed_count(const damage_list *list)
{
    return list->count < DAMAGE_MOST_LISTED ? list->count : DAMAGE_MOST_LISTED;
}

void verification_add_counts(buffer *out, const verification *found)
{
    buffer_printf(out, "%s job%s, %s history entr%s and %s event%s",
                  group_count((int64_t)found->jobs).text, plural((int64_t)found->jobs),
                  group_count((int64_t)found->history_entries).text,
                  found->history_entries == 1 ? "y" : "ies",
                  group_count((int64_t)found->events).text, plural((int64_t)found->events));
}

static void add_list(buffer *out, const damage_list *list)
{
    for (uint64_t i = 0; i < listed_count(list); i++) {
        buffer_add_text(out, "  ");
        buffer_add_printable(out, span_of(list->sentences[i]));
        buffer_add_text(out, "\n");
    }
    if (list->count > listed_count(list))
        buffer_printf(out, "  and %s more\n",
                      group_count((int64_t)(list->count - listed_count(list))).text);
}

void verification_add_lines(buffer *out, const verification *found)
{
    add_list(out, &found->damage);
    add_list(out, &found->set_aside);
}

void verification_note(const verification *found)
{
    buffer lines = { 0 };
    verification_add_lines(&lines, found);
    output_note_lines(buffer_span(&lines));
    buffer_free(&lines);
}

static void put_list(buffer *out, const char *name, const damage_list *list)
{
    json_open(out, name, '[');
    for (uint64_t i = 0; i < listed_count(list); i++)
        json_put_text(out, NULL, list->sentences[i]);
    json_close(out, ']');
}

void verification_put(buffer *out, const verification *found)
{
    json_put_bool(out, "sound", verification_is_clean(found));
    json_put_time(out, "taken_at", found->taken_at);
    json_put_integer(out, "jobs", (int64_t)found->jobs);
    json_put_integer(out, "history_entries", (int64_t)found->history_entries);
    json_put_integer(out, "events", (int64_t)found->events);
    json_put_integer(out, "records", (int64_t)found->records);
    json_put_integer(out, "damage_count", (int64_t)found->damage.count);
    put_list(out, "damage", &found->damage);
    json_put_integer(out, "set_aside_count", (int64_t)found->set_aside.count);
    put_list(out, "set_aside", &found->set_aside);
}
