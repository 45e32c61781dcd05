/* Which nodes share a box in a picture that has no room for all of them. */
#ifndef GRAPHOPT_FORMATS_DOT_BOXES_H
#define GRAPHOPT_FORMATS_DOT_BOXES_H

#include "graph/ir/model.h"

/* A depth is how many parts of a name tell boxes apart. At 0 only the op does. */
enum { DEPTH_ONE_BOX = -1, MAX_SCOPE_DEPTH = 8, DEPTH_EVERY_NODE };

typedef struct Box {
    NodeList nodes;
    Str scope;     /* that its nodes lie in, with the last slash */
    bool is_scope; /* it is all of that scope, rather than some nodes of one op in it */
} Box;

typedef VEC(Box *) BoxList;

/* `box_of` is indexed by node id, and receives the box of each of `nodes`. */
BoxList boxes_at_depth(Arena *arena, NodeList nodes, int depth, Box **box_of);

/* For each graph, the greatest depth at which Graphviz lays all of them out quickly. */
int *depths_that_fit(Arena *arena, GraphList graphs);

#endif
