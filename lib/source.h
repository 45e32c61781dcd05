/* Opening the model that a command line names. */
#ifndef GRAPHOPT_LIB_SOURCE_H
#define GRAPHOPT_LIB_SOURCE_H

#include "formats/model_file.h"
#include "lib/freeze_options.h"

typedef struct SourceOptions {
    StrList tags;
    const char *signature;
    bool follow_links;
} SourceOptions;

extern const OptionGroup source_options;

/* Both need model_file_close whether or not they succeed. The first takes a graph that is invalid too. */
Status source_open(ModelFile *file, const char *path, const SourceOptions *options, Error *err);
Status source_open_valid(ModelFile *file, const char *path, const SourceOptions *options, Error *err);

/* Like source_open. The bytes are borrowed, and `name` is for messages. */
Status source_open_bytes(ModelFile *file, const char *name, Str bytes, const SourceOptions *options,
                         Error *err);

/* A model that is read once and may be used many times, although each use edits what it gets. */
typedef struct LoadedModel {
    ModelFile file;
    bool is_spent; /* `file.model` has been lent, so later uses need one of their own */
} LoadedModel;

/* Take the file back whether or not lending succeeds. */
Status loaded_model_lend(LoadedModel *loaded, const SourceOptions *options, ModelFile *file, Error *err);
void loaded_model_take_back(const LoadedModel *loaded, ModelFile *file);

/* Whether the model is fit to work on. The error names the file. */
Status source_check(const ModelFile *file, Error *err);

#endif
