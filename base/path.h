/* Questions about paths and folders. */
#ifndef GRAPHOPT_BASE_PATH_H
#define GRAPHOPT_BASE_PATH_H

#include "base/str.h"

/* `path` may be NULL. */
static inline bool is_standard_stream(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

/* Whether there is an entry of that name, even a broken link. */
bool path_exists(const char *path);
bool is_folder(const char *path); /* "-" is none */

const char *path_join(Arena *arena, const char *folder, const char *name);

/* Whether a name that a model gives is absolute, or climbs with "..". */
bool path_escapes(Str name);

/* An absolute path without links or dots, of which the last parts need not exist. */
const char *path_resolve(Arena *arena, const char *path);

/* Whether writing to one would spoil the other. */
bool paths_collide(const char *a, const char *b, Arena *arena);

/* The entries of a folder, in the order of their bytes. */
Status folder_list(Arena *arena, const char *path, StrList *names, Error *err);

/* Makes the folders that lead to `path`. */
Status make_parent_folders(Arena *arena, const char *path, Error *err);

/* Whether two files hold the same bytes, or two folders the same files. False if either cannot be read. */
bool same_contents(Arena *arena, const char *a, const char *b);

#endif
