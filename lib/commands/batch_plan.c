/* Finds a batch's models, and refuses clashes before anything is written. */
#include "lib/commands/batch_plan.h"

#include <sys/stat.h>

#include "base/checked.h"
#include "base/map.h"
#include "base/path.h"
#include "formats/container.h"
#include "formats/model_file.h"
#include "lib/text_file.h"

static bool is_model_folder(Arena *arena, const char *path)
{
    return is_folder(path) && model_folder_graph_file(arena, path);
}

/* The length of the name's extension if that is one of a model; else 0. */
static size_t model_extension_size(Str name)
{
    static const char *const extensions[] = {".pb", ".pbtxt", ".gtxt", ".meta", ".json"};
    for (size_t i = 0; i < COUNT(extensions); i++)
        if (str_ends_with(name, str_of(extensions[i]))) return strlen(extensions[i]);
    return 0;
}

/* `name` is the model's path within the output folder, before --format changes its extension. */
static void add_member(BatchPlan *plan, const char *input, const char *name)
{
    BatchMember member = {.input = input, .format = plan->format};
    if (plan->format) {
        Format format;
        bool is_file = !format_from_name(str_of(plan->format), &format) || !format_is_folder(format);
        int stem = (int)(strlen(name) - model_extension_size(str_of(name)));
        name =
            str_format(plan->arena, "%.*s%s%s", stem, name, is_file ? "." : "", is_file ? plan->format : "")
                .data;
    } else if (is_folder(input)) {
        member.format =
            format_name(saved_model_graph_file(plan->arena, input) ? FORMAT_SAVED_MODEL : FORMAT_TFJS);
    }
    member.output = path_join(plan->arena, plan->out_dir, name);
    VEC_PUSH(plan->arena, &plan->members, member);
}

/* Links to folders are not followed, so the search ends. `name` is empty where the output folder mirrors
 * `path`. */
static Status add_folder(BatchPlan *plan, const char *path, const char *name, Error *err)
{
    StrList entries;
    TRY(folder_list(plan->arena, path, &entries, err));
    for (size_t i = 0; i < entries.count; i++) {
        const char *entry = entries.items[i].data;
        if (entry[0] == '.') continue;
        const char *inner = path_join(plan->arena, path, entry);
        const char *inner_name = *name ? path_join(plan->arena, name, entry) : entry;
        struct stat info;
        if (is_folder(inner) ? is_model_folder(plan->arena, inner)
                             : model_extension_size(entries.items[i]) > 0 &&
                                   !str_ends_with(entries.items[i], STR(".json")))
            add_member(plan, inner, inner_name);
        else if (lstat(inner, &info) == 0 && S_ISDIR(info.st_mode) &&
                 !paths_collide(inner, plan->out_dir, plan->arena))
            TRY(add_folder(plan, inner, inner_name, err));
    }
    return ST_OK;
}

/* Like path_resolve, but a link to a model keeps its own name. */
static const char *resolve_folders(Arena *arena, const char *path)
{
    Str trimmed = str_of(path);
    while (trimmed.size > 1 && str_ends_with(trimmed, STR("/"))) trimmed.size--;
    const char *whole = str_copy(arena, trimmed).data, *name = basename(whole);
    if (!*name || strcmp(name, ".") == 0 || strcmp(name, "..") == 0) return path_resolve(arena, path);
    const char *folder = name == whole ? "." : str_copy(arena, (Str){whole, (size_t)(name - whole)}).data;
    return path_join(arena, path_resolve(arena, folder), name);
}

static Status name_below_root(const BatchPlan *plan, const char *path, const char **name, Error *err)
{
    const char *root = path_join(plan->arena, path_resolve(plan->arena, plan->root), "");
    const char *resolved = resolve_folders(plan->arena, path);
    if (str_starts_with(str_of(resolved), str_of(root)))
        *name = resolved + strlen(root);
    else if (!paths_collide(path, plan->root, plan->arena))
        return fail(err, ST_USAGE, "'%s' is not within --root '%s'", path, plan->root);
    return ST_OK;
}

static Status add_operand(BatchPlan *plan, const char *path, Error *err)
{
    bool is_searched = is_folder(path) && !is_model_folder(plan->arena, path);
    const char *name = is_searched ? "" : basename(resolve_folders(plan->arena, path));
    if (plan->root) TRY(name_below_root(plan, path, &name, err));
    if (is_searched) return add_folder(plan, path, name, err);
    add_member(plan, path, name);
    return ST_OK;
}

static Status add_listed(BatchPlan *plan, Error *err)
{
    Str text;
    StrList paths = {0};
    TRY(text_file_read(plan->arena, "-", &text, err));
    split_items(plan->arena, text, '\0', &paths);
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i].data;
        TRY(add_operand(plan, is_standard_stream(path) ? "./-" : path, err));
    }
    return ST_OK;
}

/* The member other than `self` whose output is `path` or a folder around it; or NULL. */
static const BatchMember *writer_of(const Map *outputs, const char *path, const BatchMember *self,
                                    Arena *arena)
{
    for (Str prefix = str_of(path_resolve(arena, path)); prefix.size;) {
        const BatchMember *writer = map_get(outputs, prefix);
        if (writer && writer != self) return writer;
        while (prefix.size && prefix.data[--prefix.size] != '/') continue;
    }
    return NULL;
}

static Status check_clashes(const BatchPlan *plan, Error *err)
{
    Map outputs = {.arena = plan->arena};
    for (size_t i = 0; i < plan->members.count; i++) {
        void **first = map_slot(&outputs, str_of(path_resolve(plan->arena, plan->members.items[i].output)));
        if (!*first) *first = &plan->members.items[i];
    }
    for (size_t i = 0; i < plan->members.count; i++) {
        const BatchMember *member = &plan->members.items[i];
        const BatchMember *other = writer_of(&outputs, member->output, member, plan->arena);
        if (other)
            return fail(err, ST_USAGE, "'%s' and '%s' would both be written to '%s'%s", other->input,
                        member->input, other->output, plan->root ? "" : "; --root keeps their folders");
        other = writer_of(&outputs, member->input, member, plan->arena);
        if (other)
            return fail(err, ST_USAGE, "the output of '%s' would overwrite '%s'", other->input,
                        member->input);
        if (plan->report && (paths_collide(plan->report, member->input, plan->arena) ||
                             paths_collide(plan->report, member->output, plan->arena)))
            return fail(err, ST_USAGE, "--report: '%s' would overwrite a model", plan->report);
    }
    return ST_OK;
}

Status batch_plan(BatchPlan *plan, StrList operands, Error *err)
{
    for (size_t i = 0; i < operands.count; i++) {
        const char *path = operands.items[i].data;
        TRY(is_standard_stream(path) ? add_listed(plan, err) : add_operand(plan, path, err));
    }
    if (!plan->members.count) return fail(err, ST_USAGE, "found no model to optimize");
    return check_clashes(plan, err);
}
