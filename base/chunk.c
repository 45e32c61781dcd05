/* The kernel's work on fresh memory, above all in pages of 4 KiB, costs more than most sweeps that then use
 * it. So chunks are reused, and all but the first few lie in huge pages. */
#include "base/chunk.h"

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    SMALLEST_CHUNK = 4 << 10,
    SMALL_SIZES = 9, /* the powers of two from there that are less than a huge page */
    HUGE_PAGE = 2 << 20,
    MALLOC_BYTES = 192 << 10, /* a small job is done before a huge page would be cleared */
};

typedef struct Pool {
    pthread_mutex_t lock;
    ArenaChunk *small[SMALL_SIZES], *large; /* the idle chunks */
    size_t malloc_bytes;
    char *uncut; /* the rest of the huge page that small chunks are cut from */
    size_t uncut_size;
} Pool;

static Pool pool = {.lock = PTHREAD_MUTEX_INITIALIZER};

static ArenaChunk *chunk_at(void *memory, size_t size)
{
    ArenaChunk *chunk = memory;
    if (chunk) *chunk = (ArenaChunk){.size = size - sizeof(ArenaChunk)};
    return chunk;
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

static void keep_idle(ArenaChunk *chunk)
{
    ArenaChunk **list = size_of(chunk) < HUGE_PAGE ? &pool.small[small_index(size_of(chunk))] : &pool.large;
    chunk->older = *list;
    *list = chunk;
}

static ArenaChunk *map_large(size_t size)
{
    size = (size + HUGE_PAGE - 1) & ~(size_t)(HUGE_PAGE - 1);
    char *start = mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return NULL;
    size_t skipped = -(uintptr_t)start & (HUGE_PAGE - 1);
    if (skipped) munmap(start, skipped);
    munmap(start + skipped + size, HUGE_PAGE - skipped);
#ifdef MADV_HUGEPAGE
    madvise(start + skipped, size, MADV_HUGEPAGE);
#endif
    return chunk_at(start + skipped, size);
}

/* The idle chunk that fits best. If none does, they go back to the kernel, so as not to add to the peak. */
static ArenaChunk *take_large(size_t least, size_t usual)
{
    ArenaChunk **best = NULL;
    for (ArenaChunk **link = &pool.large; *link; link = &(*link)->older)
        if (size_of(*link) >= least && (!best || (*link)->size < (*best)->size)) best = link;
    if (best) return unlink_chunk(best);
    while (pool.large) {
        ArenaChunk *unfit = unlink_chunk(&pool.large);
        munmap(unfit, size_of(unfit));
    }
    return map_large(usual);
}

static ArenaChunk *cut_small(size_t size)
{
    pool.uncut_size -= size;
    pool.uncut += size;
    return chunk_at(pool.uncut - size, size);
}

static ArenaChunk *take_small(int index)
{
    if (pool.small[index]) return unlink_chunk(&pool.small[index]);
    size_t size = (size_t)SMALLEST_CHUNK << index;
    if (!pool.uncut && pool.malloc_bytes + size <= MALLOC_BYTES) {
        pool.malloc_bytes += size;
        return chunk_at(malloc(size), size);
    }
    if (pool.uncut_size < size) {
        ArenaChunk *page = take_large(HUGE_PAGE, HUGE_PAGE);
        if (!page) return NULL;
        while (pool.uncut_size) keep_idle(cut_small(pool.uncut_size & -pool.uncut_size));
        pool.uncut = (char *)page;
        pool.uncut_size = size_of(page);
    }
    return cut_small(size);
}

ArenaChunk *chunk_new(size_t needed, size_t usual)
{
    size_t least = sizeof(ArenaChunk) + needed;
    size_t size = least > usual ? least : usual;
    ArenaChunk *chunk = NULL;
    if (SEPARATE_ALLOCATIONS) {
        chunk = chunk_at(malloc(least), least);
    } else {
        pthread_mutex_lock(&pool.lock);
        chunk = size > HUGE_PAGE / 2 ? take_large(least, size) : take_small(small_index(size));
        pthread_mutex_unlock(&pool.lock);
    }
    if (!chunk) out_of_memory();
    return chunk;
}

void chunk_free(ArenaChunk *chunk)
{
    if (SEPARATE_ALLOCATIONS) {
        free(chunk);
        return;
    }
    pthread_mutex_lock(&pool.lock);
    keep_idle(chunk);
    pthread_mutex_unlock(&pool.lock);
}
