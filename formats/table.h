/* All that is known of each format, in one row. */
#ifndef GRAPHOPT_FORMATS_TABLE_H
#define GRAPHOPT_FORMATS_TABLE_H

#include "formats/model_file.h"

typedef struct FormatDef {
    const char *name;
    const char *extension; /* of an output that asks for it, or NULL */
    bool (*claims_output)(const char *path, const ModelFile *source); /* by more than its extension */

    /* Whether a file of that kind is in this format. Later rows are asked first. */
    bool (*matches_binary)(Str bytes);
    bool (*matches_text)(Str text);

    /* Text becomes a binary message, and the message a model. */
    Status (*parse)(Arena *arena, Str text, Str *message, Error *err);
    Status (*read)(ModelFile *file, StrList tags, Error *err);

    /* A format has one of these: it is a stream, or several files. */
    Status (*write)(const ModelFile *file, Output *out, Error *err);
    Status (*save)(const ModelFile *file, const char *path, size_t *size, Error *err);
} FormatDef;

extern const FormatDef format_table[FORMAT_COUNT];

#endif
