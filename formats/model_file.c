/* Opens a model in whatever format it has, and saves it in the one that is asked for. */
#include "formats/model_file.h"

#include <strings.h>

#include "base/path.h"
#include "formats/confine.h"
#include "formats/detect.h"
#include "formats/graphdef.h"
#include "formats/table.h"
#include "formats/tfjs.h"
#include "proto/wire.h"

static const char *folder_of(Arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash) return strcmp(path, "-") == 0 ? NULL : ".";
    return str_copy(arena, (Str){path, slash == path ? 1 : (size_t)(slash - path)}).data;
}

static Status read_bytes(ModelFile *file, Str bytes, StrList tags, Error *err)
{
    file->size = bytes.size;
    TRY(detect_and_decode(&file->model->arena, bytes, &file->format, &file->message, err));
    bool borrows = (uintptr_t)file->message.data - (uintptr_t)bytes.data < bytes.size;
    if (!borrows) file_close(&file->input);
    return format_table[file->format].read(file, tags, err);
}

const char *model_folder_graph_file(Arena *arena, const char *folder)
{
    const char *file = saved_model_graph_file(arena, folder),
               *json = path_join(arena, folder, TFJS_GRAPH_FILE);
    return file || !path_exists(json) ? file : json;
}

static Status find_graph_file(ModelFile *file, const char **path, Error *err)
{
    struct stat info;
    *path = model_folder_graph_file(&file->model->arena, file->path);
    if (!*path) return refuse_folder_without_graph(&file->model->arena, file->path, err);
    return stat_confined(file->follows_links ? NULL : file->path, *path, &info, err);
}

Status model_file_open(ModelFile *file, const char *path, StrList tags, bool follows_links,
                       const OpTable *ops, Error *err)
{
    *file = (ModelFile){.path = path, .follows_links = follows_links, .model = model_new(ops)};
    Arena *arena = &file->model->arena;
    if (is_folder(path)) TRY(find_graph_file(file, &path, err));
    TRY(file_open(&file->input, arena, path, err));
    file->folder = folder_of(arena, path);
    Status status = read_bytes(file, file->input.bytes, tags, err);
    return status == ST_OK ? ST_OK : error_wrap(err, status, "%s", input_name(path));
}

Status model_file_open_bytes(ModelFile *file, const char *name, Str bytes, StrList tags, const OpTable *ops,
                             Error *err)
{
    *file = (ModelFile){.path = name, .model = model_new(ops)};
    Status status = read_bytes(file, bytes, tags, err);
    return status == ST_OK ? ST_OK : error_wrap(err, status, "%s", name);
}

Status model_file_reopen(ModelFile *copy, const ModelFile *original, StrList tags, Error *err)
{
    *copy = *original;
    copy->input = (InputFile){0};
    copy->container = NULL;
    copy->model = model_new(original->model->op_table);
    return format_table[copy->format].read(copy, tags, err);
}

void model_file_close(ModelFile *file)
{
    file_close(&file->input);
    if (file->model) model_free(file->model);
    *file = (ModelFile){0};
}

Format format_for_output(const char *path, const ModelFile *source)
{
    const char *dot = strrchr(basename(path), '.');
    for (size_t i = FORMAT_COUNT; i-- > 0;) {
        const FormatDef *def = &format_table[i];
        if ((def->claims_output && def->claims_output(path, source)) ||
            (dot && def->extension && strcasecmp(dot, def->extension) == 0))
            return (Format)i;
    }
    return FORMAT_BINARY;
}

const char *format_name(Format format)
{
    return format_table[format].name;
}

const char *format_name_by_index(size_t index)
{
    return index < FORMAT_COUNT ? format_table[index].name : NULL;
}

bool format_is_folder(Format format)
{
    return format_table[format].save;
}

bool format_from_name(Str name, Format *format)
{
    for (size_t i = 0; i < FORMAT_COUNT; i++) {
        *format = (Format)i;
        if (str_is(name, format_table[i].name)) return true;
    }
    return false;
}

Status model_file_write(const ModelFile *file, Output *out, Format format, Error *err)
{
    if (!format_table[format].write)
        return fail(err, ST_USAGE, "the format %s is a folder, and cannot go to a stream",
                    format_name(format));
    uint64_t rough_size = graphdef_rough_size(file->model);
    if (rough_size > MAX_MESSAGE_BYTES / 2)
        TRY(graphdef_check_size(file->model, graphdef_size(file->model), err));
    output_set_source(out, &file->input);
    output_expect(out, (size_t)rough_size);
    return format_table[format].write(file, out, err);
}

Status model_file_save(const ModelFile *file, const char *path, Format format, size_t *size, Error *err)
{
    if (format_table[format].save) return format_table[format].save(file, path, size, err);
    Output *out = NULL;
    TRY(output_open(&out, &file->model->arena, path, err));
    Status status = model_file_write(file, out, format, err);
    *size = output_size(out);
    return output_finish(out, status, err);
}
