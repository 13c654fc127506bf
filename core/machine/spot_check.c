/* Rule 12. A ledger that was put back in place looks as it once did, and only the gateway can tell:
 * it knows keys that this ledger has yet to use. */
#include "core/machine/step.h"

/* With query_first, the gateway is expected to know some keys. */
static bool is_taken_for_unpaid(const step *at)
{
    return !at->policy->query_first && !is_undecided(at);
}

void begin_spot_check(const step *at)
{
    if (!is_taken_for_unpaid(at) || !can_be_asked_by_key(at) || job_is_leased(at->subject))
        return;
    at->status->spot_check = true;
    at->status->consecutive_failures = 0;
}

static bool shows_a_key_that_we_never_used(const step *at, call_kind call)
{
    const answer *said = &at->news->answer;
    /* A person's verdict may have been wrong, which tells nothing of the ledger. */
    if (!is_taken_for_unpaid(at) ||
        (at->status->announced[STATE_REVIEW] > 0 && at->current->maybe_sent))
        return false;
    /* A gateway may keep a record of a request that it refused, here or in a recovery gap. */
    bool may_be_known = at->current->maybe_sent || at->status->was_forgotten;
    if (may_be_known && said->verdict != VERDICT_SUCCEEDED)
        return false;
    if (call == CALL_SEND || call == CALL_PREPARE)
        return said->is_replay && !at->current->maybe_sent;
    return at->status->spot_check && !names_another_key(at) && tells_of_the_payment(said->verdict);
}

bool fails_spot_check(const step *at, call_kind call)
{
    if (shows_a_key_that_we_never_used(at, call)) {
        at->status->spot_check = false;
        at->to_do->spot_check_failed = true;
        if (call == CALL_SEND)
            raise_doubt(at, at->now.steady);
        return true;
    }
    verdict said = at->news->answer.verdict;
    if (at->status->spot_check &&
        (said == VERDICT_NOT_FOUND || said == VERDICT_PREPARED || tells_of_the_payment(said))) {
        at->status->spot_check = false;
        at->to_do->spot_check_passed = true;
    }
    return false;
}
