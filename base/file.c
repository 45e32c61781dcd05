/* Input files, mapped where that is possible. */
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/guard.h"

enum { SMALLEST_MAPPED = 16 << 10, READ_SIZE = 64 << 10 };

const char *input_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

static void close_open_file(void *held)
{
    const OpenFile *file = held;
    int cause = errno;
    if (file->mapping.data) munmap((void *)file->mapping.data, file->mapping.size);
    if (file->descriptor >= 0) close(file->descriptor);
    errno = cause;
}

OpenFile *open_file_hold(void)
{
    OpenFile *file = hold_new(sizeof(OpenFile), close_open_file);
    *file = (OpenFile){.descriptor = -1};
    return file;
}

static bool map_file(InputFile *file, const struct stat *info)
{
    if (!S_ISREG(info->st_mode) || info->st_size < SMALLEST_MAPPED || (uint64_t)info->st_size > SIZE_MAX)
        return false;
    if (lseek(file->descriptor, 0, SEEK_CUR) != 0) return false; /* the shell has read part of it */
    void *mapping = mmap(NULL, (size_t)info->st_size, PROT_READ, MAP_PRIVATE, file->descriptor, 0);
    if (mapping == MAP_FAILED) return false;
    file->bytes = file->hold->mapping = (Str){mapping, (size_t)info->st_size};
    file->mapped = true;
    file->modified = info->st_mtim;
    return true;
}

static bool read_stream(InputFile *file, Arena *arena, size_t expected)
{
    Buffer bytes = {.arena = arena};
    for (size_t room = expected ? expected + 1 : READ_SIZE; bytes.size <= MAX_STREAM_BYTES;) {
        ssize_t size = read(file->descriptor, buffer_extend(&bytes, room), room);
        if (size < 0 && errno != EINTR) return false;
        bytes.size -= room - (size < 0 ? 0 : (size_t)size);
        if (size == 0) {
            file->bytes = buffer_str(&bytes);
            return true;
        }
        room = bytes.size < bytes.capacity ? bytes.capacity - bytes.size : READ_SIZE;
    }
    errno = EFBIG;
    return false;
}

Status file_open(InputFile *file, Arena *arena, const char *path, Error *err)
{
    *file = (InputFile){.hold = open_file_hold()};
    file->descriptor = file->hold->descriptor =
        strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat info;
    bool ok = file->descriptor >= 0 && fstat(file->descriptor, &info) == 0;
    if (ok && map_file(file, &info)) return ST_OK;
    ok = ok && read_stream(file, arena, S_ISREG(info.st_mode) ? (size_t)info.st_size : 0);
    int cause = errno;
    hold_free(file->hold);
    file->hold = NULL;
    return ok ? ST_OK : fail(err, ST_IO, "%s: %s", input_name(path), strerror(cause));
}

bool file_has_changed(const InputFile *file)
{
    struct stat info;
    if (!file->mapped || fstat(file->descriptor, &info) != 0) return false;
    return (size_t)info.st_size != file->bytes.size || info.st_mtim.tv_sec != file->modified.tv_sec ||
           info.st_mtim.tv_nsec != file->modified.tv_nsec;
}

void file_close(InputFile *file)
{
    hold_free(file->hold);
    *file = (InputFile){0};
}
