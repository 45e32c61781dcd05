/* The Castagnoli checksum, which guards a checkpoint's index and data. */
#ifndef GRAPHOPT_FORMATS_CHECKPOINT_CRC32C_H
#define GRAPHOPT_FORMATS_CHECKPOINT_CRC32C_H

#include "base/str.h"

/* The checksum of whatever had the checksum `crc`, followed by `bytes`. Start from 0. */
uint32_t crc32c_extend(uint32_t crc, Str bytes);

/* The same without the CPU's instruction for it. */
uint32_t crc32c_extend_portable(uint32_t crc, Str bytes);

/* Files hold checksums in this form. */
static inline uint32_t crc32c_masked(uint32_t crc)
{
    return ((crc >> 15) | (crc << 17)) + 0xa282ead8U;
}

static inline Str bytes_of_u32(const uint32_t *value)
{
    return (Str){(const char *)value, sizeof *value};
}

static inline uint32_t load_u32(const char *bytes)
{
    uint32_t value = 0;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static inline uint64_t load_u64(const char *bytes)
{
    uint64_t value = 0;
    memcpy(&value, bytes, sizeof value);
    return value;
}

#endif
