/* CRC-32C, by the CPU's instruction where there is one. */
#include "formats/checkpoint/crc32c.h"

#if defined(__x86_64__)
#include <nmmintrin.h>
#define HARDWARE_TARGET __attribute__((target("sse4.2")))
#define HARDWARE_PRESENT __builtin_cpu_supports("sse4.2")
#define HARDWARE_WORD _mm_crc32_u64
#define HARDWARE_BYTE _mm_crc32_u8
#elif defined(__ARM_FEATURE_CRC32)
#include <arm_acle.h>
#define HARDWARE_TARGET
#define HARDWARE_PRESENT true
#define HARDWARE_WORD __crc32cd
#define HARDWARE_BYTE __crc32cb
#endif

uint32_t crc32c_extend_portable(uint32_t crc, Str bytes)
{
    const uint32_t reversed_polynomial = 0x82f63b78U;
    uint32_t table[16];
    for (uint32_t nibble = 0; nibble < 16; nibble++) {
        uint32_t entry = nibble;
        for (int bit = 0; bit < 4; bit++) entry = (entry >> 1) ^ (entry & 1 ? reversed_polynomial : 0);
        table[nibble] = entry;
    }
    crc = ~crc;
    for (size_t i = 0; i < bytes.size; i++) {
        crc ^= (uint8_t)bytes.data[i];
        crc = (crc >> 4) ^ table[crc & 15];
        crc = (crc >> 4) ^ table[crc & 15];
    }
    return ~crc;
}

#ifdef HARDWARE_PRESENT
HARDWARE_TARGET static uint32_t extend_in_hardware(uint32_t crc, Str bytes)
{
    uint64_t state = ~crc;
    size_t at = 0;
    for (; bytes.size - at >= 8; at += 8) state = HARDWARE_WORD(state, load_u64(bytes.data + at));
    for (; at < bytes.size; at++) state = HARDWARE_BYTE((uint32_t)state, (uint8_t)bytes.data[at]);
    return ~(uint32_t)state;
}
#endif

uint32_t crc32c_extend(uint32_t crc, Str bytes)
{
#ifdef HARDWARE_PRESENT
    if (HARDWARE_PRESENT) return extend_in_hardware(crc, bytes);
#endif
    return crc32c_extend_portable(crc, bytes);
}
