#include "base/array.h"

#include "base/error.h"

void *array_reserve(void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (count < *capacity)
        return items;
    *capacity = count < 8 ? 16 : 2 * count;
    return must_have(reallocarray(items, *capacity, item_size));
}
