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
    _Alignas(16) char bytes[];
};

/* Holds at least `needed` bytes, which is at most PTRDIFF_MAX / 2. With its header it takes `usual` bytes or
 * more, unless a smaller one lies idle. */
ArenaChunk *chunk_new(size_t needed, size_t usual) __attribute__((returns_nonnull));
void chunk_free(ArenaChunk *chunk);

#endif
