#include "formats/npz.h"

#include <unzip.h>

#include "base/checked.h"
#include "formats/npy.h"

/* The second is the most that deflate can do, so a size past it is a lie. */
enum { MAX_UNPACKED_BYTES = INT32_MAX, MAX_COMPRESSION = 1032 };

static Status damaged(Error *err)
{
    return fail(err, ST_INVALID, "the archive is cut off or damaged");
}

/* `room` is how much more may be unpacked. */
static Status read_member(Arena *arena, unzFile archive, uint64_t *room, NamedTensor *array, Error *err)
{
    unz_file_info64 info;
    if (unzGetCurrentFileInfo64(archive, &info, NULL, 0, NULL, 0, NULL, 0) != UNZ_OK) return damaged(err);
    char *name = NEW_ARRAY(arena, char, info.size_filename + 1);
    if (unzGetCurrentFileInfo64(archive, NULL, name, info.size_filename, NULL, 0, NULL, 0) != UNZ_OK)
        return damaged(err);
    array->name = str_of(name);
    if (str_ends_with(array->name, STR(".npy"))) array->name.size -= STR(".npy").size;

    if (info.uncompressed_size > *room)
        return fail(err, ST_INVALID, "the archive is damaged, or its arrays take more than 2 GiB");
    *room -= info.uncompressed_size;
    char *bytes = arena_alloc_raw(arena, info.uncompressed_size, 1);
    if (unzOpenCurrentFile(archive) != UNZ_OK) return damaged(err);
    int size = unzReadCurrentFile(archive, bytes, (unsigned)info.uncompressed_size);
    if (unzCloseCurrentFile(archive) != UNZ_OK || size != (int)info.uncompressed_size) return damaged(err);
    Status status = npy_decode(arena, (Str){bytes, (size_t)size}, &array->tensor, err);
    return status == ST_OK ? ST_OK : error_wrap(err, status, "%s", name);
}

static Status read_members(Arena *arena, unzFile archive, uint64_t room, NamedTensorList *arrays, Error *err)
{
    int found = unzGoToFirstFile(archive);
    for (; found == UNZ_OK; found = unzGoToNextFile(archive)) {
        NamedTensor array;
        TRY(read_member(arena, archive, &room, &array, err));
        VEC_PUSH(arena, arrays, array);
    }
    return found == UNZ_END_OF_LIST_OF_FILE ? ST_OK : damaged(err);
}

static Status read_archive(Arena *arena, const char *path, const InputFile *file, NamedTensorList *arrays,
                           Error *err)
{
    if (!file->bytes.size) return fail(err, ST_INVALID, "the file is empty");
    if (!str_starts_with(file->bytes, STR("PK")))
        return fail(err, ST_INVALID,
                    "this is not a .npz file; save one with numpy.savez(FILE, NAME=ARRAY, ...)");
    if (str_starts_with(file->bytes, STR("PK\5\6"))) return fail(err, ST_INVALID, "it holds no arrays");
    if (output_is_stream(path)) return fail(err, ST_USAGE, "a .npz file cannot come through a pipe");
    unzFile archive = unzOpen64(path);
    if (!archive) return damaged(err);
    int64_t room = min_i64((int64_t)file->bytes.size * MAX_COMPRESSION, MAX_UNPACKED_BYTES);
    Status status = read_members(arena, archive, (uint64_t)room, arrays, err);
    unzClose(archive);
    return status;
}

Status npz_load(Arena *arena, const char *path, NamedTensorList *arrays, Error *err)
{
    InputFile file;
    TRY(file_open(&file, arena, path, err));
    Status status = read_archive(arena, path, &file, arrays, err);
    file_close(&file);
    return status == ST_OK ? ST_OK : error_wrap(err, status, "%s", input_name(path));
}
