#include "formats/table.h"

#include "base/path.h"
#include "formats/container.h"
#include "formats/graphdef.h"
#include "formats/listing.h"
#include "formats/marks.h"
#include "formats/tfjs.h"
#include "proto/container.pb-c.h"
#include "proto/text.h"

/* GraphDef. */

static Status parse_graph_def(Arena *arena, Str text, Str *message, Error *err)
{
    return text_parse(arena, &tf__graph_def__descriptor, text, message, err);
}

static Status read_graph_def(ModelFile *file, StrList tags, Error *err)
{
    (void)tags;
    return graphdef_read(file->model, file->message, err);
}

static Status write_binary(const ModelFile *file, Output *out, Error *err)
{
    size_t before = output_size(out);
    graphdef_write(out, file->model);
    return graphdef_check_size(file->model, output_size(out) - before, err);
}

static Status write_text(const ModelFile *file, Output *out, Error *err)
{
    (void)err;
    Arena scratch = {0};
    text_print(out, &tf__graph_def__descriptor, graphdef_encode(&scratch, file->model));
    arena_free(&scratch);
    return ST_OK;
}

static Status write_listing(const ModelFile *file, Output *out, Error *err)
{
    (void)err;
    listing_print_model(out, file->model, LISTING_EXACT);
    return ST_OK;
}

/* MetaGraphDef. */

static Status parse_meta_graph(Arena *arena, Str text, Str *message, Error *err)
{
    return text_parse(arena, &tf__meta_graph_def__descriptor, text, message, err);
}

static Status read_meta_graph(ModelFile *file, StrList tags, Error *err)
{
    (void)tags;
    return meta_graph_read(&file->container, file->model, file->message, err);
}

static Status write_meta_graph(const ModelFile *file, Output *out, Error *err)
{
    size_t before = output_size(out);
    TRY(meta_graph_write(out, file->container, file->model, err));
    return graphdef_check_size(file->model, output_size(out) - before, err);
}

/* SavedModel. */

static bool stays_saved_model(const char *path, const ModelFile *source)
{
    const char *name = basename(path);
    return source->format == FORMAT_SAVED_MODEL && (is_folder(path) || saved_model_is_graph_file(path) ||
                                                    (!strchr(name, '.') && !output_is_stream(path)));
}

static Status parse_saved_model(Arena *arena, Str text, Str *message, Error *err)
{
    return text_parse(arena, &tf__saved_model__descriptor, text, message, err);
}

static Status read_saved_model(ModelFile *file, StrList tags, Error *err)
{
    return saved_model_read(&file->container, file->model, file->message, file->folder, tags, err);
}

static Status save_saved_model(const ModelFile *file, const char *path, size_t *size, Error *err)
{
    return saved_model_save(file->container, file->model, path, size, err);
}

/* TensorFlow.js. */

static bool stays_tfjs(const char *path, const ModelFile *source)
{
    const char *name = basename(path);
    return source->format == FORMAT_TFJS && (is_folder(path) || str_ends_with(str_of(name), STR(".json")) ||
                                             (!strchr(name, '.') && !output_is_stream(path)));
}

static Status keep_text(Arena *arena, Str text, Str *message, Error *err)
{
    (void)arena;
    (void)err;
    *message = text;
    return ST_OK;
}

static Status read_tfjs(ModelFile *file, StrList tags, Error *err)
{
    (void)tags;
    size_t shard_bytes = 0;
    TRY(tfjs_read(&file->container, file->model,
                  (TfjsSource){file->message, file->folder, file->follows_links}, &shard_bytes, err));
    file->size = file->message.size + shard_bytes;
    return ST_OK;
}

static Status save_tfjs(const ModelFile *file, const char *path, size_t *size, Error *err)
{
    return tfjs_save(file->container, file->model, path, size, err);
}

const FormatDef format_table[FORMAT_COUNT] = {
    [FORMAT_BINARY] = {"pb", .matches_binary = is_binary_graph_def, .read = read_graph_def,
                       .write = write_binary},
    [FORMAT_TEXT] = {"pbtxt", ".pbtxt", .parse = parse_graph_def, .read = read_graph_def,
                     .write = write_text},
    [FORMAT_LISTING] = {"gtxt", ".gtxt", .matches_text = is_listing, .parse = listing_parse,
                        .read = read_graph_def, .write = write_listing},
    [FORMAT_META_GRAPH] = {"meta", ".meta", .matches_binary = is_binary_meta_graph,
                           .matches_text = is_text_meta_graph, .parse = parse_meta_graph,
                           .read = read_meta_graph, .write = write_meta_graph},
    [FORMAT_SAVED_MODEL] = {"saved-model", .claims_output = stays_saved_model,
                            .matches_binary = is_binary_saved_model, .matches_text = is_text_saved_model,
                            .parse = parse_saved_model, .read = read_saved_model, .save = save_saved_model},
    [FORMAT_TFJS] = {"tfjs", .claims_output = stays_tfjs, .matches_text = is_tfjs_model, .parse = keep_text,
                     .read = read_tfjs, .save = save_tfjs},
};
