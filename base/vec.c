#include "base/vec.h"

#include <string.h>

void *vec_grow(Arena *arena, void *items, size_t count, size_t *capacity, size_t needed, size_t size)
{
    if (items && needed <= *capacity) return items;
    size_t doubled = *capacity < 2 ? 4 : *capacity * 2;
    *capacity = needed > doubled ? needed : doubled;
    void *grown = arena_alloc_raw(arena, *capacity, size);
    return items ? memcpy(grown, items, count * size) : grown;
}
