/* Opening the model that a command line names. */
#ifndef GRAPHOPT_LIB_SOURCE_H
#define GRAPHOPT_LIB_SOURCE_H

#include "formats/model_file.h"
#include "lib/options.h"

typedef struct SourceOptions {
    StrList tags;
    const char *signature;
} SourceOptions;

typedef struct FreezeOptions {
    bool freeze;
    const char *checkpoint;
} FreezeOptions;

extern const OptionGroup source_options, freeze_options;

/* Both need model_file_close whether or not they succeed. The first takes a graph that is invalid too. */
Status source_open(ModelFile *file, const char *path, const SourceOptions *options, Error *err);
Status source_open_valid(ModelFile *file, const char *path, const SourceOptions *options, Error *err);

#endif
