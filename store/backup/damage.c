/* The findings of verify.c and verify_indexes.c. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "store/backup/verify.h"

void damage_add(damage_list *list, const char *pattern, ...)
{
    if (list->count++ >= DAMAGE_MOST_LISTED)
        return;
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(list->sentences[list->count - 1], sizeof list->sentences[0], pattern, arguments);
    va_end(arguments);
}

void damage_check_count(damage_list *list, const char *what, uint64_t present, uint64_t wanted)
{
    if (present != wanted)
        damage_add(list, "there are %" PRIu64 " %s, and there should be %" PRIu64, present, what,
                   wanted);
}
