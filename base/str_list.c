/* Sorting and joining strings. */
#include "base/str_list.h"

#include <stdlib.h>

#include "base/buffer.h"

static int compare_items(const void *a, const void *b)
{
    return str_compare(*(const Str *)a, *(const Str *)b);
}

StrList str_list_as_set(Arena *arena, StrList list)
{
    if (!list.count) return list;
    StrList set = {arena_copy(arena, list.items, list.count, sizeof(Str)), 1, list.count};
    qsort(set.items, list.count, sizeof(Str), compare_items);
    for (size_t i = 1; i < list.count; i++)
        if (!str_equal(set.items[set.count - 1], set.items[i])) set.items[set.count++] = set.items[i];
    return set;
}

Str str_list_join(Arena *arena, StrList list, Str separator)
{
    Buffer text = {.arena = arena};
    for (size_t i = 0; i < list.count; i++) {
        if (i) buffer_add(&text, separator);
        buffer_add(&text, list.items[i]);
    }
    return buffer_str(&text);
}

bool str_list_has(StrList list, Str item)
{
    for (size_t i = 0; i < list.count; i++)
        if (str_equal(list.items[i], item)) return true;
    return false;
}
