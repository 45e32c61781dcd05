/* Preloaded by faults.sh. FAULT names what goes wrong, and FAULT_AT at which call, counting from 1:
 *   allocation   it fails          write   the disk is full      short   it writes just one byte
 *   signal       FAULT_SIGNAL comes before that write            shrink  FAULT_FILE is cut before it
 * It creates the file `injected` when it strikes. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

static int setting(const char *name)
{
    const char *value = getenv(name);
    return value ? (int)strtol(value, NULL, 10) : 0;
}

static bool strikes(const char *kind)
{
    static atomic_int calls;
    const char *fault = getenv("FAULT");
    if (!fault || strcmp(fault, kind) != 0 || ++calls != setting("FAULT_AT")) return false;
    close(creat("injected", 0666));
    return true;
}

static bool allocation_fails(void)
{
    if (!strikes("allocation")) return false;
    errno = ENOMEM;
    return true;
}

static bool write_fails(void)
{
    const char *file = getenv("FAULT_FILE");
    if (strikes("signal")) raise(setting("FAULT_SIGNAL"));
    if (file && strikes("shrink") && truncate(file, setting("FAULT_SIZE")) != 0) abort();
    if (!strikes("write")) return false;
    errno = ENOSPC;
    return true;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved */

void *malloc(size_t size)
{
    return allocation_fails() ? NULL : REAL(malloc)(size);
}

void *calloc(size_t count, size_t size)
{
    return allocation_fails() ? NULL : REAL(calloc)(count, size);
}

void *realloc(void *memory, size_t size)
{
    return allocation_fails() ? NULL : REAL(realloc)(memory, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return allocation_fails() ? NULL : REAL(aligned_alloc)(alignment, size);
}

ssize_t write(int descriptor, const void *bytes, size_t size)
{
    if (descriptor != STDERR_FILENO && write_fails()) return -1;
    return REAL(write)(descriptor, bytes, size && strikes("short") ? 1 : size);
}

ssize_t copy_file_range(int from, off64_t *from_at, int to, off64_t *to_at, size_t size, unsigned flags)
{
    if (write_fails()) return -1;
    return REAL(copy_file_range)(from, from_at, to, to_at, size && strikes("short") ? 1 : size, flags);
}

int fsync(int descriptor)
{
    return write_fails() ? -1 : REAL(fsync)(descriptor);
}

int rename(const char *from, const char *to)
{
    return write_fails() ? -1 : REAL(rename)(from, to);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
