/* Functions that the linker puts in the place of real ones, in the fuzz targets alone. Each passes
 * its calls on until it is switched on here. */
#pragma once

#include <stdbool.h>

extern struct stand_in_switches {
    /* Any other file that a configuration names reads as a secret, and is not opened. */
    const char *only_file;
    /* No fuzzer could make a right signature, and the parser behind it must be reached. */
    bool any_signature_is_right;
    /* Each import flushes a new ledger, thousands are tried, and none has to last. */
    bool skip_flushes;
} stand_ins;
