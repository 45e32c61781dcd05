/* The pieces of memory that arenas fill. */
#ifndef GRAPHOPT_BASE_CHUNK_H
#define GRAPHOPT_BASE_CHUNK_H

#include "base/arena.h"

/* Under AddressSanitizer each allocation gets a chunk of its exact size, so that its end is guarded. */
#if defined(__SANITIZE_ADDRESS__)
#define SEPARATE_ALLOCATIONS 1
#elif defined(__has_feature)
#define SEPARATE_ALLOCATIONS __has_feature(address_sanitizer)
#else
#define SEPARATE_ALLOCATIONS 0
#endif

struct ArenaChunk {
    ArenaChunk *older;
    size_t size; /* of `bytes` */
    void *hold;  /* of the mapping that a large chunk fills, or of a separate allocation */
    _Alignas(16) char bytes[];
};

enum { SMALL_SIZES = 11 }; /* the powers of two from 1 KiB that are less than a huge page */

/* Each guard has one. */
typedef struct ChunkPool {
    ArenaChunk *small[SMALL_SIZES], *large; /* the idle chunks */
    size_t malloc_bytes;
    char *uncut; /* the rest of the huge page that small chunks are cut from */
    size_t uncut_size;
} ChunkPool;

/* Holds at least `needed` bytes, which is at most PTRDIFF_MAX / 2. With its header it takes `usual` bytes or
 * more, unless a smaller one lies idle. */
ArenaChunk *chunk_new(size_t needed, size_t usual) __attribute__((returns_nonnull));
void chunk_free(ArenaChunk *chunk);

#endif
