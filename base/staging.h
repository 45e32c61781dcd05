/* Files and folders that are built under a temporary name, and vanish unless they are committed. */
#ifndef GRAPHOPT_BASE_STAGING_H
#define GRAPHOPT_BASE_STAGING_H

#include "base/guard.h"
#include "base/str.h"

typedef struct Staged {
    const char *path;      /* where it will end up, with symbolic links followed */
    const char *temporary; /* where it is meanwhile */
    bool replaces;         /* something is at `path` already */
    bool is_folder;
} Staged;

/* Removes whatever is staged under this guard. Safe in a signal handler. */
void staging_discard_all(Guard *guard);

/* Each is false with errno set if it fails. What is replaced passes on its permissions. */
bool stage_file(Staged *staged, Arena *arena, const char *path, int *descriptor);
bool stage_folder(Staged *staged, Arena *arena, const char *path);

/* Exactly one of these ends the staging. A folder replaces the old one whole, with all that was in it. */
bool staged_commit(const Staged *staged);
void staged_discard(const Staged *staged);

/* For a folder that must stay: its new entries are built in a temporary folder within it. The commit replaces
 * each of `names` in turn, and removes those that were not built. If one fails, the others are put back. */
bool stage_entries(Staged *staged, Arena *arena, const char *folder);
bool staged_commit_entries(const Staged *staged, StrList names);

#endif
