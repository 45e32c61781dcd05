/* Output streams: to memory, to a device or pipe, or to a file that appears when it is complete. */
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/guard.h"
#include "base/staging.h"

/* Whole blocks at aligned offsets let the kernel cache a file in large pieces, which halves a write's cost.
 */
enum { BLOCK = 256 << 10, SMALLEST_RESERVED = 1 << 20 };

struct Output {
    Buffer *memory; /* if set, nothing below `size` is used */
    size_t size;
    Buffer pending;
    void (*sink)(void *context, Str piece); /* if set, there is no descriptor */
    void *context;
    const char *name;
    int descriptor;
    OpenFile *hold;
    int error; /* the first errno; EFAULT if the source is no longer what it was */
    Staged staged;
    size_t reserved;
    const InputFile *source; /* or NULL */
    bool kernel_copies;
};

/* The descriptor that a name such as /dev/stdout stands for, or -1. Reopening it would lose its position. */
static int inherited_descriptor(Str path)
{
    if (str_is(path, "-") || str_is(path, "/dev/stdout")) return STDOUT_FILENO;
    if (str_is(path, "/dev/stderr")) return STDERR_FILENO;
    const Str folders[] = {STR("/dev/fd/"), STR("/proc/self/fd/")};
    int32_t number = 0;
    for (size_t i = 0; i < 2; i++)
        if (str_starts_with(path, folders[i]) && str_to_index(str_drop(path, folders[i].size), &number))
            return number;
    return -1;
}

bool output_is_stream(const char *path)
{
    struct stat info;
    return inherited_descriptor(str_of(path)) >= 0 ||
           (stat(path, &info) == 0 && !S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode));
}

static bool open_destination(Output *out, Arena *arena, const char *path)
{
    int inherited = inherited_descriptor(str_of(path));
    if (inherited >= 0) {
        out->descriptor = dup(inherited);
    } else if (output_is_stream(path) || str_ends_with(str_of(path), STR("/"))) {
        out->descriptor = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    } else {
        return stage_file(&out->staged, arena, path, &out->descriptor);
    }
    return out->descriptor >= 0;
}

Status output_open(Output **out, Arena *arena, const char *path, Error *err)
{
    Output *opened = NEW(arena, Output);
    opened->name = strcmp(path, "-") == 0 ? "standard output" : str_copy(arena, str_of(path)).data;
    opened->pending.arena = arena;
    opened->hold = open_file_hold();
    if (!open_destination(opened, arena, path)) {
        error_set(err, "cannot write %s: %s", opened->name, strerror(errno));
        hold_free(opened->hold);
        return ST_IO;
    }
    opened->hold->descriptor = opened->descriptor;
    *out = opened;
    return ST_OK;
}

Output *output_to_buffer(Buffer *buffer)
{
    Output *out = NEW(buffer->arena, Output);
    out->memory = buffer;
    return out;
}

Output *output_to_sink(Arena *arena, void (*sink)(void *context, Str piece), void *context)
{
    Output *out = NEW(arena, Output);
    *out = (Output){.pending = {.arena = arena}, .sink = sink, .context = context};
    return out;
}

void output_set_source(Output *out, const InputFile *file)
{
    out->source = file;
    out->kernel_copies = file->mapped && !out->sink;
}

void output_expect(Output *out, size_t size)
{
    Buffer *memory = out->memory;
    if (memory)
        memory->data = vec_grow(memory->arena, memory->data, memory->size, &memory->capacity,
                                memory->size + size + size / 16, 1);
    if (!memory && !out->pending.data && size >= BLOCK)
        out->pending.data = vec_grow(out->pending.arena, NULL, 0, &out->pending.capacity, BLOCK, 1);
    /* Where this fails, the file system finds the blocks one write at a time, which is only slower. */
    if (out->staged.temporary && size >= SMALLEST_RESERVED &&
        fallocate(out->descriptor, FALLOC_FL_KEEP_SIZE, 0, (off_t)size) == 0)
        out->reserved = size;
}

