/* Records looked up by name, kept until the whole index is freed. */
#pragma once

#include <stddef.h>

/* Starts as { 0 }. */
typedef struct {
    void *root;
} name_index;

/* NULL if there is no record of that name. */
void *index_find(const name_index *index, const char *name);
/* The same, but first adds a record of `size` zero bytes if there is none. */
void *index_get(name_index *index, const char *name, size_t size);
/* The index's own copy of a record's name. */
const char *index_name(const void *record);

void index_free(name_index *index);
