/* A pace against models of a gateway's limiter, on a false clock. */
#include "shm/pace.h"

#include <math.h>

#include "tests/support/harness.h"

enum { SECOND_US = 1000000, TICK_US = 1000, MOST_IN_FLIGHT = 64, MOST_LIMIT = 1000 };

typedef enum { TOKEN_BUCKET, FIXED_WINDOW, SLIDING_WINDOW, LIMITER_MODELS } limiter_model;

typedef struct {
    limiter_model model;
    int limit;      /* calls a second */
    double other;   /* the rate of another client, which competes for it */
    int noise;      /* in a thousand calls are throttled whatever the rate */
    int64_t gap_us; /* the least between our calls: there is no more work than that */
    rate_bounds bounds;

    operation_pace pace;
    turns all_calls;
    int64_t now_us;
    int64_t last_call_us;
    double other_due;
    uint32_t chance;
    double used;
    int64_t admitted_us[MOST_LIMIT];
    int admitted;
    struct {
        int64_t began_us; /* 0 if it is free */
        int64_t ends_us;
        failure_class cause;
    } calls[MOST_IN_FLIGHT];
} world;

typedef struct {
    double rate; /* of the calls that passed */
    double throttled_share;
} figures;

static const rate_bounds published_25 = { 24.25, 24.25 };

static bool admits(world *at)
{
    if (at->model != SLIDING_WINDOW) {
        bool has_room = at->used + 1 <= at->limit;
        at->used += has_room;
        return has_room;
    }
    int64_t *oldest_us = &at->admitted_us[at->admitted % at->limit];
    if (at->now_us - *oldest_us < SECOND_US)
        return false;
    *oldest_us = at->now_us;
    at->admitted++;
    return true;
}

/* From 0 to 999. */
static int draw(world *at)
{
    at->chance = at->chance * 1664525 + 1013904223;
    return (int)((at->chance >> 8) % 1000);
}

static void tick(world *at)
{
    at->now_us += TICK_US;
    if (at->model == TOKEN_BUCKET)
        at->used = fmax(0, at->used - (double)at->limit * TICK_US / SECOND_US);
    else if (at->now_us % SECOND_US == 0)
        at->used = 0;
    at->other_due += at->other * TICK_US / SECOND_US;
    while (at->other_due >= 1) {
        /* A window keeps no credit from one second to the next, so an uneven client leaves less. */
        at->other_due -= at->model == TOKEN_BUCKET ? 0.5 + draw(at) / 1000.0 : 1;
        admits(at);
    }
}

static bool is_throttled(world *at)
{
    return draw(at) < at->noise || !admits(at);
}

static figures run_for(world *at, int seconds)
{
    at->now_us = at->now_us != 0 ? at->now_us : (int64_t)3600 * SECOND_US;
    double made = 0;
    double throttled = 0;
    for (int ticks = 0; ticks < seconds * (SECOND_US / TICK_US); ticks++) {
        tick(at);
        bool may_start = true;
        for (int i = 0; i < MOST_IN_FLIGHT; i++) {
            if (at->calls[i].began_us != 0 && at->calls[i].ends_us <= at->now_us) {
                pace_note(&at->pace, at->bounds, at->calls[i].cause, at->calls[i].began_us,
                          at->now_us);
                at->calls[i].began_us = 0;
            }
            if (at->calls[i].began_us != 0 || !may_start)
                continue;
            may_start = at->now_us - at->last_call_us >= at->gap_us &&
                        pace_take_turn(&at->pace, at->bounds, &at->all_calls, (turn_spacing){ 0 },
                                       at->now_us) == 0;
            if (!may_start)
                continue;
            bool refused = is_throttled(at);
            at->last_call_us = at->calls[i].began_us = at->now_us;
            at->calls[i].ends_us = at->now_us + (refused ? 40000 : 100000);
            at->calls[i].cause = refused ? FAILURE_THROTTLING : FAILURE_NONE;
            made++;
            throttled += refused;
        }
    }
    return (figures){ (made - throttled) / seconds, throttled / made };
}

static void assert_meets_aim(world *at, int seconds)
{
    figures seen = run_for(at, seconds);
    double part = seen.rate / (at->limit - at->other);
    if (part < 0.9 || seen.throttled_share >= 0.01)
        give_up("limiter %d of %d a second: %.1f%% was reached, and %.2f%% throttled", at->model,
                at->limit, 100 * part, 100 * seen.throttled_share);
}

static void a_published_limit_is_used_and_never_passed(void)
{
    for (limiter_model model = 0; model < LIMITER_MODELS; model++) {
        figures seen = run_for(&(world){ model, 25, .bounds = published_25 }, 60);
        assert_true(seen.rate > 24 && seen.throttled_share == 0);
    }
}

static void what_another_client_leaves_is_found(void)
{
    for (limiter_model model = 0; model < LIMITER_MODELS; model++) {
        assert_meets_aim(&(world){ model, 25, 12.5, .bounds = published_25 }, 120);
        assert_meets_aim(&(world){ model, 150, 75, .bounds = { 145.5, 145.5 } }, 120);
    }
}

static void a_limit_that_is_not_published_is_found(void)
{
    static const int limits[] = { 10, 50, 400 };
    for (limiter_model model = 0; model < LIMITER_MODELS; model++)
        for (size_t i = 0; i < COUNT_OF(limits); i++)
            assert_meets_aim(&(world){ model, limits[i], .bounds.first = 20 }, 240);
}

