#include "intake/findings.h"

#include <inttypes.h>
#include <stdio.h>

#include "tabular/lines.h"

static bool comes_before(origin left, origin right)
{
    return left.file != right.file ? left.file < right.file : left.line < right.line;
}

void findings_refuse(findings *found, origin where, const error *cause)
{
    uint64_t count = found->error_count++;
    size_t at = count < FINDINGS_MOST_ERRORS ? (size_t)count : FINDINGS_MOST_ERRORS;
    for (; at > 0 && comes_before(where, found->errors[at - 1].where); at--)
        if (at < FINDINGS_MOST_ERRORS)
            found->errors[at] = found->errors[at - 1];
    if (at < FINDINGS_MOST_ERRORS)
        found->errors[at] = (finding){ where, *cause };
}

void findings_notice(findings *found, origin where, const char *text)
{
    uint64_t at = found->notice_count++;
    if (at >= FINDINGS_MOST_NOTICES)
        return;
    found->notices[at].where = where;
    error_set(&found->notices[at].cause, ERROR_NONE, "%s", text);
}

bool findings_lack_member(const findings *found, const char *name)
{
    return json_object_size(found->members) < FINDINGS_MOST_MEMBERS &&
           json_object_get(found->members, name) == NULL;
}

void findings_note_member(findings *found, const char *name, const char *recipients)
{
    if (found->members == NULL)
        found->members = must_have(json_object());
    json_object_set_new(found->members, name,
                        recipients != NULL ? json_string(recipients) : json_null());
}

void findings_free(findings *found)
{
    json_decref(found->members);
    found->members = NULL;
    totals_free(&found->passed_over);
    buffer_free(&found->advice);
}

origin_text findings_place(const findings *found, origin where)
{
    origin_text place;
    span name = span_of(lines_name_of(found->paths[where.file]));
    /* Of a long path, the end says most. */
    size_t cut = name.length > 200 ? name.length - 200 : 0;
    int length =
        snprintf(place.text, sizeof place.text, "%s%.200s", cut > 0 ? "..." : "", name.bytes + cut);
    if (where.line > 0)
        snprintf(place.text + length, sizeof place.text - (size_t)length, ", line %" PRIu64,
                 where.line);
    return place;
}
