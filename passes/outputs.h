/* Edits that concern all outputs of a node. */
#ifndef GRAPHOPT_PASSES_OUTPUTS_H
#define GRAPHOPT_PASSES_OUTPUTS_H

#include "passes/pass.h"

/* Gives the users of output i of `node` the tensor that is input `first + i` of `holder`, which has the same
 * value. False, with nothing edited, if the caller names the node or no output is used. */
bool hand_over_outputs(PassCtx *ctx, Node *node, const Node *holder, int32_t first);

/* Whether `narrower` is to be declared in place of `declared`. */
typedef bool (*ShapeNarrower)(Arena *arena, Shape declared, Shape inferred, Shape *narrower);

/* Writes inferred shapes into the attribute that lists one for each output. False if it stays as it is. */
bool declare_output_shapes(PassCtx *ctx, Node *node, const char *attr_name, ShapeNarrower narrows);

#endif
