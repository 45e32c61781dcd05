/* Float32 weights that a graph holds in fewer bits: a Const, a marked Cast, and then perhaps a Mul and an Add
 * by constants. Any TensorFlow runs that, and the mark keeps graphopt from folding it back. */
#ifndef GRAPHOPT_GRAPH_EDIT_STORED_WEIGHTS_H
#define GRAPHOPT_GRAPH_EDIT_STORED_WEIGHTS_H

#include "graph/ir/node.h"

/* Shape inference computes smaller tensors than this, so they could not stay stored. They would save little.
 */
enum { LEAST_STORED_ELEMENTS = 1025 };

/* The weights are levels * scale + offset. Either of the last two may be NULL. */
typedef struct StoredWeights {
    const Tensor *levels;
    const Tensor *scale;  /* a scalar, or of the shape [C, 1, ..., 1] */
    const Tensor *offset; /* a scalar */
} StoredWeights;

bool node_expands_weights(const Node *node);

/* If `cast` starts the pattern, gives its parts and returns its last node; else NULL. Nothing else uses the
 * steps before that one, though the constants may be shared. */
Node *stored_weights_find(Node *cast, StoredWeights *weights);

/* The values that the graph computes. */
const Tensor *stored_weights_expand(Arena *arena, StoredWeights weights);

/* Turns a Const into the last node of the pattern. rewrite_finish must follow. */
void stored_weights_install(Node *constant, StoredWeights weights);

#endif
