#include "sandbox/name_index.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

/* The record and then the name follow it, in one allocation. */
typedef struct {
    _Alignas(max_align_t) const char *name;
} heading;

static int compare(const void *left, const void *right)
{
    return strcmp(((const heading *)left)->name, ((const heading *)right)->name);
}

void *index_find(const name_index *index, const char *name)
{
    heading **found = tfind(&(heading){ name }, &index->root, compare);
    return found != NULL ? *found + 1 : NULL;
}

void *index_get(name_index *index, const char *name, size_t size)
{
    heading sought = { name };
    heading **place = must_have(tsearch(&sought, &index->root, compare));
    if (*place == &sought) {
        size_t name_size = strlen(name) + 1;
        *place = must_have(calloc(1, sizeof(heading) + size + name_size));
        (*place)->name = memcpy((char *)(*place + 1) + size, name, name_size);
    }
    return *place + 1;
}

const char *index_name(const void *record)
{
    return ((const heading *)record - 1)->name;
}

void index_free(name_index *index)
{
    tdestroy(index->root, free);
    index->root = NULL;
}
