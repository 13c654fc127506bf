#include "core/callback.h"

#include <stdio.h>

bool callback_can_be_about(const answer *said, const job *subject)
{
    return said->kinds == 0 || (said->kinds & KIND_BIT(subject->request.kind)) != 0;
}

/* All events of one refund bear one name, so that it is raised for review once. */
answer callback_for_charge(const answer *refund)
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
