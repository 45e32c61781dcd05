/* A SavedModel's folder: finding its graph, and listing the rest. */
#include "formats/container/folder.h"

#include "base/checked.h"
#include "formats/confine.h"

/* All that TensorFlow, Keras, Serving and Hub look for. A fingerprint describes the old graph, and loaders
 * do without one. */
const Part saved_model_parts[PART_COUNT] = {
    {"variables", PART_COPIED_UNLESS_FROZEN},
    {"keras_metadata.pb", PART_COPIED_UNLESS_FROZEN},
    {"assets", PART_COPIED},
    {"assets.extra", PART_COPIED},
    {"debug", PART_COPIED},
    {"tfhub_module.pb", PART_COPIED},
    {"fingerprint.pb", PART_REPLACED},
    {"saved_model.pbtxt", PART_REPLACED},
    {"saved_model.pb", PART_REPLACED},
};

static const char *const graph_files[] = {"saved_model.pb", "saved_model.pbtxt"};

bool saved_model_is_graph_file(const char *path)
{
    return strcmp(basename(path), graph_files[0]) == 0 || strcmp(basename(path), graph_files[1]) == 0;
}

const char *saved_model_graph_file(Arena *arena, const char *folder)
{
    for (size_t i = 0; i < COUNT(graph_files); i++) {
        const char *file = path_join(arena, folder, graph_files[i]);
        if (path_exists(file)) return file;
    }
    return NULL;
}

static bool is_number(Str name)
{
    return strspn(name.data, "0123456789") == name.size;
}

static bool number_exceeds(Str a, Str b)
{
    while (str_starts_with(a, STR("0"))) a = str_drop(a, 1);
    while (str_starts_with(b, STR("0"))) b = str_drop(b, 1);
    return a.size != b.size ? a.size > b.size : str_compare(a, b) > 0;
}

/* TensorFlow Serving keeps each version in a folder named by its number, and serves the largest. */
static const char *newest_version(Arena *arena, const char *folder)
{
    StrList names = {0};
    Str newest = {0};
    Error ignored;
    if (folder_list(arena, folder, &names, &ignored) != ST_OK) return NULL;
    for (size_t i = 0; i < names.count; i++) {
        Str name = names.items[i];
        if (is_number(name) && (!newest.size || number_exceeds(name, newest)) &&
            saved_model_graph_file(arena, path_join(arena, folder, name.data)))
            newest = name;
    }
    return newest.size ? path_join(arena, folder, newest.data) : NULL;
}

Status refuse_folder_without_graph(Arena *arena, const char *folder, Error *err)
{
    if (path_exists(path_join(arena, folder, "saved_model.cpb")))
        return fail(err, ST_INVALID, "%s is a SavedModel saved in chunks, which graphopt cannot read",
                    folder);
    const char *newest = newest_version(arena, folder);
    if (newest)
        return fail(err, ST_INVALID,
                    "%s holds numbered versions for TensorFlow Serving; name one, such as the newest, %s",
                    folder, newest);
    return fail(err, ST_INVALID, "%s is a folder without saved_model.pb, saved_model.pbtxt or model.json",
                folder);
}

Status list_strangers(Arena *arena, const char *folder, StrList *names, Error *err)
{
    StrList all = {0};
    TRY(folder_list(arena, folder, &all, err));
    for (size_t i = 0; i < all.count; i++) {
        size_t part = 0;
        while (part < PART_COUNT && !str_is(all.items[i], saved_model_parts[part].name)) part++;
        if (part == PART_COUNT) VEC_PUSH(arena, names, all.items[i]);
    }
    return ST_OK;
}

/* Adds what lies in the folders among `entries`. No folder is entered twice, or links could make the copy
 * endless. */
static Status list_tree(Arena *arena, const Container *container, FolderEntryList *entries, Error *err)
{
    Map entered = {.arena = arena};
    for (size_t i = 0; i < entries->count; i++) {
        const char *name = entries->items[i].name, *path = path_join(arena, container->folder, name);
        struct stat info;
        TRY(stat_confined(container_confinement(container), path, &info, err));
        if (!S_ISDIR(info.st_mode)) continue;
        entries->items[i].is_folder = true;
        const uint64_t identity[] = {info.st_dev, info.st_ino};
        void **slot = map_slot_copying(&entered, (Str){(const char *)identity, sizeof identity});
        if (*slot) return fail(err, ST_INVALID, "%s leads to a folder that the model already holds", path);
        *slot = entries;
        StrList children = {0};
        TRY(folder_list(arena, path, &children, err));
        for (size_t k = 0; k < children.count; k++)
            VEC_PUSH(arena, entries, (FolderEntry){path_join(arena, name, children.items[k].data), false});
    }
    return ST_OK;
}

Status list_copied(Arena *arena, const Container *container, FolderEntryList *entries, Error *err)
{
    for (const Part *part = saved_model_parts; container->folder && part < saved_model_parts + PART_COUNT;
         part++) {
        bool is_copied =
            part->fate == PART_COPIED || (part->fate == PART_COPIED_UNLESS_FROZEN && !container->is_frozen);
        if (is_copied && path_exists(path_join(arena, container->folder, part->name)))
            VEC_PUSH(arena, entries, (FolderEntry){part->name, false});
    }
    return list_tree(arena, container, entries, err);
}
