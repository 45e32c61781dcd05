/* Paths inside a model's folder. */
#include "formats/confine.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

static bool is_within(const char *root, const char *path)
{
    size_t length = strlen(root);
    return strncmp(root, path, length) == 0 && (length == 1 || path[length] == '/' || path[length] == '\0');
}

Status stat_confined(const char *folder, const char *path, struct stat *info, Error *err)
{
    char root[PATH_MAX], target[PATH_MAX];
    if (!realpath(path, target) || (folder && !realpath(folder, root)) || stat(target, info) != 0)
        return fail(err, ST_IO, "cannot read %s: %s", path, strerror(errno));
    if (folder && !is_within(root, target))
        return fail(err, ST_INVALID,
                    "%s is a link that leads out of the model's folder; if you trust it, add --follow-links",
                    path);
    if (!S_ISREG(info->st_mode) && !S_ISDIR(info->st_mode))
        return fail(err, ST_INVALID, "%s is neither a file nor a folder", path);
    return ST_OK;
}

Status refuse_lfs_pointer(const char *path, Str bytes, Error *err)
{
    if (!str_starts_with(bytes, STR("version https://git-lfs."))) return ST_OK;
    return fail(err, ST_INVALID, "%s is a Git LFS pointer, not the data; run `git lfs pull`", path);
}
