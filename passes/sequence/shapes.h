/* Facts inside a loop, in the symbols of the graph around it. A body's own facts cannot say that the rows of
 * a list and a state have the same unknown batch size; these can. */
#ifndef GRAPHOPT_PASSES_SEQUENCE_SHAPES_H
#define GRAPHOPT_PASSES_SEQUENCE_SHAPES_H

#include "passes/sequence/loop.h"

void infer_members(Loop *loop);

/* Whether the size is known, or is that of something outside. It is then the same in every trip. */
bool dim_is_steady(const Loop *loop, Dim dim);
bool shape_is_steady(const Loop *loop, Shape shape);

/* A steady size, outside. */
Size steady_size(Loop *loop, Dim dim);

/* Whether the node's shape function accepts its inputs whatever their unknown sizes are. */
bool accepts_all_sizes(const Loop *loop, const Node *node);

/* The outside tensor whose rows an invariant list holds; no node if there is none. */
Port rows_of_list(const Loop *loop, Port list);

#endif
