/* starve MODEL [NAME VALUE]...: lets each allocation and each mapping fail in turn, and then cancels at each
 * step. The library must say so or give the usual result, and must give back all that it took. */
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client.h"

/* Past this many, only some of the calls fail. */
enum { EVERY_CALL = 400 };

static atomic_long calls_left = -1, blocks, mapped_bytes, failed_mappings;

static bool strikes(void)
{
    if (calls_left < 0 || calls_left-- > 0) return false;
    errno = ENOMEM;
    return true;
}

static void *counted(void *block)
{
    blocks += block != NULL;
    return block;
}

static long in_pages(size_t size)
{
    return (long)((size + (size_t)getpagesize() - 1) & -(size_t)getpagesize());
}

/* NOLINTBEGIN: these stand in for the C library's own, whose names are reserved */
#pragma GCC visibility push(default)

void *__libc_malloc(size_t size), *__libc_calloc(size_t count, size_t size),
    *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);

void *malloc(size_t size)
{
    return strikes() ? NULL : counted(__libc_malloc(size));
}

void *calloc(size_t count, size_t size)
{
    return strikes() ? NULL : counted(__libc_calloc(count, size));
}

void *realloc(void *block, size_t size)
{
    return !block ? malloc(size) : strikes() ? NULL : __libc_realloc(block, size);
}

void free(void *block)
{
    blocks -= block != NULL;
    __libc_free(block);
}

void *mmap(void *at, size_t size, int protection, int flags, int descriptor, off_t offset)
{
    if (strikes()) {
        failed_mappings++;
        return MAP_FAILED;
    }
    void *start = (void *)syscall(SYS_mmap, at, size, protection, flags, descriptor, offset);
    if (start != MAP_FAILED && !(flags & MAP_FIXED)) mapped_bytes += in_pages(size);
    return start;
}

int munmap(void *start, size_t size)
{
    mapped_bytes -= in_pages(size);
    return (int)syscall(SYS_munmap, start, size);
}

#pragma GCC visibility pop
/* NOLINTEND */

static int cancel_in_time(void *steps_left, graphopt_event event, const char *text, size_t size)
{
    (void)text;
    (void)size;
    return event == GRAPHOPT_PROGRESS && (*(long *)steps_left)-- == 0;
}

static int lowest_free_descriptor(void)
{
    int descriptor = dup(0);
    close(descriptor);
    return descriptor;
}

int main(int count, char **words)
{
    REQUIRE(count % 2 == 0);
    Outcome usual = optimize(words + 1, NULL, NULL), outcome;
    REQUIRE(usual.status == GRAPHOPT_OK);
    long usual_blocks = blocks, usual_bytes = mapped_bytes, starved = 0, cancelled = 0;
    int usual_descriptor = lowest_free_descriptor();
    for (long at = 0; calls_left < 0; at += 1 + (at / EVERY_CALL)) {
        calls_left = at;
        outcome = optimize(words + 1, NULL, NULL);
        starved += outcome.status != GRAPHOPT_OK;
        REQUIRE(outcome.status ? outcome.status == GRAPHOPT_NO_MEMORY || outcome.status == GRAPHOPT_IO
                               : outcome.digest == usual.digest);
        REQUIRE(blocks == usual_blocks && mapped_bytes == usual_bytes);
    }
    calls_left = -1;
    for (long steps_left = -1; steps_left < 0; cancelled++) {
        steps_left = cancelled;
        outcome = optimize(words + 1, cancel_in_time, &steps_left);
        REQUIRE(outcome.status == (steps_left < 0 ? GRAPHOPT_CANCELLED : GRAPHOPT_OK));
        REQUIRE(blocks == usual_blocks && mapped_bytes == usual_bytes);
    }
    REQUIRE(starved > 0 && failed_mappings > 0 && cancelled > 1 &&
            lowest_free_descriptor() == usual_descriptor);
    return 0;
}
