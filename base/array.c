#include "base/array.h"

#include <sys/param.h>

#include "base/error.h"

/* Not a count of items, since some are of many kilobytes and come one to an array. */
enum { FIRST_BYTES = 256 };

void *array_reserve(void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (count < *capacity)
        return items;
    *capacity = MAX(2 * count, 1 + FIRST_BYTES / item_size);
    return must_have(reallocarray(items, *capacity, item_size));
}
