/* Opens models, and hands them the op table that graph/ cannot see. */
#include "lib/source.h"

#include "eval/infer.h"
#include "graph/flow/verify.h"
#include "lib/signature_keys.h"

#define FIELD(name) offsetof(SourceOptions, name)

const OptionGroup source_options = {
    .title = "SavedModels and MetaGraphDefs",
    .size = sizeof(SourceOptions),
    .options =
        (const Option[]){
            {"tags", OPTION_LIST, FIELD(tags), "LIST", .help = "choose among a SavedModel's graphs"},
            {"signature", OPTION_TEXT, FIELD(signature), "NAME",
             .help = "take inputs and outputs from this signature"},
            {"follow-links", OPTION_FLAG, FIELD(follow_links),
             .help = "follow links that lead out of the model's folder, as those of a cache do"},
            {0},
        },
};

Status source_open(ModelFile *file, const char *path, const SourceOptions *options, Error *err)
{
    *file = (ModelFile){0};
    TRY(model_file_open(file, path, options->tags, options->follow_links, &op_table, err));
    keys_teach(file->container, options->signature, file->model);
    return ST_OK;
}

Status source_open_valid(ModelFile *file, const char *path, const SourceOptions *options, Error *err)
{
    TRY(source_open(file, path, options, err));
    return source_check(file, err);
}

Status source_open_bytes(ModelFile *file, const char *name, Str bytes, const SourceOptions *options,
                         Error *err)
{
    TRY(model_file_open_bytes(file, name, bytes, options->tags, &op_table, err));
    keys_teach(file->container, options->signature, file->model);
    return ST_OK;
}

Status loaded_model_lend(LoadedModel *loaded, const SourceOptions *options, ModelFile *file, Error *err)
{
    *file = loaded->file;
    if (loaded->is_spent) TRY(model_file_reopen(file, &loaded->file, options->tags, err));
    loaded->is_spent = true;
    keys_teach(file->container, options->signature, file->model);
    /* Writing still copies from the mapping, and notices if it has changed. */
    file->input = loaded->file.input;
    file->input.hold = NULL;
    return ST_OK;
}

void loaded_model_take_back(const LoadedModel *loaded, ModelFile *file)
{
    if (file->model != loaded->file.model) model_file_close(file);
}

Status source_check(const ModelFile *file, Error *err)
{
    Status status = verify_structure(file->model, err);
    return status == ST_OK ? ST_OK : error_wrap(err, status, "%s", input_name(file->path));
}
