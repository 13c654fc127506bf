#include "shm/pace.h"

#include <math.h>
#include <sys/param.h>

enum {
    SECOND_US = 1000000,
    /* No more than the margin that is left under a published limit, so no second has too many. */
    CATCH_UP_US = 30000,
    /* A gateway that counts by the second throttles several calls for one excess. */
    LEAST_US_BETWEEN_CUTS = 200000,
    /* A cycle is what it takes to regain one cut: this many calls, and at least this long. */
    CYCLE_CALLS = 400,
    CYCLE_SECONDS = 10,
    SHARE_CALLS = 32,
    SHARE_SECONDS = 3,
    /* What was learned says little of the next run, or of traffic that the rate does not hold. */
    FORGET_AFTER_US = 60 * SECOND_US,
    /* Beyond the share, so that a few among the first calls of a count do not start a limit. */
    LEAST_COUNTED_THROTTLES = 5,
};

static const double cut = 0.12;
static const double deep_cut = 0.22;
/* A rate that is throttled again within this part of a cycle is still far too high. */
static const double soon = 0.15;
static const double most_growth_in_a_cycle = 3.5; /* doubles the rate in a fifth of one */
static const double least_rate = 0.2;
/* A count finds too little at a gateway that allows no bursts, and a low rate rises slowly. */
static const double least_counted_rate = 20;
static const double tolerated_share = 0.005;
static const double heavy_share = 0.15;
static const double share_that_starts_a_limit = 0.1;
/* Gateways also throttle for reasons that are not our rate, such as a locked object. Were the rate
 * the reason, it would take heavy throttling to need less than this part of it. */
static const double least_part_of_proven = 0.4;

double pace_rate(const operation_pace *pace, rate_bounds bounds)
{
    double learned = pace->rate;
    return learned >= least_rate ? learned : bounds.first;
}

static turn_spacing spacing_of(const operation_pace *pace, rate_bounds bounds)
{
    double rate = pace_rate(pace, bounds);
    return (turn_spacing){ rate > 0 ? SECOND_US / rate : 0, CATCH_UP_US };
}

int64_t pace_free_us(const operation_pace *pace)
{
    return turns_free_us(&pace->turns, (turn_spacing){ 0 }, 0);
}

void pace_reserve(operation_pace *pace, rate_bounds bounds, int64_t now_us)
{
    turns_reserve(&pace->turns, spacing_of(pace, bounds), 1, now_us);
}

/* The count is of the last second or two: an older one is scaled down to one second. */
static void count_call(operation_pace *pace, int64_t now_us)
{
    int64_t from_us = pace->counted_from_us;
    int64_t age_us = now_us - from_us;
    if (age_us / SECOND_US >= 2 &&
        atomic_compare_exchange_strong(&pace->counted_from_us, &from_us, now_us - SECOND_US)) {
        pace->made = (unsigned)((int64_t)pace->made * SECOND_US / age_us);
        pace->throttled = (unsigned)((int64_t)pace->throttled * SECOND_US / age_us);
    }
    pace->made++;
}

int64_t pace_take_turn(operation_pace *pace, rate_bounds bounds, turns *gateway,
                       turn_spacing gateway_spacing, int64_t now_us)
{
    turn_spacing spacing = spacing_of(pace, bounds);
    if (spacing.interval_us == 0) {
        int64_t turn_us = turns_take(gateway, gateway_spacing, now_us);
        if (turn_us == 0)
            count_call(pace, now_us);
        return turn_us;
    }
    /* Looked at first, so that a call which must wait wastes no turn of the gateway's. */
    int64_t wait_until_us = pace->turns.next_us;
    if (wait_until_us > now_us)
        return wait_until_us;
    bool is_on_time = now_us - wait_until_us <= CATCH_UP_US;
    if ((wait_until_us = turns_take(gateway, gateway_spacing, now_us)) != 0 ||
        (wait_until_us = turns_take(&pace->turns, spacing, now_us)) != 0)
        return wait_until_us;
    if (is_on_time && pace->turns.next_us > now_us)
        pace->in_use_us = now_us;
    return 0;
}

void pace_reset(operation_pace *pace)
{
    pace->rate = 0;
    pace->proven_rate = 0;
    pace->throttled_share = 0;
    pace->calm = 0;
    pace->lowered_us = 0;
    pace->limited_us = 0;
}

