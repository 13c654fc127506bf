/* A quick run of the simulator. `make sim` runs more. */
#include "tests/sim/sim.h"
#include "tests/support/test_folder.h"

/* Any change can alter what a seed does, and some situations come up in one seed of twenty. So more
 * seeds are run for as long as something has not been reached. */
enum { LEAST_SEEDS = 60, MORE_SEEDS = 20, MOST_SEEDS = 240 };

static void every_guarantee_holds_through_every_kind_of_failure(void **state)
{
    (void)state;
    coverage_counts counts = { 0 };
    uint32_t never_reached = 1;
    for (uint64_t last = LEAST_SEEDS; never_reached > 0 && last <= MOST_SEEDS; last += MORE_SEEDS) {
        while (counts.seeds < last)
            sim_run(&(sim_plan){ .seed = counts.seeds + 1, .steps = SIM_USUAL_STEPS }, &counts);
        never_reached = coverage_print(&counts, stdout);
    }
    assert_int_equal(never_reached, 0);
}

/* Each run has a new ledger, and so another secret seed for its digests. */
static void a_seed_replays_exactly(void **state)
{
    (void)state;
    uint64_t last = 0;
    for (uint64_t seed = 1; seed <= 5; seed++) {
        const sim_plan plan = { .seed = seed, .steps = SIM_USUAL_STEPS };
        coverage_counts first = { 0 };
        coverage_counts second = { 0 };
        uint64_t digest = sim_run(&plan, &first);
        assert_int_equal(sim_run(&plan, &second), digest);
        assert_memory_equal(&first, &second, sizeof first);
        assert_int_not_equal(digest, last);
        last = digest;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_guarantee_holds_through_every_kind_of_failure),
        cmocka_unit_test(a_seed_replays_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
