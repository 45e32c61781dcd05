#include "base/arena.h"

#include <stdint.h>
#include <string.h>

#include "base/chunk.h"

enum { FIRST_CHUNK = 1 << 10, DOUBLING_LIMIT = 2 << 20, LARGEST_CHUNK = 16 << 20 };

static size_t next_chunk_size(const Arena *arena)
{
    if (arena->reserved < DOUBLING_LIMIT) return arena->reserved ? arena->reserved : FIRST_CHUNK;
    size_t size = arena->reserved / 4;
    return size < DOUBLING_LIMIT ? DOUBLING_LIMIT : size > LARGEST_CHUNK ? LARGEST_CHUNK : size;
}

static void *alloc_in_new_chunk(Arena *arena, size_t bytes)
{
    ArenaChunk *chunk = chunk_new(bytes, next_chunk_size(arena));
    arena->reserved += chunk->size;
    size_t rounded = (bytes + 7) & ~(size_t)7;
    size_t left = chunk->size > rounded ? chunk->size - rounded : 0;
    if (arena->chunks && left < (size_t)(arena->end - arena->next)) { /* keep filling the roomier one */
        chunk->older = arena->chunks->older;
        arena->chunks->older = chunk;
        return chunk->bytes;
    }
    chunk->older = arena->chunks;
    arena->chunks = chunk;
    arena->end = chunk->bytes + chunk->size;
    arena->next = arena->end - left;
    return chunk->bytes;
}

void *arena_alloc_raw(Arena *arena, size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2) out_of_memory();
    arena->used += bytes;
    size_t padding = bytes % 16 ? 0 : (uintptr_t)arena->next & 8;
    size_t needed = padding + ((bytes + 7) & ~(size_t)7);
    if (SEPARATE_ALLOCATIONS || !arena->next || needed > (size_t)(arena->end - arena->next))
        return alloc_in_new_chunk(arena, bytes);
    char *memory = arena->next + padding;
    arena->next += needed;
    return memory;
}

void *arena_alloc(Arena *arena, size_t count, size_t size)
{
    void *memory = arena_alloc_raw(arena, count, size);
    return memset(memory, 0, count * size);
}

void *arena_copy(Arena *arena, const void *items, size_t count, size_t size)
{
    void *memory = arena_alloc_raw(arena, count, size);
    return count && size ? memcpy(memory, items, count * size) : memory;
}

bool arena_holds(const Arena *arena, const void *memory)
{
    for (const ArenaChunk *chunk = arena->chunks; chunk; chunk = chunk->older)
        if ((uintptr_t)memory - (uintptr_t)chunk->bytes < chunk->size) return true;
    return false;
}

static void free_chunks(ArenaChunk *chunk)
{
    while (chunk) {
        ArenaChunk *older = chunk->older;
        chunk_free(chunk);
        chunk = older;
    }
}

void arena_reset(Arena *arena)
{
    ArenaChunk *kept = arena->chunks;
    if (!kept || SEPARATE_ALLOCATIONS) {
        arena_free(arena);
        return;
    }
    free_chunks(kept->older);
    kept->older = NULL;
    *arena =
        (Arena){.chunks = kept, .next = kept->bytes, .end = kept->bytes + kept->size, .reserved = kept->size};
}

void arena_free(Arena *arena)
{
    free_chunks(arena->chunks);
    *arena = (Arena){0};
}
