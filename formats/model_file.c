/* Opens a model in whatever format it has, and saves it in the one that is asked for. */
#include "formats/model_file.h"

#include <strings.h>

#include "base/checked.h"
#include "base/path.h"
#include "formats/container.h"
#include "formats/detect.h"
#include "formats/graphdef.h"
#include "formats/listing.h"
#include "proto/graph.pb-c.h"
#include "proto/text.h"

static const char *const format_names[] = {[FORMAT_BINARY] = "pb",
                                           [FORMAT_TEXT] = "pbtxt",
                                           [FORMAT_LISTING] = "gtxt",
                                           [FORMAT_META_GRAPH] = "meta",
                                           [FORMAT_SAVED_MODEL] = "saved-model"};

static const char *folder_of(Arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash) return strcmp(path, "-") == 0 ? NULL : ".";
    return str_copy(arena, (Str){path, slash == path ? 1 : (size_t)(slash - path)}).data;
}

static Status read_message(ModelFile *file, StrList tags, Error *err)
{
    switch (file->format) {
    case FORMAT_META_GRAPH: return meta_graph_read(&file->container, file->model, file->message, err);
    case FORMAT_SAVED_MODEL:
        return saved_model_read(&file->container, file->model, file->message, file->folder, tags, err);
    default: return graphdef_read(file->model, file->message, err);
    }
}

Status model_file_open(ModelFile *file, const char *path, StrList tags, const OpTable *ops, Error *err)
{
    *file = (ModelFile){.path = path, .model = model_new(ops)};
    Arena *arena = &file->model->arena;
    if (is_folder(path)) TRY(saved_model_find_file(arena, file->path, &path, err));
    TRY(file_open(&file->input, arena, path, err));
    file->size = file->input.bytes.size;
    file->folder = folder_of(arena, path);
    Status status = detect_and_decode(arena, file->input.bytes, &file->format, &file->message, err);
    if (file->message.data != file->input.bytes.data) file_close(&file->input);
    if (status == ST_OK) status = read_message(file, tags, err);
    return status == ST_OK ? ST_OK : error_wrap(err, status, "%s", input_name(path));
}

Status model_file_reopen(ModelFile *copy, const ModelFile *original, StrList tags, Error *err)
{
    *copy = *original;
    copy->input = (InputFile){0};
    copy->container = NULL;
    copy->model = model_new(original->model->op_table);
    return read_message(copy, tags, err);
}

void model_file_close(ModelFile *file)
{
    file_close(&file->input);
    if (file->model) model_free(file->model);
    *file = (ModelFile){0};
}

Format format_for_output(const char *path, const ModelFile *source)
{
    const char *slash = strrchr(path, '/');
    const char *dot = strrchr(slash ? slash : path, '.');
    if (source->format == FORMAT_SAVED_MODEL && (is_folder(path) || (!dot && !output_is_stream(path))))
        return FORMAT_SAVED_MODEL;
    for (Format format = FORMAT_TEXT; dot && format <= FORMAT_META_GRAPH; format++)
        if (strcasecmp(dot + 1, format_names[format]) == 0) return format;
    return FORMAT_BINARY;
}

const char *format_name(Format format)
{
    return format_names[format];
}

bool format_from_name(Str name, Format *format)
{
    for (size_t i = 0; i < COUNT(format_names); i++) {
        *format = (Format)i;
        if (str_is(name, format_names[i])) return true;
    }
    return false;
}

static void write_text(Output *out, const Model *model)
{
    Arena scratch = {0};
    text_print(out, &tf__graph_def__descriptor, graphdef_encode(&scratch, model));
    arena_free(&scratch);
}

Status model_file_write(const ModelFile *file, Output *out, Format format, Error *err)
{
    size_t before = output_size(out);
    uint64_t rough_size = graphdef_rough_size(file->model);
    if (rough_size > MAX_MESSAGE_BYTES / 2)
        TRY(graphdef_check_size(file->model, graphdef_size(file->model), err));
    output_set_source(out, &file->input);
    output_expect(out, (size_t)rough_size);
    switch (format) {
    case FORMAT_BINARY: graphdef_write(out, file->model); break;
    case FORMAT_META_GRAPH: TRY(meta_graph_write(out, file->container, file->model, err)); break;
    case FORMAT_TEXT: write_text(out, file->model); return ST_OK;
    case FORMAT_LISTING: listing_print_model(out, file->model, LISTING_EXACT); return ST_OK;
    case FORMAT_SAVED_MODEL:
        return fail(err, ST_USAGE, "a SavedModel is a folder, and cannot go to a stream");
    }
    return graphdef_check_size(file->model, output_size(out) - before, err);
}

Status model_file_save(const ModelFile *file, const char *path, Format format, size_t *size, Error *err)
{
    if (format == FORMAT_SAVED_MODEL) return saved_model_save(file->container, file->model, path, size, err);
    Output *out = NULL;
    TRY(output_open(&out, &file->model->arena, path, err));
    Status status = model_file_write(file, out, format, err);
    *size = output_size(out);
    return output_finish(out, status, err);
}
