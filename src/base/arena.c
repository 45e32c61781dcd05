#include "base/arena.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/status.h"

#if defined(__SANITIZE_ADDRESS__)
#define SEPARATE_ALLOCATIONS 1
#elif defined(__has_feature)
#define SEPARATE_ALLOCATIONS __has_feature(address_sanitizer)
#else
#define SEPARATE_ALLOCATIONS 0
#endif

enum { FIRST_CHUNK = 4 << 10, HUGE_PAGE = 2 << 20, HUGE_AFTER = 256 << 10, LARGEST_CHUNK = 16 << 20 };

struct ArenaChunk {
    ArenaChunk *older;
    size_t size;
    _Alignas(16) char bytes[];
};

void out_of_memory(void)
{
    fputs("graphopt: out of memory\n", stderr);
    exit(ST_IO);
}

/* Faulting fresh memory in 4 KiB at a time costs more than filling it, so large chunks ask for huge pages. */
static ArenaChunk *chunk_new(Arena *arena, size_t payload)
{
    if (payload > PTRDIFF_MAX / 2) out_of_memory();
    size_t size = sizeof(ArenaChunk) + payload;
    ArenaChunk *chunk = NULL;
    if (size < HUGE_PAGE || SEPARATE_ALLOCATIONS) {
        chunk = malloc(size);
    } else {
        size = (size + HUGE_PAGE - 1) & ~(size_t)(HUGE_PAGE - 1);
        chunk = aligned_alloc(HUGE_PAGE, size);
#ifdef MADV_HUGEPAGE
        if (chunk) madvise(chunk, size, MADV_HUGEPAGE);
#endif
    }
    if (!chunk) out_of_memory();
    *chunk = (ArenaChunk){.size = size - sizeof(ArenaChunk)};
    arena->reserved += chunk->size;
    return chunk;
}

static size_t next_chunk_size(const Arena *arena)
{
    if (SEPARATE_ALLOCATIONS) return 0; /* so that the sanitizer sees the end of each */
    if (arena->reserved < HUGE_AFTER) return FIRST_CHUNK + 2 * arena->reserved;
    size_t size = arena->reserved / 4;
    size = size < HUGE_PAGE ? HUGE_PAGE : size > LARGEST_CHUNK ? LARGEST_CHUNK : size;
    return size - sizeof(ArenaChunk);
}

static void *alloc_in_new_chunk(Arena *arena, size_t bytes)
{
    size_t usual = next_chunk_size(arena);
    ArenaChunk *chunk = chunk_new(arena, bytes > usual ? bytes : usual);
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

static void free_chunks(ArenaChunk *chunk)
{
    while (chunk) {
        ArenaChunk *older = chunk->older;
        free(chunk);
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
