/* How big a model is, function bodies included. */
#ifndef GRAPHOPT_LIB_CENSUS_H
#define GRAPHOPT_LIB_CENSUS_H

#include "graph/ir/model.h"

typedef struct OpCount {
    Str op;
    size_t count;
} OpCount;

typedef struct Census {
    size_t nodes;
    size_t ops; /* nodes other than Const and Placeholder */
    size_t functions;
    size_t bytes;            /* of the file; left for the caller to fill */
    size_t checkpoint_bytes; /* likewise, where freezing moved weights out of one or into one */
    VEC(OpCount) op_counts;  /* sorted by name */
} Census;

Census census_take(const Model *model, Arena *arena);

#endif
