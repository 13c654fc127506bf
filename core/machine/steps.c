/* Steps: calls before the send that move no money, each of which gives an id to the next. Unlike a
 * prepared order, what they make is not the payment, so they can be begun again at any time when no
 * send is in doubt. */
#include <xxhash.h>

#include "core/machine/step.h"

static uint32_t steps_wanted(const step *at)
{
    return at->policy->steps[at->subject->request.kind];
}

/* All that the steps' requests are made from. What was made from anything else is not used. */
static uint64_t digest_of_sources(const step *at)
{
    const uint64_t parts[] = { at->fingerprint, at->policy->pinned.account, at->status->revision,
                               at->status->replacements };
    return XXH3_64bits(parts, sizeof parts) | 1;
}

bool has_steps_left(const step *at)
{
    const step_progress *made = &at->current->steps;
    return steps_wanted(at) > 0 &&
           (made->done < steps_wanted(at) || made->sources != digest_of_sources(at));
}

/* In a recovery gap the steps may have been taken again, and what those made may have been paid. */
bool knows_last_step(const step *at)
{
    return at->current->steps.done >= steps_wanted(at) &&
           (steps_wanted(at) == 0 || !is_presumed(at) || at->current->accepted);
}

void begin_step(const step *at)
{
    uint64_t sources = steps_wanted(at) > 0 ? digest_of_sources(at) : 0;
    if (at->current->steps.sources != sources)
        at->current->steps = (step_progress){ .sources = sources };
}

bool take_step(const step *at)
{
    step_progress *made = &at->current->steps;
    const gateway_id *given = &at->news->answer.id;
    if (made->sources == 0 || input_call(at->input) != CALL_PREPARE)
        return false;
    made->done++;
    if (given->text[0] != '\0')
        made->id = *given;
    at->status->consecutive_failures = 0;
    send_or_wait(at);
    return true;
}
