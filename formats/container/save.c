/* Writing a SavedModel's folder. It is built under a temporary name. Then it replaces the old folder whole,
 * or, where that holds other things too, its parts replace the old parts. */
#include <errno.h>

#include "base/staging.h"
#include "formats/confine.h"
#include "formats/container/folder.h"
#include "formats/container/parts.h"
#include "proto/text.h"

typedef struct Target {
    const char *folder, *graph_file;
    bool is_named_by_file;
    bool is_source;   /* the model was read from there */
    bool takes_parts; /* the folder itself stays */
} Target;

static Target target_of(Arena *arena, const Container *container, const char *path)
{
    const char *name = basename(path);
    Target target = {path, .graph_file = "saved_model.pb"};
    if (saved_model_is_graph_file(path)) {
        target.graph_file = name;
        target.is_named_by_file = true;
        target.folder = name == path ? "." : str_copy(arena, (Str){path, (size_t)(name - path)}).data;
    }
    target.is_source = container->folder && strcmp(path_resolve(arena, container->folder),
                                                   path_resolve(arena, target.folder)) == 0;
    return target;
}

StrList saved_model_left_behind(Arena *arena, const Container *container, const char *path)
{
    StrList names = {0}, left = {0};
    Error ignored;
    if (!container->folder || target_of(arena, container, path).is_source ||
        list_strangers(arena, container->folder, &names, &ignored) != ST_OK)
        return left;
    for (size_t i = 0; i < names.count; i++)
        if (!paths_collide(path_join(arena, container->folder, names.items[i].data), path, arena))
            VEC_PUSH(arena, &left, names.items[i]);
    return left;
}

static Status refuse_stranger(const Target *target, Str name, Error *err)
{
    return fail(err, ST_IO, "will not replace %s: it holds '%.*s', which is no part of a SavedModel",
                target->folder, STR_ARG(name));
}

/* Nothing may go but an older SavedModel. */
static Status choose_replacement(Arena *arena, Target *target, Error *err)
{
    struct stat info;
    if (stat(target->folder, &info) != 0) return ST_OK;
    if (!S_ISDIR(info.st_mode))
        return fail(err, ST_IO, "cannot write %s: it is a file, not a folder", target->folder);
    StrList strangers = {0};
    TRY(list_strangers(arena, target->folder, &strangers, err));
    if (strangers.count && !target->is_named_by_file && !target->is_source)
        return refuse_stranger(target, strangers.items[0], err);
    for (size_t i = 0; i < PART_COUNT && !saved_model_graph_file(arena, target->folder); i++)
        if (path_exists(path_join(arena, target->folder, saved_model_parts[i].name)))
            return refuse_stranger(target, str_of(saved_model_parts[i].name), err);
    bool is_current = strcmp(path_resolve(arena, target->folder), path_resolve(arena, ".")) == 0;
    target->takes_parts = strangers.count || is_current;
    return ST_OK;
}

static Status verify_checkpoint(Arena *arena, const Container *container, const Model *model, Error *err)
{
    if (container->is_frozen) return ST_OK;
    const char *prefix = path_join(arena, container->folder, SAVED_MODEL_CHECKPOINT);
    if (!path_exists(str_format(arena, "%s.index", prefix).data)) {
        /* Before TensorFlow 0.12, a checkpoint was one file. */
        bool is_needed = container->restore_op.size && graph_has_op(model->graph, node_is_variable);
        if (!is_needed || path_exists(prefix) ||
            path_exists(str_format(arena, "%s-00000-of-00001", prefix).data))
            return ST_OK;
    }
    Checkpoint *checkpoint = NULL;
    Status status = checkpoint_open(&checkpoint, prefix, container_confinement(container), err);
    if (status == ST_OK) status = checkpoint_verify(checkpoint, err);
    checkpoint_close(checkpoint);
    return status;
}

static Status make_folder(const char *path, Error *err)
{
    return mkdir(path, ACCESSPERMS) == 0 ? ST_OK
                                         : fail(err, ST_IO, "cannot create %s: %s", path, strerror(errno));
}

static Status copy_file(Arena *arena, const char *from, const char *to, Error *err)
{
    InputFile input;
    TRY(file_open(&input, arena, from, err));
    Output *out = NULL;
    Status status = refuse_lfs_pointer(from, input.bytes, err);
    if (status == ST_OK) status = output_open(&out, arena, to, err);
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
    bool is_text = str_ends_with(str_of(path), STR(".pbtxt"));
    Buffer message = {.arena = &model->arena};
    Status status = saved_model_write(is_text ? output_to_buffer(&message) : out, container, model, err);
    if (is_text && status == ST_OK) text_print(out, &tf__saved_model__descriptor, buffer_str(&message));
    *size = output_size(out);
    return output_finish(out, status, err);
}

static Status add_other_files(const char *folder, Container *container, FolderEntryList copied, Arena *arena,
                              Error *err)
{
    for (size_t i = 0; i < copied.count; i++) {
        const char *name = copied.items[i].name, *copy = path_join(arena, folder, name);
        TRY(copied.items[i].is_folder
                ? make_folder(copy, err)
                : copy_file(arena, path_join(arena, container->folder, name), copy, err));
    }
    if (!container->saved.count) return ST_OK;
    TRY(make_folder(path_join(arena, folder, "variables"), err));
    return checkpoint_write(arena, path_join(arena, folder, SAVED_MODEL_CHECKPOINT), container->saved,
                            &container->saved_bytes, err);
}

/* In the model's own folder, what would be copied is there already. */
static bool commit_parts(const Staged *staged, Arena *arena, const Container *container, const Target *target)
{
    StrList names = {0};
    for (const Part *part = saved_model_parts; part < saved_model_parts + PART_COUNT; part++) {
        bool stays =
            part->fate == PART_COPIED || (part->fate == PART_COPIED_UNLESS_FROZEN && !container->is_frozen);
        if (!stays || !target->is_source) VEC_PUSH(arena, &names, str_of(part->name));
    }
    return staged_commit_entries(staged, names);
}

Status saved_model_save(Container *container, Model *model, const char *path, size_t *size, Error *err)
{
    if (!container || (!container->folder && !container->is_frozen))
        return fail(err, ST_USAGE,
                    "only a SavedModel's folder can be written as a SavedModel with its variables");
    if (strcmp(path, "-") == 0)
        return fail(err, ST_USAGE, "a SavedModel is a folder, and cannot go to standard output");
    Arena *arena = &model->arena;
    Target target = target_of(arena, container, path);
    FolderEntryList copied = {0};
    TRY(list_copied(arena, container, &copied, err));
    TRY(verify_checkpoint(arena, container, model, err));
    TRY(choose_replacement(arena, &target, err));
    if (target.is_source && !container->is_frozen) target.takes_parts = true; /* only the graph changes */
    if (target.is_source && target.takes_parts) copied.count = 0;

    Staged staged;
    if (!(target.takes_parts ? stage_entries : stage_folder)(&staged, arena, target.folder))
        return fail(err, ST_IO, "cannot create %s: %s", path, strerror(errno));
    Status status =
        write_graph_file(path_join(arena, staged.temporary, target.graph_file), container, model, size, err);
    if (status == ST_OK) status = add_other_files(staged.temporary, container, copied, arena, err);
    if (status != ST_OK) {
        staged_discard(&staged);
        return status;
    }
    bool done =
        target.takes_parts ? commit_parts(&staged, arena, container, &target) : staged_commit(&staged);
    return done ? ST_OK : fail(err, ST_IO, "cannot write %s: %s", path, strerror(errno));
}
