/* Each fuzz target on its seeds, whole and cut short at every byte. */
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/target.h"

static const fuzz_target *target;
static size_t seeds_tried;

/* On a copy of just that size, so that a sanitizer sees a read past its end. */
static bool try_beginning(span input, size_t length)
{
    char *copy = must_have(malloc(length + 1));
    memcpy(copy + 1, input.bytes, length);
    bool accepted = target->try((span){ copy + 1, length });
    free(copy);
    return accepted;
}

static void try_seed(span input, bool sound)
{
    if (try_beginning(input, input.length) != sound)
        give_up("%s %s its seed: %.*s", target->name, sound ? "refuses" : "accepts",
                SPAN_ARGUMENTS(input));
    for (size_t length = 0; length < input.length; length++)
        try_beginning(input, length);
    seeds_tried++;
}

static void every_parser_keeps_its_properties_on_its_seeds(void)
{
    for (const fuzz_target *const *each = fuzz_targets; *each != NULL; each++) {
        target = *each;
        seeds_tried = 0;
        if (target->prepare != NULL)
            target->prepare();
        target->give_seeds(try_seed);
        assert_true(seeds_tried > 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { SYSTEM_TEST(
        every_parser_keeps_its_properties_on_its_seeds) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
