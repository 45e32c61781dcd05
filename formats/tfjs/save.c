/* The files of a TensorFlow.js model. They are built under a temporary name. Then they replace the old folder
 * whole, or, where that holds other things too, only the old model's files. */
#include <errno.h>

#include "base/checked.h"
#include "base/path.h"
#include "base/staging.h"
#include "base/str_list.h"
#include "formats/tfjs/parts.h"

/* A browser caches a file up to this size. */
enum { SHARD_BYTES = 4 << 20 };

typedef struct Destination {
    const char *folder, *graph_file;
    Str shard_prefix;
} Destination;

/* Several models can share a folder, if their graphs have different names. */
static Destination destination_of(Arena *arena, const char *path)
{
    const Str usual_prefix = STR("group1-shard");
    const char *name = basename(path);
    if (!str_ends_with(str_of(name), STR(".json")) || is_folder(path))
        return (Destination){path, TFJS_GRAPH_FILE, usual_prefix};
    Str prefix = str_format(arena, "%.*s-shard", (int)(strlen(name) - strlen(".json")), name);
    return (Destination){name == path ? "." : str_copy(arena, (Str){path, (size_t)(name - path)}).data, name,
                         strcmp(name, TFJS_GRAPH_FILE) == 0 ? usual_prefix : prefix};
}

static bool is_shard(const Destination *destination, Str name)
{
    if (!str_starts_with(name, destination->shard_prefix)) return false;
    const char *rest = name.data + destination->shard_prefix.size;
    rest += strspn(rest, "0123456789");
    return strncmp(rest, "of", 2) == 0 && strcmp(rest + 2 + strspn(rest + 2, "0123456789"), ".bin") == 0;
}

typedef struct Sharder {
    Arena *arena;
    const char *folder;
    StrList names;
    size_t opened;
    Output *shard;
    Status status;
    Error *err;
} Sharder;

static void end_shard(Sharder *sharder)
{
    if (sharder->shard) sharder->status = output_commit(sharder->shard, sharder->err);
    sharder->shard = NULL;
}

static void add_to_shards(void *context, Str piece)
{
    Sharder *sharder = context;
    while (piece.size && sharder->status == ST_OK) {
        if (!sharder->shard) {
            const char *path =
                path_join(sharder->arena, sharder->folder, sharder->names.items[sharder->opened++].data);
            sharder->status = output_open(&sharder->shard, sharder->arena, path, sharder->err);
            if (sharder->status != ST_OK) sharder->shard = NULL;
            continue;
        }
        size_t room = SHARD_BYTES - output_size(sharder->shard), size = piece.size < room ? piece.size : room;
        output_write(sharder->shard, (Str){piece.data, size});
        piece = str_drop(piece, size);
        if (size == room) end_shard(sharder);
    }
}

static Status write_files(Sharder *sharder, const Manifest *manifest, const char *graph_file, Str text)
{
    Output *out = output_to_sink(sharder->arena, add_to_shards, sharder);
    manifest_write_data(manifest, out);
    output_flush(out);
    end_shard(sharder);
    TRY(sharder->status);
    TRY(output_open(&out, sharder->arena, path_join(sharder->arena, sharder->folder, graph_file),
                    sharder->err));
    output_write(out, text);
    return output_commit(out, sharder->err);
}

/* Lists the entries that a commit of parts must replace, the graph last. Leaves none if the whole folder can
 * go. */
static Status choose_replacement(Arena *arena, const Destination *destination, StrList shards,
                                 StrList *replaced, Error *err)
{
    if (!path_exists(destination->folder)) return ST_OK;
    if (!is_folder(destination->folder))
        return fail(err, ST_IO, "cannot write %s: it is a file, not a folder", destination->folder);
    StrList old = {0};
    TRY(folder_list(arena, destination->folder, &old, err));
    bool must_stay = strcmp(path_resolve(arena, destination->folder), path_resolve(arena, ".")) == 0;
    for (size_t i = 0; i < old.count; i++) {
        bool is_ours = is_shard(destination, old.items[i]) || str_is(old.items[i], destination->graph_file);
        if (is_ours && is_folder(path_join(arena, destination->folder, old.items[i].data)))
            return fail(err, ST_IO, "will not replace the folder '%s' in %s", old.items[i].data,
                        destination->folder);
        if (is_shard(destination, old.items[i])) VEC_PUSH(arena, &shards, old.items[i]);
        must_stay |= !is_ours;
    }
    if (!must_stay) return ST_OK;
    *replaced = str_list_as_set(arena, shards);
    VEC_PUSH(arena, replaced, str_of(destination->graph_file));
    return ST_OK;
}

/* predict gives its results under the structuredOutputKeys, in order, which fit only the outputs that it had.
 */
static Status add_metadata(json_t *document, const Container *container, Error *err)
{
    if (!container->web_metadata.size) return ST_OK;
    json_t *metadata = NULL;
    TRY(json_parse(container->web_metadata, 0, ST_BUG, &metadata, err));
    size_t output_count = container_find_signature(container, STR(DEFAULT_SIGNATURE))->outputs.count;
    if (json_array_size(json_object_get(metadata, "structuredOutputKeys")) != output_count)
        json_object_del(metadata, "structuredOutputKeys");
    json_put(document, STR("userDefinedMetadata"), metadata);
    return ST_OK;
}

static Status save(const Container *container, Model *model, const char *path, json_t *document,
                   Manifest *manifest, size_t *size, Error *err)
{
    Arena *arena = manifest->arena;
    Destination destination = destination_of(arena, path);
    TRY(add_metadata(document, container, err));
    TRY(topology_write(document, manifest, container, model, err));
    Sharder sharder = {arena, .err = err};
    for (int64_t i = 0, count = (manifest->bytes + SHARD_BYTES - 1) / SHARD_BYTES; i < count; i++)
        VEC_PUSH(arena, &sharder.names,
                 str_format(arena, "%s%lldof%lld.bin", destination.shard_prefix.data, (long long)i + 1,
                            (long long)count));
    json_put(document, STR("weightsManifest"),
             json_pack("[{s:o, s:O}]", "paths", json_str_list(sharder.names), "weights", manifest->entries));
    Str text = json_text(arena, document, JSON_COMPACT);
    *size = text.size + (size_t)manifest->bytes;

    StrList replaced = {0};
    TRY(choose_replacement(arena, &destination, sharder.names, &replaced, err));
    Staged staged;
    if (!(replaced.count ? stage_entries : stage_folder)(&staged, &model->arena, destination.folder))
        return fail(err, ST_IO, "cannot create %s: %s", path, strerror(errno));
    sharder.folder = staged.temporary;
    Status status = write_files(&sharder, manifest, destination.graph_file, text);
    if (status != ST_OK) {
        staged_discard(&staged);
        return status;
    }
    bool done = replaced.count ? staged_commit_entries(&staged, replaced) : staged_commit(&staged);
    return done ? ST_OK : fail(err, ST_IO, "cannot write %s: %s", path, strerror(errno));
}

Status tfjs_save(const Container *container, Model *model, const char *path, size_t *size, Error *err)
{
    if (is_standard_stream(path))
        return fail(err, ST_USAGE, "a TensorFlow.js model is a folder, and cannot go to standard output");
    json_t *document = json_pack("{s:s, s:s}", "format", "graph-model", "convertedBy", "graphopt");
    Manifest manifest = {&model->arena, .entries = json_array()};
    Status status = save(container, model, path, document, &manifest, size, err);
    json_decref(manifest.entries);
    json_decref(document);
    return status;
}
