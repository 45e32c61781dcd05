/* Paths and folders. */
#include "base/path.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/guard.h"

bool path_exists(const char *path)
{
    struct stat info;
    return lstat(path, &info) == 0;
}

bool is_folder(const char *path)
{
    struct stat info;
    return !is_standard_stream(path) && stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

const char *path_join(Arena *arena, const char *folder, const char *name)
{
    return str_format(arena, "%s%s%s", folder, str_ends_with(str_of(folder), STR("/")) ? "" : "/", name).data;
}

const char *path_resolve(Arena *arena, const char *path)
{
    char real[PATH_MAX];
    if (realpath(path, real)) return str_copy(arena, str_of(real)).data;

    const char *resolved = path_resolve(arena, path[0] == '/' || strcmp(path, ".") == 0 ? "/" : ".");
    for (Str rest = str_of(path); rest.size;) {
        Str part = str_split(&rest, '/');
        if (!part.size || str_is(part, ".")) continue;
        if (str_is(part, "..")) {
            size_t parent = (size_t)(strrchr(resolved, '/') - resolved);
            resolved = str_copy(arena, (Str){resolved, parent ? parent : 1}).data;
        } else {
            resolved = path_join(arena, resolved, str_copy(arena, part).data);
        }
        if (realpath(resolved, real)) resolved = str_copy(arena, str_of(real)).data;
    }
    return resolved;
}

bool paths_collide(const char *a, const char *b, Arena *arena)
{
    if (is_standard_stream(a) || is_standard_stream(b)) return strcmp(a, b) == 0;
    const char *resolved = path_resolve(arena, a);
    return strcmp(resolved, path_resolve(arena, b)) == 0 && strcmp(resolved, "/dev/null") != 0;
}

static int compare_names(const void *a, const void *b)
{
    return str_compare(*(const Str *)a, *(const Str *)b);
}

static void close_folder(void *held)
{
    DIR *folder = *(DIR **)held;
    int cause = errno;
    if (folder) closedir(folder);
    errno = cause;
}

Status folder_list(Arena *arena, const char *path, StrList *names, Error *err)
{
    *names = (StrList){0};
    DIR **folder = hold_new(sizeof(DIR *), close_folder);
    *folder = opendir(path);
    for (const struct dirent *entry; *folder && (errno = 0, entry = readdir(*folder));) {
        Str name = str_of(entry->d_name);
        if (!str_is(name, ".") && !str_is(name, "..")) VEC_PUSH(arena, names, str_copy(arena, name));
    }
    int cause = errno;
    hold_free(folder);
    if (cause) return fail(err, ST_IO, "cannot read %s: %s", path, strerror(cause));
    if (names->count) qsort(names->items, names->count, sizeof(Str), compare_names);
    return ST_OK;
}

Status make_parent_folders(Arena *arena, const char *path, Error *err)
{
    for (const char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        const char *folder = str_copy(arena, (Str){path, (size_t)(slash - path)}).data;
        if (mkdir(folder, 0777) == 0) continue;
        int cause = errno == EEXIST ? ENOTDIR : errno;
        if (!is_folder(folder)) return fail(err, ST_IO, "%s: %s", folder, strerror(cause));
    }
    return ST_OK;
}

static bool same_bytes(Arena *arena, const char *a, const char *b)
{
    Error ignored;
    InputFile first, second;
    if (file_open(&first, arena, a, &ignored) != ST_OK) return false;
    bool same = false;
    if (file_open(&second, arena, b, &ignored) == ST_OK) {
        same = str_equal(first.bytes, second.bytes);
        file_close(&second);
    }
    file_close(&first);
    return same;
}

bool same_contents(Arena *arena, const char *a, const char *b)
{
    if (!is_folder(a)) return same_bytes(arena, a, b);
    Error ignored;
    StrList names, other_names;
    if (folder_list(arena, a, &names, &ignored) != ST_OK ||
        folder_list(arena, b, &other_names, &ignored) != ST_OK || names.count != other_names.count)
        return false;
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i].data;
        if (!same_contents(arena, path_join(arena, a, name), path_join(arena, b, name))) return false;
    }
    return true;
}

bool path_escapes(Str name)
{
    if (str_starts_with(name, STR("/"))) return true;
    while (name.size)
        if (str_is(str_split(&name, '/'), "..")) return true;
    return false;
}
