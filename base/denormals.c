#include "base/denormals.h"

#if defined(__SSE2__)
#include <xmmintrin.h>

enum { FLUSH_BITS = 0x8040 };

static DenormalMode current_mode(void)
{
    return _mm_getcsr();
}

void denormals_restore(DenormalMode mode)
{
    _mm_setcsr((unsigned)mode);
}

#elif defined(__aarch64__)

enum { FLUSH_BITS = 1 << 24 };

static DenormalMode current_mode(void)
{
    DenormalMode mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

void denormals_restore(DenormalMode mode)
{
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}

#else
#error "folding needs a way to flush denormals on this CPU"
#endif

DenormalMode denormals_flush(void)
{
    DenormalMode mode = current_mode();
    denormals_restore(mode | FLUSH_BITS);
    return mode;
}
