/* Temporary names, and their removal when the work ends early. */
#include "base/staging.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40, MAX_FOLDER_DEPTH = 64, MAX_NAME_ATTEMPTS = 10000 };

static bool swap_unfinished(const char *old_path, const char *new_path)
{
    Guard *guard = guard_current();
    if (!guard) return true;
    for (size_t i = 0; i < MAX_STAGED; i++) {
        const char *expected = old_path;
        if (atomic_compare_exchange_strong(&guard->staged[i], &expected, new_path)) return true;
    }
    return false;
}

/* Runs in signal handlers too, so it makes nothing but system calls. Never follows a link. */
static void remove_tree(int parent, const char *name, int depth)
{
    if (unlinkat(parent, name, 0) == 0 || depth == MAX_FOLDER_DEPTH) return;
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0) return;
    struct dirent64 entries[4];
    for (ssize_t size; (size = getdents64(folder, entries, sizeof entries)) > 0;) {
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)((const char *)entries + at);
            if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
                remove_tree(folder, entry->d_name, depth + 1);
            at += entry->d_reclen;
        }
    }
    close(folder);
    unlinkat(parent, name, AT_REMOVEDIR);
}

void staging_discard_all(Guard *guard)
{
    for (size_t i = 0; i < MAX_STAGED; i++) {
        const char *path = atomic_load(&guard->staged[i]);
        if (!path) continue;
        remove_tree(AT_FDCWD, path, 0);
        atomic_store(&guard->staged[i], NULL);
    }
}

static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

/* Unlike realpath, also follows a link to a file that does not exist yet. */
static const char *follow_links(Arena *arena, const char *path)
{
    for (int i = 0; i < MAX_LINKS; i++) {
        Str trimmed = str_of(path);
        while (trimmed.size > 1 && str_ends_with(trimmed, STR("/"))) trimmed.size--;
        path = str_copy(arena, trimmed).data;
        char target[PATH_MAX];
        ssize_t size = readlink(path, target, sizeof target);
        if (size <= 0) return path;
        int kept = target[0] == '/' ? 0 : folder_length(path);
        path = str_format(arena, "%.*s%.*s", kept, path, (int)size, target).data;
    }
    errno = ELOOP;
    return NULL;
}

/* The name is registered before it exists, so that no signal can come in between. */
static int create_temporary(Staged *staged, Arena *arena)
{
    for (int attempt = 0; attempt < MAX_NAME_ATTEMPTS; attempt++) {
        const char *name = str_format(arena, "%.*s.graphopt-%ld-%d", folder_length(staged->path),
                                      staged->path, (long)gettid(), attempt)
                               .data;
        if (!swap_unfinished(NULL, name)) {
            errno = EMFILE;
            break;
        }
        staged->temporary = name;
        int result =
            staged->is_folder ? mkdir(name, 0777) : open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (result >= 0) return result;
        swap_unfinished(name, NULL);
        if (errno != EEXIST) break;
    }
    return -1;
}

static int stage(Staged *staged, Arena *arena, const char *path, bool is_folder)
{
    *staged = (Staged){.path = follow_links(arena, path), .is_folder = is_folder};
    if (!staged->path) return -1;
    struct stat old;
    staged->replaces = stat(staged->path, &old) == 0;
    if (!staged->replaces) return errno == ENOENT ? create_temporary(staged, arena) : -1;
    if (S_ISDIR(old.st_mode) != is_folder) {
        errno = is_folder ? ENOTDIR : EISDIR;
        return -1;
    }
    if (access(staged->path, W_OK) != 0) return -1; /* a rename would defeat the write protection */
    int result = create_temporary(staged, arena);
    if (result >= 0) chmod(staged->temporary, old.st_mode & 0777);
    return result;
}

bool stage_file(Staged *staged, Arena *arena, const char *path, int *descriptor)
{
    *descriptor = stage(staged, arena, path, false);
    return *descriptor >= 0;
}

bool stage_folder(Staged *staged, Arena *arena, const char *path)
{
    return stage(staged, arena, path, true) >= 0;
}

