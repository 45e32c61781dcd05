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

/* A state is a polynomial whose highest bit is the constant term. */
static uint32_t times_x(uint32_t state)
{
    const uint32_t reversed_polynomial = 0x82f63b78U;
    return (state >> 1) ^ (state & 1 ? reversed_polynomial : 0);
}

uint32_t crc32c_extend_portable(uint32_t crc, Str bytes)
{
    uint32_t table[16];
    for (uint32_t nibble = 0; nibble < 16; nibble++) {
        uint32_t entry = nibble;
        for (int bit = 0; bit < 4; bit++) entry = times_x(entry);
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
/* The instruction takes three cycles but can start in each, so three lanes of this many bytes run at once.
 * PAST_A_LANE is x^(8 * LANE) modulo the polynomial: a factor that does what a lane of zeros would. */
enum { LANE = 16384 };
#define PAST_A_LANE 0xbf455269U

static uint32_t skip_lane(uint32_t state)
{
    uint32_t product = 0;
    for (int bit = 31; bit >= 0; bit--) {
        if (PAST_A_LANE >> bit & 1) product ^= state;
        state = times_x(state);
    }
    return product;
}

HARDWARE_TARGET static uint32_t extend_in_hardware(uint32_t crc, Str bytes)
{
    uint64_t state = ~crc;
    size_t at = 0;
    for (; bytes.size - at >= 3 * (size_t)LANE; at += 3 * (size_t)LANE) {
        uint64_t second = 0, third = 0;
        for (const char *word = bytes.data + at; word < bytes.data + at + LANE; word += 8) {
            state = HARDWARE_WORD(state, load_u64(word));
            second = HARDWARE_WORD(second, load_u64(word + LANE));
            third = HARDWARE_WORD(third, load_u64(word + LANE + LANE));
        }
        state = skip_lane(skip_lane((uint32_t)state) ^ (uint32_t)second) ^ third;
    }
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
