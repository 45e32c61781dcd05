/* Facts for the outputs of nodes that call functions. */
#ifndef GRAPHOPT_EVAL_INFER_CALLS_H
#define GRAPHOPT_EVAL_INFER_CALLS_H

#include "graph/op.h"

/* The shape function of every node for which call_effect is true. */
Status shape_of_call(ShapeCtx *c);

#endif