/* For file systems that cannot exchange names. The old folder is aside for a moment, but never lost. */
static bool exchange_by_renaming(const Staged *staged)
{
    char aside[PATH_MAX + sizeof "-old"];
    snprintf(aside, sizeof aside, "%s-old", staged->temporary);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    bool done = false;
    if (rename(staged->path, aside) == 0) {
        done = rename(staged->temporary, staged->path) == 0;
        int cause = errno;
        rename(aside, done ? staged->temporary : staged->path);
        errno = cause;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return done;
}

static bool move_into_place(const Staged *staged)
{
    if (!staged->is_folder || !staged->replaces) return rename(staged->temporary, staged->path) == 0;
    if (renameat2(AT_FDCWD, staged->temporary, AT_FDCWD, staged->path, RENAME_EXCHANGE) == 0) return true;
    return (errno == EINVAL || errno == ENOSYS) && exchange_by_renaming(staged);
}

/* EINVAL: this file system does not sync. */
static bool sync_tree(int parent, const char *name, int depth)
{
    int entry = openat(parent, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (entry < 0) return false;
    bool done = fsync(entry) == 0 || errno == EINVAL;
    struct dirent64 children[4];
    for (ssize_t size;
         done && depth < MAX_FOLDER_DEPTH && (size = getdents64(entry, children, sizeof children)) > 0;) {
        for (ssize_t at = 0; done && at < size;) {
            const struct dirent64 *child = (const void *)((const char *)children + at);
            if (strcmp(child->d_name, ".") != 0 && strcmp(child->d_name, "..") != 0)
                done = sync_tree(entry, child->d_name, depth + 1);
            at += child->d_reclen;
        }
    }
    int cause = errno;
    close(entry);
    errno = cause;
    return done;
}

/* Only a replacement has something to lose in a crash. A file is synced by whoever wrote it. */
static bool make_durable(const Staged *staged)
{
    return !staged->is_folder || !staged->replaces || sync_tree(AT_FDCWD, staged->temporary, 0);
}

bool stage_entries(Staged *staged, Arena *arena, const char *folder)
{
    *staged = (Staged){.path = str_format(arena, "%s/", folder).data, .replaces = true, .is_folder = true};
    return create_temporary(staged, arena) >= 0;
}

static bool move_if_present(int from, const char *name, int to, const char *new_name)
{
    return renameat(from, name, to, new_name) == 0 || errno == ENOENT;
}

/* Done twice, it restores what was. */
static bool swap_entry(int temporary, int folder, const char *name)
{
    const char *aside = ".aside";
    if (renameat2(temporary, name, folder, name, RENAME_EXCHANGE) == 0) return true;
    if (!move_if_present(folder, name, temporary, aside)) return false;
    bool done = move_if_present(temporary, name, folder, name);
    int cause = errno;
    move_if_present(temporary, aside, done ? temporary : folder, name);
    errno = cause;
    return done;
}

static bool swap_entries(int temporary, int folder, StrList names)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    size_t swapped = 0;
    while (swapped < names.count && swap_entry(temporary, folder, names.items[swapped].data)) swapped++;
    bool done = swapped == names.count;
    int cause = errno;
    while (!done && swapped) swap_entry(temporary, folder, names.items[--swapped].data);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = cause;
    return done;
}

bool staged_commit_entries(const Staged *staged, StrList names)
{
    int temporary = open(staged->temporary, O_PATH | O_CLOEXEC),
        folder = open(staged->path, O_PATH | O_CLOEXEC);
    bool done =
        temporary >= 0 && folder >= 0 && make_durable(staged) && swap_entries(temporary, folder, names);
    if (temporary >= 0) close(temporary);
    if (folder >= 0) close(folder);
    staged_discard(staged);
    return done;
}

bool staged_commit(const Staged *staged)
{
    bool done = make_durable(staged) && move_into_place(staged);
    staged_discard(staged); /* the old folder, or after a failure the new contents */
    return done;
}

void staged_discard(const Staged *staged)
{
    int cause = errno;
    remove_tree(AT_FDCWD, staged->temporary, 0);
    swap_unfinished(staged->temporary, NULL);
    errno = cause;
}
