/* What the files that read and write TensorFlow.js models share. */
#ifndef GRAPHOPT_FORMATS_TFJS_PARTS_H
#define GRAPHOPT_FORMATS_TFJS_PARTS_H

#include "formats/tfjs.h"
#include "graph/edit/stored_weights.h"
#include "proto/json.h"

/* As much as a GraphDef can hold, and as one buffer can in a browser. */
#define MAX_TFJS_WEIGHT_BYTES ((int64_t)INT32_MAX)

/* To TensorFlow.js an empty shape is a scalar's. In older graphs than this, TensorFlow takes it for unknown.
 */
enum { LEAST_TFJS_PRODUCER = 22 };

/* Reading. */

/* Fills a map from each weight's name to its StoredWeights, which lie in the map's arena. One that is not
 * quantized has only levels. */
Status manifest_read(const json_t *manifest, TfjsSource source, Map *weights, size_t *shard_bytes,
                     Error *err);

/* Gives a Const these values, in the type that it declares. */
Status install_weight(Node *constant, StoredWeights weight, Error *err);

/* Spells out an op that only TensorFlow.js has. Any other node stays as it is. */
void unfuse(Node *node);

/* Writing. */

typedef struct ShardEntry {
    StoredWeights parts;
    DType stored;  /* the type in the shard */
    int64_t shift; /* that is added to each integer to store it */
} ShardEntry;

typedef struct Manifest {
    Arena *arena;
    VEC(ShardEntry) weights;
    json_t *entries;
    int64_t bytes;
} Manifest;

/* Whether TensorFlow.js's own quantization can hold these. */
bool manifest_takes(StoredWeights weights);

/* ST_INVALID for a type or a value that TensorFlow.js does not have. */
Status manifest_add(Manifest *manifest, Str name, StoredWeights parts, Error *err);
void manifest_write_data(const Manifest *manifest, Output *out);

/* One node of TensorFlow.js for several of the graph. */
typedef struct Fusion {
    const char *op;
    const Node *layer; /* whose attributes it has, or NULL */
    AttrList attrs;    /* further ones */
    PortList inputs;
    const Tensor *slopes; /* a constant that is one more input, or NULL */
} Fusion;

/* False unless `node` ends such a pattern. */
bool find_fusion(Node *node, Fusion *fusion, Arena *arena);

/* Adds the topology, the initializer and the signature to `document`, and their weights to `manifest`. */
Status topology_write(json_t *document, Manifest *manifest, const Container *container, Model *model,
                      Error *err);

#endif
