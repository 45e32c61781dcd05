/* The kernel's work on fresh memory, above all in pages of 4 KiB, costs more than most sweeps that then use
 * it. So chunks are reused, and all but the first few lie in huge pages. */
#include "base/chunk.h"

#include <stdint.h>
#include <sys/mman.h>

#include "base/guard.h"

enum {
    SMALLEST_CHUNK = 1 << 10,
    HUGE_PAGE = 2 << 20,
    MALLOC_BYTES = 192 << 10, /* a small job is done before a huge page would be cleared */
};

typedef struct Mapping {
    char *start; /* NULL if there is none */
    size_t size;
} Mapping;

static ArenaChunk *chunk_at(void *memory, size_t size, void *hold)
{
    ArenaChunk *chunk = memory;
    if (!chunk) out_of_memory();
    *chunk = (ArenaChunk){.size = size - sizeof(ArenaChunk), .hold = hold};
    return chunk;
}

static ArenaChunk *allocate(size_t size)
{
    void *memory = hold_new(size, NULL);
    return chunk_at(memory, size, memory);
}

static size_t size_of(const ArenaChunk *chunk)
{
    return sizeof(ArenaChunk) + chunk->size;
}

static ArenaChunk *unlink_chunk(ArenaChunk **link)
{
    ArenaChunk *chunk = *link;
    *link = chunk->older;
    return chunk;
}

static int small_index(size_t size)
{
    int index = 0;
    while ((size_t)SMALLEST_CHUNK << index < size) index++;
    return index;
}

static void keep_idle(ChunkPool *pool, ArenaChunk *chunk)
{
    ArenaChunk **list = size_of(chunk) < HUGE_PAGE ? &pool->small[small_index(size_of(chunk))] : &pool->large;
    chunk->older = *list;
    *list = chunk;
}

static void unmap(void *held)
{
    const Mapping *mapping = held;
    if (mapping->start) munmap(mapping->start, mapping->size);
}

static ArenaChunk *map_large(size_t size)
{
    Mapping *mapping = hold_new(sizeof(Mapping), unmap);
    mapping->start = NULL;
    size = (size + HUGE_PAGE - 1) & ~(size_t)(HUGE_PAGE - 1);
    char *start = mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) out_of_memory();
    size_t skipped = -(uintptr_t)start & (HUGE_PAGE - 1);
    if (skipped) munmap(start, skipped);
    munmap(start + skipped + size, HUGE_PAGE - skipped);
    *mapping = (Mapping){start + skipped, size};
#ifdef MADV_HUGEPAGE
    madvise(start + skipped, size, MADV_HUGEPAGE);
#endif
    return chunk_at(start + skipped, size, mapping);
}

/* The idle chunk that fits best. If none does, they go back to the kernel, so as not to add to the peak. */
static ArenaChunk *take_large(ChunkPool *pool, size_t least, size_t usual)
{
    ArenaChunk **best = NULL;
    for (ArenaChunk **link = &pool->large; *link; link = &(*link)->older)
        if (size_of(*link) >= least && (!best || (*link)->size < (*best)->size)) best = link;
    if (best) return unlink_chunk(best);
    while (pool->large) hold_free(unlink_chunk(&pool->large)->hold);
    return map_large(usual);
}

static ArenaChunk *cut_small(ChunkPool *pool, size_t size)
{
    pool->uncut_size -= size;
    pool->uncut += size;
    return chunk_at(pool->uncut - size, size, NULL);
}

static ArenaChunk *take_small(ChunkPool *pool, int index)
{
    if (pool->small[index]) return unlink_chunk(&pool->small[index]);
    size_t size = (size_t)SMALLEST_CHUNK << index;
    if (!pool->uncut && pool->malloc_bytes + size <= MALLOC_BYTES) {
        pool->malloc_bytes += size;
        return allocate(size);
    }
    if (pool->uncut_size < size) {
        ArenaChunk *page = take_large(pool, HUGE_PAGE, HUGE_PAGE);
        while (pool->uncut_size) keep_idle(pool, cut_small(pool, pool->uncut_size & -pool->uncut_size));
        pool->uncut = (char *)page;
        pool->uncut_size = size_of(page);
    }
    return cut_small(pool, size);
}

ArenaChunk *chunk_new(size_t needed, size_t usual)
{
    size_t least = sizeof(ArenaChunk) + needed;
    size_t size = least > usual ? least : usual;
    Guard *guard = guard_current();
    if (SEPARATE_ALLOCATIONS || !guard) return allocate(SEPARATE_ALLOCATIONS ? least : size);
    return size > HUGE_PAGE / 2 ? take_large(&guard->pool, least, size)
                                : take_small(&guard->pool, small_index(size));
}

void chunk_free(ArenaChunk *chunk)
{
    Guard *guard = guard_current();
    if (SEPARATE_ALLOCATIONS || !guard)
        hold_free(chunk->hold);
    else
        keep_idle(&guard->pool, chunk);
}