static void pause_until(operation_pace *pace, int64_t until_us)
{
    int64_t next_us = pace->turns.next_us;
    pace->turns.next_us = MAX(next_us, until_us);
}

/* Takes in a throttled call that was made with no limit. Those in flight count as passed until they
 * are throttled too, so that the limit is there before their ends make room for a new burst. */
static void limit_by_count(operation_pace *pace, int64_t now_us)
{
    double throttled = ++pace->throttled;
    double made = pace->made;
    if (throttled < LEAST_COUNTED_THROTTLES + share_that_starts_a_limit * made)
        return;
    /* If none passed, the gateway is down, which is the breaker's business. */
    if (throttled >= made) {
        pace->rate = 0;
        return;
    }
    if (pace->rate == 0) {
        pace->limited_us = now_us;
        pace->in_use_us = now_us;
        pause_until(pace, now_us + SECOND_US); /* this second's allowance is used up */
    }
    double seconds = fmax(1, (double)(pace->limited_us - pace->counted_from_us) / SECOND_US);
    pace->rate = fmax((made - throttled) / seconds, least_counted_rate);
}

static void raise_rate(operation_pace *pace, rate_bounds bounds, double rate, int64_t now_us)
{
    double step = 1 / fmax(CYCLE_CALLS, CYCLE_SECONDS * rate);
    double calm = pace->calm + step;
    pace->calm = calm;
    /* A gateway allows bursts, so a rate is proven only by lasting. */
    double proven = pace->proven_rate;
    pace->proven_rate = proven == 0 ? rate : proven + fmax(0, rate - proven) * step;
    /* Calls that pass say nothing of a rate which they do not use. */
    if (now_us - pace->in_use_us > SECOND_US + (int64_t)(SECOND_US / rate))
        return;
    double growth = pace->lowered_us == 0
                        ? most_growth_in_a_cycle
                        : fmin(cut * fmax(1, pow(calm, 4)), most_growth_in_a_cycle);
    double raised = rate * (1 + growth * step);
    pace->rate = bounds.most > 0 ? fmin(raised, bounds.most) : raised;
}

static void lower_rate(operation_pace *pace, double rate, int64_t began_us, int64_t now_us)
{
    int64_t lowered_us = pace->lowered_us;
    /* If nothing has passed since, the gateway is down, which is the breaker's business. */
    if (began_us < lowered_us + LEAST_US_BETWEEN_CUTS || pace->calm == 0 ||
        !atomic_compare_exchange_strong(&pace->lowered_us, &lowered_us, now_us))
        return;
    if (pace->throttled_share >= heavy_share)
        pace->proven_rate = rate;
    double least = fmax(pace->proven_rate * least_part_of_proven, least_rate);
    double depth = atomic_exchange(&pace->calm, 0) < soon ? deep_cut : cut;
    double lowered = fmax(rate * (1 - depth), least);
    pace->rate = lowered;
    /* The gateway still counts the last second's calls, so it would go on throttling even a rate
     * that it allows. The pause makes up for that second's excess. */
    pause_until(pace, now_us + (int64_t)(SECOND_US * (1 - lowered / rate)));
}

void pace_note(operation_pace *pace, rate_bounds bounds, failure_class cause, int64_t began_us,
               int64_t now_us)
{
    bool was_throttled = cause == FAILURE_THROTTLING;
    if (cause != FAILURE_NONE && !was_throttled)
        return;
    if (pace_rate(pace, bounds) > 0 && now_us - pace->in_use_us > FORGET_AFTER_US) {
        pace_reset(pace);
        pace->in_use_us = now_us;
    }
    double rate = pace_rate(pace, bounds);
    if (rate == 0 || began_us <= pace->limited_us) {
        if (was_throttled)
            limit_by_count(pace, now_us);
        return;
    }
    double share = pace->throttled_share;
    share += ((was_throttled ? 1 : 0) - share) / fmax(SHARE_CALLS, rate * SHARE_SECONDS);
    pace->throttled_share = share;
    if (!was_throttled)
        raise_rate(pace, bounds, rate, now_us);
    else if (share > tolerated_share)
        lower_rate(pace, rate, began_us, now_us);
}
