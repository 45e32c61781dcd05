/* Memory that is freed all at once. A zeroed Arena is ready to use. Allocation never returns NULL. */
#ifndef GRAPHOPT_BASE_ARENA_H
#define GRAPHOPT_BASE_ARENA_H

#include <stdbool.h>
#include <stddef.h>

typedef struct ArenaChunk ArenaChunk;

typedef struct Arena {
    ArenaChunk *chunks; /* the one being filled comes first */
    char *next, *end;
    size_t reserved; /* bytes in all chunks */
    size_t used;     /* bytes that were asked for, which unlike `reserved` does not depend on other arenas */
} Arena;

/* Room for `count` items, not cleared, and aligned to 16 bytes if the total is a multiple of 16, else to 8.
 */
void *arena_alloc_raw(Arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *arena_alloc(Arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *arena_copy(Arena *arena, const void *items, size_t count, size_t size) __attribute__((returns_nonnull));

/* Whether `memory` lies in the arena. It takes time for each chunk. */
bool arena_holds(const Arena *arena, const void *memory);

/* Forgets every allocation but keeps the newest chunk, whose pages are already mapped. */
void arena_reset(Arena *arena);
void arena_free(Arena *arena);

/* Abandons the work; see base/guard.h. */
_Noreturn void out_of_memory(void);

#define NEW(arena, Type) ((Type *)arena_alloc(arena, 1, sizeof(Type)))
#define NEW_ARRAY(arena, Type, count) ((Type *)arena_alloc(arena, (size_t)(count), sizeof(Type)))

#endif
