/* Philox 4x32-10, the counter-based generator that TensorFlow's random ops draw from. */
#ifndef GRAPHOPT_OPS_STATE_PHILOX_H
#define GRAPHOPT_OPS_STATE_PHILOX_H

#include "base/str.h"

/* Set the key and the counter, low half first; the rest starts zeroed. */
typedef struct Philox {
    uint64_t key, counter[2];
    uint32_t block[4];
    int words_left;
} Philox;

uint32_t philox_next(Philox *philox);

/* A generator that starts `blocks` blocks of four words further on. */
Philox philox_skipped(Philox philox, uint64_t blocks);

/* The generator of a stateless op's pair of seeds. */
Philox philox_from_seeds(uint64_t first, uint64_t second);

/* A generator that depends on a name, and is the same in every process. */
Philox philox_from_name(Str name, uint64_t seed);

#endif
