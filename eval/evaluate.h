/* One node's shape function and kernel, applied to given inputs. Both leave the node as it is. */
#ifndef GRAPHOPT_EVAL_EVALUATE_H
#define GRAPHOPT_EVAL_EVALUATE_H

#include "ops/kernel.h"

/* Gives each output its type and nothing else. */
void know_nothing(const Node *node, Fact *outputs);

/* The node must agree with its signature, and `inputs` must have the types that it asks for. `outputs` has
 * room for node->output_count. */
Status evaluate_shapes(const Node *node, const Fact *const *inputs, Fact *outputs, Arena *arena, Error *err);

/* ST_INVALID if TensorFlow's importer may refuse the node for inputs of which it knows this much. */
Status evaluate_import(const Node *node, const Fact *const *inputs, Arena *arena, Error *err);

/* The least that the importer must know of an input. */
const Fact *hidden_from_importer(const Node *node, int32_t index, const Fact *input, Arena *arena);

typedef struct Evaluation {
    const Tensor **outputs; /* in the arena; they may share the elements of inputs, and need not be dense */
    bool approximate;       /* the last bits may differ from TensorFlow's */
} Evaluation;

/* ST_INVALID where TensorFlow would fail; ST_DECLINED without a kernel or past the budget. Denormals are
 * flushed to zero while the kernel runs, as they are in TensorFlow. */
Status evaluate_node(const Node *node, const Tensor *const *inputs, Evaluation *result, Budget *budget,
                     Arena *arena, Error *err);

/* The second half of evaluate_node, for a caller that already has what evaluate_shapes gives. */
Status evaluate_kernel(const Node *node, const Tensor *const *inputs, const Fact *inferred,
                       Evaluation *result, Budget *budget, Arena *arena, Error *err);

#endif
