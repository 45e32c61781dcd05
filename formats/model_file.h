/* Models as files, in any format. */
#ifndef GRAPHOPT_FORMATS_MODEL_FILE_H
#define GRAPHOPT_FORMATS_MODEL_FILE_H

#include "base/file.h"
#include "graph/ir/model.h"

typedef enum Format {
    FORMAT_BINARY,
    FORMAT_TEXT,
    FORMAT_LISTING,
    FORMAT_META_GRAPH,
    FORMAT_SAVED_MODEL,
    FORMAT_TFJS,
    FORMAT_COUNT
} Format;

typedef struct Container Container;

typedef struct ModelFile {
    const char *path;
    Format format;
    size_t size;        /* of the file; of saved_model.pb for a folder */
    InputFile input;    /* closed once text has been translated */
    Str message;        /* the file as binary protobuf, or as JSON */
    const char *folder; /* that holds the file; NULL for standard input */
    bool follows_links; /* also those that lead out of it */
    Model *model;
    Container *container; /* NULL for a plain GraphDef */
} ModelFile;

/* The file in a model's folder that holds its graph; NULL if it is no such folder. */
const char *model_folder_graph_file(Arena *arena, const char *folder);

/* Tells the format from the content. `tags` chooses among a SavedModel's graphs. Errors name the file.
 * Close the file whether or not this succeeds. */
Status model_file_open(ModelFile *file, const char *path, StrList tags, bool follows_links,
                       const OpTable *ops, Error *err);
void model_file_close(ModelFile *file);

/* The same for a file in memory, which must outlast the model. `name` is for messages. */
Status model_file_open_bytes(ModelFile *file, const char *name, Str bytes, StrList tags, const OpTable *ops,
                             Error *err);

/* A second model, as the original was when it was opened. It borrows from the original, so close it first. */
Status model_file_reopen(ModelFile *copy, const ModelFile *original, StrList tags, Error *err);

/* The format that an output's name asks for. */
Format format_for_output(const char *path, const ModelFile *source);
const char *format_name(Format format);         /* "pb", "pbtxt", "gtxt", "meta", "saved-model", "tfjs" */
const char *format_name_by_index(size_t index); /* NULL past the last */
bool format_is_folder(Format format);
bool format_from_name(Str name, Format *format);

/* Writes to a stream, in any format that is one file. */
Status model_file_write(const ModelFile *file, Output *out, Format format, Error *err);

/* Writes a file or folder whole or not at all. `size` receives the bytes of the graph's file. */
Status model_file_save(const ModelFile *file, const char *path, Format format, size_t *size, Error *err);

#endif
