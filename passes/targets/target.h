/* What the reader of the result takes and needs. Each reader is one file NAME.target in this folder. */
#ifndef GRAPHOPT_PASSES_TARGETS_TARGET_H
#define GRAPHOPT_PASSES_TARGETS_TARGET_H

#include "passes/pass.h"
#include "passes/rules/notation.h"

/* May a rewrite put this op into the output? True if the reader has it and runs it fast. */
bool may_write_op(const PassCtx *ctx, OpCode op);

/* Whether the node is part of a pattern that the reader looks for, so that a rewrite must leave it as it is.
 * If so, leaves a remark. For TensorFlow the patterns of all readers count, except at -O3. It searches, so
 * ask it last. */
bool reader_needs(PassCtx *ctx, Node *node);

#endif
