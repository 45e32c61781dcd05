/* TensorFlow.js graph models: model.json, which holds a GraphDef in protobuf's JSON, and shards of weights.
 */
#ifndef GRAPHOPT_FORMATS_TFJS_H
#define GRAPHOPT_FORMATS_TFJS_H

#include "formats/container.h"

#define TFJS_GRAPH_FILE "model.json"

enum { MAX_TFJS_JSON_BYTES = 256 << 20 };

bool is_tfjs_model(Str text);

typedef struct TfjsSource {
    Str text;
    const char *folder; /* that holds the shards; NULL if there is none */
    bool follows_links;
} TfjsSource;

/* Fills an empty model with a graph that TensorFlow runs. `container` gets the signature and the initializer,
 * or stays NULL if there are neither. `shard_bytes` gets the size of the weights' files. */
Status tfjs_read(Container **container, Model *model, TfjsSource source, size_t *shard_bytes, Error *err);

/* Writes the container's default signature and its init op, whole or not at all: into the folder `path`, or
 * beside it if it ends in .json. `size` receives the bytes of all the files. */
Status tfjs_save(const Container *container, Model *model, const char *path, size_t *size, Error *err);

#endif
