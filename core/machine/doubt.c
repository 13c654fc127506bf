#include <sys/param.h>

#include "core/machine/step.h"

/* Clocks that are both right still drift apart by a little. */
static const duration clock_slack = { 5000 };

/* The settings of a key that is used up bind nothing: the doubt is about the keys after it. */
static const pinned_settings *binding_settings(const step *at)
{
    pinned_id id = at->current->pinned;
    if (id.value == 0 || only_other_keys_are_in_doubt(at))
        return NULL;
    /* This step may have fixed them anew. */
    return id.value == at->policy->pinned.id.value ? &at->policy->pinned : at->context->fixed;
}

const capabilities *present_capabilities(const step *at)
{
    return pinned_capabilities(&at->policy->pinned, at->subject->request.kind);
}

/* Rule 5: of old and new capabilities the more cautious hold. */
static capabilities capabilities_held(const step *at)
{
    capabilities held = *present_capabilities(at);
    if (at->current->interim.any)
        held = capabilities_in_common(held, at->current->interim.weakest);
    const pinned_settings *fixed = binding_settings(at);
    return fixed != NULL ? capabilities_in_common(
                               held, *pinned_capabilities(fixed, at->subject->request.kind))
                         : held;
}

void note_capabilities(const step *at)
{
    interim_capabilities *interim = &at->current->interim;
    capabilities present = *present_capabilities(at);
    if (at->current->pinned.value == at->policy->pinned.id.value)
        return;
    interim->weakest = interim->any ? capabilities_in_common(interim->weakest, present) : present;
    interim->longest_settle_time.ms = MAX(interim->longest_settle_time.ms, present.settle_time.ms);
    interim->any = true;
}

/* Whether `reach` from now is still within `window` of the first lease, by both clocks. */
static bool is_within(const step *at, duration reach, duration window)
{
    int64_t steady_age = at->now.steady.ms - at->current->first_lease.steady.ms;
    int64_t wall_age = at->now.wall.unix_ms - at->current->first_lease.wall.unix_ms;
    /* The steady clock misses the time that the machine was off. Then only the wall clock can tell
     * the age, and only if it was right at both ends: a machine that boots may well set it to when
     * it was shut down. */
    bool rebooted = at->current->first_lease.steady.ms < at->now.boot_began.ms;
    bool wall_is_right = at->current->first_lease.synchronised && at->now.wall_synchronised;
    if (rebooted && (!wall_is_right || wall_age + clock_slack.ms < steady_age))
        return false;
    return MAX(steady_age, wall_age) + reach.ms <= window.ms;
}

bool is_undecided(const step *at)
{
    return at->current->doubt || at->current->accepted || at->current->order.closing;
}

bool is_slow(const step *at)
{
    return at->current->is_slow && at->current->accepted && !at->current->order.closing;
}

duration review_delay(const step *at, bool slow)
{
    return (
        duration){ MAX(at->policy->review_after.ms, slow ? at->policy->slow_review_after.ms : 0) };
}

bool is_disputed(const step *at)
{
    return job_is_disputed(at->subject);
}

bool is_expired(const step *at)
{
    wall_time expiry = at->status->expires_at;
    return expiry.unix_ms != 0 && at->now.wall.unix_ms >= expiry.unix_ms;
}

bool account_has_changed(const step *at)
{
    const pinned_settings *fixed = binding_settings(at);
    return (fixed != NULL && fixed->account != at->policy->pinned.account) ||
           (is_presumed(at) && at->context->former.other_account);
}

bool can_be_asked_by_key(const step *at)
{
    return can_be_asked(at) &&
           (at->policy->queried_by_id & KIND_BIT(at->subject->request.kind)) == 0;
}

bool can_be_asked(const step *at)
{
    kind_set kind = KIND_BIT(at->subject->request.kind);
    bool lacks_id =
        (at->policy->queried_by_step & kind) != 0
            ? !knows_last_step(at)
            : (at->policy->queried_by_id & kind) != 0 && at->status->gateway_id.text[0] == '\0';
    return capabilities_held(at).query && !account_has_changed(at) && !lacks_id;
}

