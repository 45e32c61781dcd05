/* Finds shapes on which a graph runs, for inputs whose rank or sizes it leaves open. */
#ifndef GRAPHOPT_EVAL_SHAPE_SEARCH_H
#define GRAPHOPT_EVAL_SHAPE_SEARCH_H

#include "eval/compare.h"
#include "eval/feeds.h"

/* An input, or an output of an op that cannot be evaluated. */
typedef struct Source {
    Port port;
    Usage usage;
} Source;

typedef VEC(Source *) SourceList;

/* Runs the graph with each source in the shape that it fits, and leaves a transcript. It may add sources. */
typedef Status (*ShapeProbe)(void *context, Outcome *outcome);

/* Sets `fit` in the sources' usage. If none is found within a bounded effort, it is false and sets none. */
bool search_shapes(SourceList *sources, ShapeProbe probe, void *context, Arena *arena);

#endif
