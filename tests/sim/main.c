#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>

#include "tests/sim/sim.h"

static const char usage[] =
    "Usage: sim [--seed FIRST] [--seeds COUNT] [--steps COUNT] [--verbose]\n"
    "\n"
    "  --seed     the first seed; by default 1\n"
    "  --seeds    how many to run; by default 200, or 1 if --seed is given\n"
    "  --steps    how many steps each takes before its faults stop\n"
    "  --verbose  trace every step; the lines about job 7 have \"#7 \" in them\n";

static bool read_options(int count, char **words, sim_plan *plan, uint64_t *seeds)
{
    static const struct option options[] = {
        { "seed", required_argument, NULL, 'f' },
        { "seeds", required_argument, NULL, 'n' },
        { "steps", required_argument, NULL, 's' },
        { "verbose", no_argument, NULL, 'v' },
        { NULL, 0, NULL, 0 },
    };
    for (int letter; (letter = getopt_long(count, words, "", options, NULL)) != -1;) {
        int64_t number = 0;
        if (letter == 'v')
            plan->verbose = true;
        else if (letter == '?' || !span_to_integer(span_of(optarg), 1, INT64_MAX, &number))
            return false;
        else if (letter == 'n')
            *seeds = (uint64_t)number;
        else
            *(letter == 'f' ? &plan->seed : &plan->steps) = (uint64_t)number;
    }
    return optind == count;
}

int main(int count, char **words)
{
    sim_plan plan = { .steps = SIM_USUAL_STEPS };
    uint64_t seeds = 0;
    if (!read_options(count, words, &plan, &seeds)) {
        fputs(usage, stderr);
        return 2;
    }
    if (seeds == 0)
        seeds = plan.seed != 0 ? 1 : 200;
    if (plan.seed == 0)
        plan.seed = 1;

    coverage_counts counts = { 0 };
    uint64_t digest = 0;
    int64_t began_us = clock_boot_us();
    for (; counts.seeds < seeds; plan.seed++) {
        digest ^= sim_run(&plan, &counts);
        if (counts.seeds % 1000 == 0)
            fprintf(stderr, "%" PRIu64 " seeds, %" PRIu64 " steps\n", counts.seeds, counts.steps);
    }
    double seconds = (double)(clock_boot_us() - began_us) / 1e6;
    coverage_print(&counts, stdout);
    printf("Every promise held. %.1f s, %.0f steps a second, digest %016" PRIx64 "\n", seconds,
           (double)counts.steps / seconds, digest);
    return EXIT_SUCCESS;
}
