/* What TensorFlow's importer infers of a graph. Unlike the facts, it decides no branch, follows no value
 * through a Merge or into a loop, looks into no function and minds no feed, but it believes `_output_shapes`.
 */
#ifndef GRAPHOPT_EVAL_IMPORT_VIEW_H
#define GRAPHOPT_EVAL_IMPORT_VIEW_H

#include "ops/kernel.h"

typedef struct ImportView {
    Arena *arena;
    Fact **outputs; /* by node id; NULL until the node is added */
    size_t id_limit;
} ImportView;

ImportView import_view_new(const Graph *graph, Arena *arena);

/* Never NULL. */
const Fact *import_view_fact(const ImportView *view, Port port);

/* The inputs of a node as the view has them, in a new array. */
const Fact **import_view_inputs(const ImportView *view, const Node *node);

/* Sets a node's outputs from `inputs`. Nodes are added in order, and may be added again. ST_INVALID if the
 * importer may refuse the node. */
Status import_view_add(ImportView *view, Node *node, const Fact *const *inputs, Error *err);

/* What `_output_shapes` says of an output. */
Shape hinted_shape(const Node *node, int32_t port);

/* What `output_shapes`, as a call or an iterator has it, says of an output. */
Shape stated_shape(const Node *node, int32_t port);

#endif