/* Rule 1. The body would be another, and the key may not even be where the gateway had it. */
bool fingerprint_has_changed(const step *at)
{
    return (is_presumed(at) && at->context->former.other_fingerprint) ||
           (!only_other_keys_are_in_doubt(at) &&
            at->current->request_fingerprint != at->fingerprint);
}

bool needs_preparing(const step *at)
{
    if (takes_notice(at))
        return needs_notice(at);
    return has_steps_left(at) ||
           (at->policy->pinned.prepares && job_kinds[at->subject->request.kind].is_order &&
            (!at->current->prepared || account_has_changed(at)));
}

/* Rule 4a: a replay is safe while the gateway is sure to recognise its key. */
bool key_is_honoured(const step *at)
{
    capabilities held = capabilities_held(at);
    duration settle_time = { last_send_settles_at(at).ms - at->current->last_send_end.ms };
    duration reach = replay_reach(at->policy, held.idempotency_window, settle_time);
    return held.idempotency_window.ms != 0 && !at->current->key_poisoned &&
           !account_has_changed(at) && !fingerprint_has_changed(at) &&
           is_within(at, reach, held.idempotency_window);
}

static bool order_has_lapsed(const step *at)
{
    wall_time end = at->current->order.payable_until;
    return end.unix_ms != 0 && at->now.wall.unix_ms >= end.unix_ms;
}

bool key_is_usable(const step *at)
{
    return key_is_honoured(at) && knows_last_step(at) && !at->current->accepted &&
           !is_expired(at) && !at->context->is_withdrawn && !order_has_lapsed(at) &&
           recovery_gap_allows_replay(at);
}

/* Rule 8. A refund names its charge by the gateway's id, so it must wait for that too. */
bool charge_permits(const step *at)
{
    const job *charge = at->context->charge;
    return charge == NULL || (job_is_paid(charge) && charge->status.gateway_id.text[0] != '\0' &&
                              !job_is_overdrawn(charge));
}

/* In another account the charge's id names nothing, or somebody else's payment. */
bool charge_is_elsewhere(const step *at)
{
    uint64_t present = at->policy->pinned.account;
    return at->context->policy != NULL && at->context->charge_account != 0 &&
           at->context->charge_account != present && at->current->vouched_account != present;
}

/* A replay may be the first send to arrive, so it needs all that a first send does. */
bool is_replayable(const step *at)
{
    return key_is_usable(at) && !needs_preparing(at) && charge_permits(at);
}

bool may_replay(const step *at)
{
    return is_replayable(at) && at->current->sends < at->policy->max_sends;
}

/* Rule 4b: "not found" is proof once settle_time has passed, while the gateway remembers. */
steady_time absence_is_proof_from(const step *at)
{
    capabilities held = capabilities_held(at);
    steady_time from = steady_after(at->current->last_send_end, held.settle_time);
    duration reach = { MAX(from.ms - at->now.steady.ms, 0) };
    bool remembered = held.query_window.ms == 0 || is_within(at, reach, held.query_window);
    bool possible = can_be_asked(at) && held.settle_time.ms != 0 && !at->current->accepted &&
                    !fingerprint_has_changed(at);
    return possible && remembered ? from : (steady_time){ 0 };
}

steady_time last_send_settles_at(const step *at)
{
    const pinned_settings *fixed = binding_settings(at);
    duration longest = { MAX(
        present_capabilities(at)->settle_time.ms,
        fixed != NULL ? pinned_capabilities(fixed, at->subject->request.kind)->settle_time.ms
                      : 0) };
    longest.ms = MAX(longest.ms, at->current->interim.longest_settle_time.ms);
    return steady_after(at->current->last_send_end, longest);
}

bool is_presumed(const step *at)
{
    return job_is_presumed(at->subject);
}

bool only_other_keys_are_in_doubt(const step *at)
{
    return is_presumed(at) && at->current->key_used_up;
}
