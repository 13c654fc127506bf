#include "store/jobs/callbacks.h"

#include <stdio.h>
#include <string.h>

#include "store/jobs/indexes.h"
#include "store/jobs/jobs.h"
#include "store/reconcile/seen_rows.h"

static bool can_be_about(const answer *said, const job *subject)
{
    return said->kinds == 0 || (said->kinds & KIND_BIT(subject->request.kind)) != 0;
}

static bool find_by_id(transaction *open, const endpoint_name *gateway, const answer *said,
                       job *found)
{
    job_filter filter = { .gateway = *gateway, .gateway_id = said->id };
    size_t matches = 0;
    for (job other = { .number = { 0 } };
         (other.number = jobs_next(open, &filter, other.number)).value != 0;) {
        error unreadable;
        if (!jobs_read(open, other.number, &other, &unreadable))
            return false;
        if (can_be_about(said, &other) && matches++ == 0)
            *found = other;
    }
    return matches == 1;
}

static bool hint_holds(transaction *open, const job_input *news, const job *named)
{
    const gateway_id *known = &named->status.gateway_id;
    bool has_moved_on =
        news->attempt < named->status.attempt && strcmp(known->text, news->answer.id.text) != 0;
    return (known->text[0] == '\0' || has_moved_on) &&
           !indexes_gateway_id_elsewhere(open, named, &news->answer.id);
}

static bool find_subject(transaction *open, const endpoint_name *gateway, job_input *news,
                         job *found)
{
    answer *said = &news->answer;
    error unmatched;
    if (said->key.text[0] != '\0') {
        bool is_known =
            jobs_find_by_key(open, gateway, &said->key, found, &news->attempt, &unmatched);
        if (!is_known && !said->key_is_a_hint)
            return false;
        /* Else only the id can tell, as for news of a refund that bears its charge's key. */
        if (is_known && can_be_about(said, found) &&
            (!said->key_is_a_hint || hint_holds(open, news, found)))
            return true;
    }
    if (said->id.text[0] == '\0' || !find_by_id(open, gateway, said, found))
        return false;
    news->attempt = found->status.attempt;
    return TEXT_COPY(said->key.text, span_of(job_key(found)));
}

/* All events of one refund bear one name, so that it calls a person once. */
static answer as_news_of_charge(const answer *refund)
{
    answer said = { .id = refund->charge_id,
                    .key = refund->key,
                    .key_is_a_hint = true,
                    .kinds = KIND_BIT(KIND_CHARGE),
                    .event = refund->event };
    if (refund->concern == CONCERN_UNKNOWN_EVENT) {
        said.concern = CONCERN_UNKNOWN_EVENT;
    } else if (refund->verdict != VERDICT_DECLINED) {
        said.concern = CONCERN_OUTSIDE_REFUND;
        snprintf(said.event.text, sizeof said.event.text, "refund %.120s",
                 refund->id.text[0] != '\0' ? refund->id.text : refund->key.text);
    }
    return said;
}

bool callbacks_address(transaction *open, const endpoint_name *gateway, job_input *news, job *found)
{
    if (find_subject(open, gateway, news, found))
        return true;
    if (news->answer.charge_id.text[0] == '\0')
        return false;
    news->answer = as_news_of_charge(&news->answer);
    return find_subject(open, gateway, news, found);
}

void callbacks_note_event(transaction *open, const job *subject, job_input *news, buffer *note)
{
    answer *said = &news->answer;
    if (said->event.text[0] == '\0')
        return;
    buffer_printf(note, "Event: %s.", said->event.text);
    news->details.note = buffer_span(note);
    if (said->concern != CONCERN_NONE &&
        seen_rows_were_told(open, subject, INPUT_CALLBACK, buffer_span(note))) {
        said->concern = CONCERN_NONE;
        said->verdict = VERDICT_UNKNOWN;
    }
}
