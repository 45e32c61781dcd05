#include "base/arena.h"

#include <pthread.h>
#include <stdbool.h>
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

/* Large chunks that no arena uses. The kernel clears every page that it hands out, which costs more than most
 * sweeps that then use it. They are given back when none is of use, so they do not add to the peak. */
static ArenaChunk *spare_chunks;
static pthread_mutex_t spare_lock = PTHREAD_MUTEX_INITIALIZER;

static bool is_large(size_t payload)
{
    return !SEPARATE_ALLOCATIONS && sizeof(ArenaChunk) + payload >= HUGE_PAGE;
}

/* The smallest spare chunk that holds `payload` bytes; or NULL. */
static ArenaChunk *take_spare(size_t payload)
{
    pthread_mutex_lock(&spare_lock);
    ArenaChunk **best = NULL;
    for (ArenaChunk **link = &spare_chunks; *link; link = &(*link)->older)
        if ((*link)->size >= payload && (!best || (*link)->size < (*best)->size)) best = link;
    ArenaChunk *chunk = best ? *best : NULL;
    if (chunk) *best = chunk->older;
    while (!chunk && spare_chunks) {
        ArenaChunk *unfit = spare_chunks;
        spare_chunks = unfit->older;
        munmap(unfit, sizeof(ArenaChunk) + unfit->size);
    }
    pthread_mutex_unlock(&spare_lock);
    return chunk;
}

/* Faulting fresh memory in 4 KiB at a time costs more than filling it, so this asks for huge pages. */
static ArenaChunk *map_chunk(size_t payload)
{
    size_t size = (sizeof(ArenaChunk) + payload + HUGE_PAGE - 1) & ~(size_t)(HUGE_PAGE - 1);
    char *start = mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) out_of_memory();
    size_t skipped = -(uintptr_t)start & (HUGE_PAGE - 1);
    if (skipped) munmap(start, skipped);
    munmap(start + skipped + size, HUGE_PAGE - skipped);
    ArenaChunk *chunk = (ArenaChunk *)(start + skipped);
#ifdef MADV_HUGEPAGE
    madvise(chunk, size, MADV_HUGEPAGE);
#endif
    chunk->size = size - sizeof(ArenaChunk);
    return chunk;
}

/* Holds at least `needed` bytes, and `wanted` if it is fresh. */
static ArenaChunk *chunk_new(Arena *arena, size_t needed, size_t wanted)
{
    ArenaChunk *chunk = NULL;
    if (is_large(wanted)) {
        chunk = take_spare(needed);
        if (!chunk) chunk = map_chunk(wanted);
    } else {
        chunk = malloc(sizeof(ArenaChunk) + wanted);
        if (!chunk) out_of_memory();
        chunk->size = wanted;
    }
    arena->reserved += chunk->size;
    return chunk;
}

static void chunk_free(ArenaChunk *chunk)
{
    if (!is_large(chunk->size)) {
        free(chunk);
        return;
    }
    pthread_mutex_lock(&spare_lock);
    chunk->older = spare_chunks;
    spare_chunks = chunk;
    pthread_mutex_unlock(&spare_lock);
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
    ArenaChunk *chunk = chunk_new(arena, bytes, bytes > usual ? bytes : usual);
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
