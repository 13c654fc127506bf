/* libFuzzer's way in. FUZZ_TARGET names the target, and its seeds are written to the folder
 * FUZZ_CORPUS. That and every other path must be absolute. */
#include <stdlib.h>

#include "tests/fuzz/target.h"

int LLVMFuzzerInitialize(const int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const char *bytes, size_t length);

static const fuzz_target *chosen;

static void write_seed(span input, bool sound)
{
    static int written;
    (void)sound;
    const char *folder = getenv("FUZZ_CORPUS");
    if (folder != NULL)
        write_bytes(formatted("%s/seed-%d", folder, ++written), input);
}

int LLVMFuzzerInitialize(const int *count, char ***arguments)
{
    (void)count, (void)arguments;
    for (const fuzz_target *const *each = fuzz_targets; *each != NULL; each++)
        if (span_is(span_of(getenv("FUZZ_TARGET")), (*each)->name))
            chosen = *each;
    INVARIANT(chosen != NULL, "FUZZ_TARGET names a target");
    scratch_begin();
    atexit(scratch_end);
    if (chosen->prepare != NULL)
        chosen->prepare();
    chosen->give_seeds(write_seed);
    return 0;
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t length)
{
    chosen->try((span){ bytes, length });
    return 0;
}
