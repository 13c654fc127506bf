/* Keeping the refunds of one charge apart, where the gateway asks for that. The charge remembers
 * the last, so it holds across workers and restarts. */
#include <string.h>
#include <sys/param.h>
#include <xxhash.h>

#include "core/machine/step.h"

static bool is_spaced(const step *at)
{
    return at->policy->refund_interval.ms != 0 && at->context->charge != NULL;
}

static uint64_t digest_of_key(const step *at)
{
    const char *key = job_key(at->subject);
    return key != NULL ? XXH3_64bits(key, strlen(key)) : 0;
}

void await_refund_turn(const step *at)
{
    job_status *status = at->status;
    status->awaits_refund_turn = false;
    if (!is_spaced(at) || status->next != CALL_SEND || status->due.ms == 0)
        return;
    refund_turn turn = at->context->charge->status.refunds.turn;
    /* To send one again under its key is not to make another refund. */
    if (turn.next_at.ms <= at->now.steady.ms || turn.last_key == digest_of_key(at))
        return;
    /* While the other is in flight its end is unknown, and this is the soonest that can follow. */
    steady_time soonest = steady_after(at->now.steady, at->policy->refund_interval);
    status->awaits_refund_turn = true;
    status->due.ms = MAX(status->due.ms, MIN(turn.next_at.ms, soonest.ms));
}

void take_refund_turn(const step *at, call_kind leased_before)
{
    const lease *held = &at->status->lease;
    bool is_sending = held->call == CALL_SEND;
    if (!is_spaced(at) || is_sending == (leased_before == CALL_SEND))
        return;
    steady_time end = is_sending ? held->expires : at->now.steady;
    at->to_do->refund_turn =
        (refund_turn){ digest_of_key(at), steady_after(end, at->policy->refund_interval) };
}
