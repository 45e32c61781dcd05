/* A SavedModel's folder: finding its graph, and writing a new one with the same variables and assets. */
#include <errno.h>

#include "base/checked.h"
#include "base/staging.h"
#include "formats/confine.h"
#include "formats/container/parts.h"

typedef enum PartFate { PART_REPLACED, PART_COPIED, PART_COPIED_UNLESS_FROZEN } PartFate;

/* All that TensorFlow, Keras, Serving and Hub look for. A fingerprint describes the old graph, and loaders
 * do without one. */
static const struct {
    const char *name;
    PartFate fate;
} parts[] = {
    {"saved_model.pb", PART_REPLACED},
    {"saved_model.pbtxt", PART_REPLACED},
    {"fingerprint.pb", PART_REPLACED},
    {"variables", PART_COPIED_UNLESS_FROZEN},
    {"keras_metadata.pb", PART_COPIED_UNLESS_FROZEN},
    {"assets", PART_COPIED},
    {"assets.extra", PART_COPIED},
    {"debug", PART_COPIED},
    {"tfhub_module.pb", PART_COPIED},
};

Status saved_model_find_file(Arena *arena, const char *folder, const char **file, Error *err)
{
    static const char *const names[] = {"saved_model.pb", "saved_model.pbtxt"};
    for (size_t i = 0; i < COUNT(names); i++) {
        struct stat info;
        *file = path_join(arena, folder, names[i]);
        if (path_exists(*file)) return stat_confined(folder, *file, &info, err);
    }
    if (path_exists(path_join(arena, folder, "saved_model.cpb")))
        return fail(err, ST_INVALID, "%s is a SavedModel saved in chunks, which graphopt cannot read",
                    folder);
    return fail(err, ST_INVALID, "%s is a folder without saved_model.pb or saved_model.pbtxt", folder);
}

typedef struct Entry {
    const char *name; /* relative to the model's folder */
    bool is_folder;
} Entry;

typedef VEC(Entry) EntryList;

/* Adds what lies in the folders among `entries`, each after its parent. No folder is entered twice, or links
 * could make the copy endless. */
static Status list_tree(Arena *arena, const char *root, EntryList *entries, Error *err)
{
    Map entered = {.arena = arena};
    for (size_t i = 0; i < entries->count; i++) {
        const char *name = entries->items[i].name, *path = path_join(arena, root, name);
        struct stat info;
        TRY(stat_confined(root, path, &info, err));
        if (!S_ISDIR(info.st_mode)) continue;
        entries->items[i].is_folder = true;
        const uint64_t identity[] = {info.st_dev, info.st_ino};
        void **slot = map_slot_copying(&entered, (Str){(const char *)identity, sizeof identity});
        if (*slot) return fail(err, ST_INVALID, "%s leads to a folder that the model already holds", path);
        *slot = entries;
        StrList children = {0};
        TRY(folder_list(arena, path, &children, err));
        for (size_t k = 0; k < children.count; k++)
            VEC_PUSH(arena, entries, (Entry){path_join(arena, name, children.items[k].data), false});
    }
    return ST_OK;
}

static Status list_copied(Arena *arena, const Container *container, EntryList *entries, Error *err)
{
    for (size_t i = 0; i < COUNT(parts); i++) {
        PartFate fate = parts[i].fate;
        bool is_copied = fate == PART_COPIED || (fate == PART_COPIED_UNLESS_FROZEN && !container->is_frozen);
        if (is_copied && path_exists(path_join(arena, container->folder, parts[i].name)))
            VEC_PUSH(arena, entries, (Entry){parts[i].name, false});
    }
    return list_tree(arena, container->folder, entries, err);
}

static bool is_part(Str name)
{
    for (size_t i = 0; i < COUNT(parts); i++)
        if (str_is(name, parts[i].name)) return true;
    return false;
}

/* The old folder goes with all that it holds, so it must be empty, or a SavedModel and nothing more. */
static Status check_replaceable(Arena *arena, const char *path, Error *err)
{
    struct stat info;
    if (stat(path, &info) != 0) return ST_OK;
    if (!S_ISDIR(info.st_mode)) return fail(err, ST_IO, "cannot write %s: it is a file, not a folder", path);
    StrList names = {0};
    TRY(folder_list(arena, path, &names, err));
    bool has_graph = path_exists(path_join(arena, path, "saved_model.pb")) ||
                     path_exists(path_join(arena, path, "saved_model.pbtxt"));
    for (size_t i = 0; i < names.count; i++)
        if (!has_graph || !is_part(names.items[i]))
            return fail(err, ST_IO, "will not replace %s: it holds '%.*s', which is no part of a SavedModel",
                        path, STR_ARG(names.items[i]));
    return ST_OK;
}

static Status copy_file(Arena *arena, const char *from, const char *to, Error *err)
{
    InputFile input;
    TRY(file_open(&input, arena, from, err));
    Output *out = NULL;
    Status status = output_open(&out, arena, to, err);
    if (status == ST_OK) {
        output_set_source(out, &input);
        output_write(out, input.bytes);
        status = output_commit(out, err);
    }
    file_close(&input);
    return status;
}

static Status write_graph_file(const char *path, const Container *container, Model *model, size_t *size,
                               Error *err)
{
    Output *out = NULL;
    TRY(output_open(&out, &model->arena, path, err));
    Status status = saved_model_write(out, container, model, err);
    *size = output_size(out);
    return output_finish(out, status, err);
}

static Status copy_entries(Arena *arena, const char *from, const char *to, EntryList entries, Error *err)
{
    for (size_t i = 0; i < entries.count; i++) {
        const char *name = entries.items[i].name, *copy = path_join(arena, to, name);
        if (!entries.items[i].is_folder)
            TRY(copy_file(arena, path_join(arena, from, name), copy, err));
        else if (mkdir(copy, ACCESSPERMS) != 0)
            return fail(err, ST_IO, "cannot create %s: %s", copy, strerror(errno));
    }
    return ST_OK;
}

Status saved_model_save(const Container *container, Model *model, const char *path, size_t *size, Error *err)
{
    if (!container || !container->folder)
        return fail(err, ST_USAGE, "only a SavedModel's folder can be written as a SavedModel");
    if (strcmp(path, "-") == 0)
        return fail(err, ST_USAGE, "a SavedModel is a folder, and cannot go to standard output");
    Arena *arena = &model->arena;
    EntryList entries = {0};
    TRY(list_copied(arena, container, &entries, err));
    TRY(check_replaceable(arena, path, err));

    Staged staged;
    if (!stage_folder(&staged, arena, path))
        return fail(err, ST_IO, "cannot create %s: %s", path, strerror(errno));
    Status status =
        write_graph_file(path_join(arena, staged.temporary, "saved_model.pb"), container, model, size, err);
    if (status == ST_OK) status = copy_entries(arena, container->folder, staged.temporary, entries, err);
    if (status != ST_OK) {
        staged_discard(&staged);
        return status;
    }
    return staged_commit(&staged) ? ST_OK : fail(err, ST_IO, "cannot write %s: %s", path, strerror(errno));
}
