/* The constants are those of the generator's definition. */
#include "ops/state/philox.h"

enum { ROUNDS = 10, BLOCK_WORDS = 4 };

static void fill_block(Philox *philox)
{
    uint32_t x[BLOCK_WORDS] = {(uint32_t)philox->counter[0], (uint32_t)(philox->counter[0] >> 32),
                               (uint32_t)philox->counter[1], (uint32_t)(philox->counter[1] >> 32)};
    uint32_t key[] = {(uint32_t)philox->key, (uint32_t)(philox->key >> 32)};
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t first = (uint64_t)0xD2511F53 * x[0];
        uint64_t second = (uint64_t)0xCD9E8D57 * x[2];
        x[0] = (uint32_t)(second >> 32) ^ x[1] ^ key[0];
        x[1] = (uint32_t)second;
        x[2] = (uint32_t)(first >> 32) ^ x[3] ^ key[1];
        x[3] = (uint32_t)first;
        key[0] += 0x9E3779B9;
        key[1] += 0xBB67AE85;
    }
    *philox = philox_skipped(*philox, 1);
    memcpy(philox->block, x, sizeof x);
    philox->words_left = BLOCK_WORDS;
}

uint32_t philox_next(Philox *philox)
{
    if (philox->words_left == 0) fill_block(philox);
    return philox->block[BLOCK_WORDS - philox->words_left--];
}

Philox philox_skipped(Philox philox, uint64_t blocks)
{
    uint64_t low = philox.counter[0] + blocks;
    return (Philox){.key = philox.key, .counter = {low, philox.counter[1] + (low < blocks)}};
}

/* The seeds are scrambled under a fixed key, so that similar ones give unrelated streams. */
Philox philox_from_seeds(uint64_t first, uint64_t second)
{
    Philox mixer = {.key = 0x02461e293ec8f720, .counter = {first, second}};
    fill_block(&mixer);
    const uint32_t *mix = mixer.block;
    return (Philox){.key = mix[0] | (uint64_t)mix[1] << 32, .counter = {0, mix[2] | (uint64_t)mix[3] << 32}};
}

/* The hash is FNV-1a. */
Philox philox_from_name(Str name, uint64_t seed)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < name.size; i++) hash = (hash ^ (unsigned char)name.data[i]) * 0x100000001b3;
    return philox_from_seeds(hash, seed);
}
