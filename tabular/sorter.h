/* Sorts more pairs of numbers than memory should hold: runs are sorted into a scratch file, and
 * then merged. However the keys fall, memory is a run and a few kilobytes for each other. */
#pragma once

#include "tabular/lines.h"

enum { SORTER_RUN_PAIRS = 128 * 1024 };

typedef struct {
    uint64_t key;
    uint64_t value;
} sort_pair;

typedef struct sorter sorter;

sorter *sorter_new(void);
void sorter_free(sorter *pairs);

bool sorter_add(sorter *pairs, sort_pair pair, error *problem);

/* Gives the pairs by key, and then by value. Nothing may be added after the first call. */
read_result sorter_next(sorter *pairs, sort_pair *pair, error *problem);