static void write_fully(Output *out, Str bytes)
{
    if (out->sink && bytes.size) out->sink(out->context, bytes);
    while (!out->sink && bytes.size && !out->error) {
        ssize_t written = write(out->descriptor, bytes.data, bytes.size);
        if (written > 0) {
            bytes = str_drop(bytes, (size_t)written);
        } else if (written < 0 && errno == EAGAIN) { /* an inherited descriptor may not block */
            poll(&(struct pollfd){.fd = out->descriptor, .events = POLLOUT}, 1, -1);
        } else if (written == 0 || errno != EINTR) {
            out->error = written ? errno : ENOSPC;
        }
    }
}

void output_flush(Output *out)
{
    write_fully(out, buffer_str(&out->pending));
    out->pending.size = 0;
}

/* Returns what the kernel did not copy. Whatever stopped it, an ordinary write then has the last word. */
static Str copy_from_source(Output *out, Str bytes)
{
    if (!out->kernel_copies || out->error) return bytes;
    uintptr_t start = (uintptr_t)bytes.data - (uintptr_t)out->source->bytes.data;
    if (start >= out->source->bytes.size) return bytes;
    for (off64_t offset = (off64_t)start; bytes.size;) {
        ssize_t copied =
            copy_file_range(out->source->descriptor, &offset, out->descriptor, NULL, bytes.size, 0);
        if (copied <= 0) {
            out->kernel_copies = false;
            break;
        }
        bytes = str_drop(bytes, (size_t)copied);
    }
    return bytes;
}

void output_write(Output *out, Str bytes)
{
    out->size += bytes.size;
    if (out->memory) {
        buffer_add(out->memory, bytes);
        return;
    }
    size_t room = BLOCK - out->pending.size;
    if (bytes.size >= room) {
        buffer_add(&out->pending, (Str){bytes.data, room});
        output_flush(out);
        Str blocks = {bytes.data + room, (bytes.size - room) / BLOCK * BLOCK};
        write_fully(out, copy_from_source(out, blocks));
        bytes = str_drop(bytes, room + blocks.size);
    }
    buffer_add(&out->pending, bytes);
}

void output_printf(Output *out, const char *format, ...)
{
    Arena arena = {0};
    va_list args;
    va_start(args, format);
    output_write(out, str_vformat(&arena, format, args));
    va_end(args);
    arena_free(&arena);
}

size_t output_size(const Output *out)
{
    return out->size;
}

Status output_commit(Output *out, Error *err)
{
    if (out->memory) return ST_OK;
    output_flush(out);
    if (out->source && file_has_changed(out->source)) out->error = EFAULT;
    if (!out->error && out->reserved > out->size && ftruncate(out->descriptor, (off_t)out->size) != 0)
        out->error = errno;
    /* Only a replacement has something to lose in a crash. EINVAL: this file system does not sync. */
    if (!out->error && out->staged.replaces && fsync(out->descriptor) != 0 && errno != EINVAL)
        out->error = errno;
    if (close(out->descriptor) != 0 && !out->error) out->error = errno;
    out->hold->descriptor = -1;
    hold_free(out->hold);
    if (out->staged.temporary && out->error) staged_discard(&out->staged);
    if (out->staged.temporary && !out->error && !staged_commit(&out->staged)) out->error = errno;
    if (!out->error) return ST_OK;
    return fail(err, ST_IO, "cannot write %s: %s", out->name,
                out->error == EFAULT ? "the input file was changed or cut short while it was in use"
                                     : strerror(out->error));
}

void output_abandon(Output *out)
{
    if (out->memory) return;
    hold_free(out->hold);
    if (out->staged.temporary) staged_discard(&out->staged);
}

Status output_finish(Output *out, Status written, Error *err)
{
    if (written == ST_OK) return output_commit(out, err);
    output_abandon(out);
    return written;
}
