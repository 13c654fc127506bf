/* The damage that verifying finds, as sentences. */
#pragma once

#include "base/text.h"

enum { DAMAGE_MOST_LISTED = 100 };

/* Starts as { 0 }. */
typedef struct {
    uint64_t count;
    char sentences[DAMAGE_MOST_LISTED][256]; /* one for each of the first */
} damage_list;

void damage_add(damage_list *list, const char *pattern, ...) PRINTF_LIKE(2, 3);
/* Adds one if the two counts differ. */
void damage_check_count(damage_list *list, const char *what, uint64_t present, uint64_t wanted);
