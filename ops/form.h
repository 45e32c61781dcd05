/* A notation for the shapes that an op's inputs must have: one word for each input, from the first on.
 *
 *     _          anything
 *     2, <2, >2  this rank, a lower one, a higher one
 *     [n,4]      these sizes, where a letter stands for the same size wherever it occurs, and _ for any
 *     [*,n]      any number of axes, and then these
 */
#ifndef GRAPHOPT_OPS_FORM_H
#define GRAPHOPT_OPS_FORM_H

#include "ops/shape_rules.h"

/* Refuses only what is proven not to fit. */
Status require_form(ShapeCtx *c, const char *form);

#endif
