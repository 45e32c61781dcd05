/* A growing array in an arena. A zeroed one is empty. */
#ifndef GRAPHOPT_BASE_VEC_H
#define GRAPHOPT_BASE_VEC_H

#include "base/arena.h"

#define VEC(Type) \
    struct { \
        Type *items; \
        size_t count, capacity; \
    }

/* Returns `items`, or a copy that has room for `needed` of them. */
void *vec_grow(Arena *arena, void *items, size_t count, size_t *capacity, size_t needed, size_t size)
    __attribute__((returns_nonnull));

#define VEC_RESERVE(arena, vec, needed) \
    ((vec)->items = \
         vec_grow(arena, (vec)->items, (vec)->count, &(vec)->capacity, needed, sizeof *(vec)->items))

#define VEC_PUSH(arena, vec, ...) \
    do { \
        if (!(vec)->items || (vec)->count == (vec)->capacity) VEC_RESERVE(arena, vec, (vec)->count + 1); \
        (vec)->items[(vec)->count] = (__VA_ARGS__); \
        (vec)->count++; \
    } while (0)

/* `item` points to each in turn. The vector must not grow meanwhile. */
#define FOR_EACH_ITEM(item, vec) \
    for (__typeof__(*(vec).items) *item = (vec).items; item && item < (vec).items + (vec).count; item++)

#define VEC_LAST(vec) ((vec)->items[(vec)->count - 1])
#define VEC_POP(vec) ((vec)->items[--(vec)->count])

#endif