static void an_operation_with_no_limit_gets_one_from_its_first_burst(void)
{
    static const int limits[] = { 25, 50, 100 };
    for (limiter_model model = 0; model < LIMITER_MODELS; model++) {
        for (size_t i = 0; i < COUNT_OF(limits); i++) {
            world at = { model, .limit = limits[i] };
            figures first = run_for(&at, 1);
            double throttled = first.rate * first.throttled_share / (1 - first.throttled_share);
            assert_in_range(lround(throttled), 1, MOST_IN_FLIGHT);
            assert_meets_aim(&at, 120);
        }
    }
}

static void a_limit_far_below_the_published_one_is_found(void)
{
    world at = { TOKEN_BUCKET, 5, .bounds = published_25 };
    run_for(&at, 30);
    assert_meets_aim(&at, 300);
}

static void a_rate_that_only_a_burst_allowed_does_not_keep_the_rate_up(void)
{
    for (int other = 10; other <= 25; other += 5) {
        world at = { TOKEN_BUCKET, 50, .bounds.first = 20 };
        run_for(&at, 30);
        at.other = other;
        assert_meets_aim(&at, 120);
    }
}

static void the_rate_returns_when_the_other_client_leaves(void)
{
    world at = { TOKEN_BUCKET, 25, 12.5, .bounds = published_25 };
    run_for(&at, 60);
    at.other = 0;
    run_for(&at, 60);
    assert_true(pace_rate(&at.pace, at.bounds) == published_25.most);
}

static void throttling_that_has_another_cause_does_not_stop_the_work(void)
{
    world paced = { TOKEN_BUCKET, 25, .noise = 30, .bounds = published_25 };
    run_for(&paced, 300);
    assert_true(run_for(&paced, 60).rate > 9);
    world unlimited = { TOKEN_BUCKET, MOST_LIMIT, .noise = 30 };
    run_for(&unlimited, 60);
    assert_true(pace_rate(&unlimited.pace, unlimited.bounds) == 0);
}

static void rare_throttling_does_not_keep_a_rate_from_rising(void)
{
    world at = { TOKEN_BUCKET, MOST_LIMIT, .noise = 2, .bounds.first = 20 };
    run_for(&at, 120);
    assert_true(run_for(&at, 30).rate > 500);
}

static void a_gateway_that_throttles_everything_is_not_taken_for_a_slow_one(void)
{
    world paced = { TOKEN_BUCKET, 25, .bounds = published_25 };
    world unlimited = { TOKEN_BUCKET, .limit = MOST_LIMIT };
    world never_up = { TOKEN_BUCKET, MOST_LIMIT, .noise = 1000 };
    run_for(&paced, 5);
    run_for(&unlimited, 5);
    paced.noise = unlimited.noise = 1000;
    run_for(&never_up, 30);
    run_for(&paced, 30);
    run_for(&unlimited, 30);
    assert_true(pace_rate(&paced.pace, paced.bounds) > 14);
    assert_true(pace_rate(&unlimited.pace, unlimited.bounds) > 500);
    assert_true(pace_rate(&never_up.pace, never_up.bounds) == 0);
}

static void light_traffic_earns_no_rate_and_forgets_what_was_learned(void)
{
    world at = { TOKEN_BUCKET, 400, .gap_us = 200000, .bounds.first = 20 };
    run_for(&at, 50);
    assert_true(pace_rate(&at.pace, at.bounds) < 22);
    at.gap_us = 0;
    run_for(&at, 30);
    assert_true(pace_rate(&at.pace, at.bounds) > 300);
    at.gap_us = 200000;
    run_for(&at, 70);
    assert_true(pace_rate(&at.pace, at.bounds) < 22);
}

static void a_call_that_waits_for_its_operation_takes_no_turn_of_the_gateway(void)
{
    operation_pace slow = { 0 };
    operation_pace other = { 0 };
    turns all_calls = { 0 };
    const turn_spacing ceiling = { .interval_us = 10000 };
    const rate_bounds once_a_second = { 1, 1 };
    const int64_t start_us = (int64_t)60 * SECOND_US;
    assert_int_equal(pace_take_turn(&slow, once_a_second, &all_calls, ceiling, start_us), 0);
    assert_int_equal(pace_take_turn(&other, published_25, &all_calls, ceiling, start_us),
                     start_us + 10000);
    assert_int_not_equal(
        pace_take_turn(&slow, once_a_second, &all_calls, ceiling, start_us + 10000), 0);
    assert_int_equal(pace_take_turn(&other, published_25, &all_calls, ceiling, start_us + 10000),
                     0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_published_limit_is_used_and_never_passed),
        SYSTEM_TEST(what_another_client_leaves_is_found),
        SYSTEM_TEST(a_limit_that_is_not_published_is_found),
        SYSTEM_TEST(an_operation_with_no_limit_gets_one_from_its_first_burst),
        SYSTEM_TEST(a_limit_far_below_the_published_one_is_found),
        SYSTEM_TEST(a_rate_that_only_a_burst_allowed_does_not_keep_the_rate_up),
        SYSTEM_TEST(the_rate_returns_when_the_other_client_leaves),
        SYSTEM_TEST(throttling_that_has_another_cause_does_not_stop_the_work),
        SYSTEM_TEST(rare_throttling_does_not_keep_a_rate_from_rising),
        SYSTEM_TEST(a_gateway_that_throttles_everything_is_not_taken_for_a_slow_one),
        SYSTEM_TEST(light_traffic_earns_no_rate_and_forgets_what_was_learned),
        SYSTEM_TEST(a_call_that_waits_for_its_operation_takes_no_turn_of_the_gateway),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
