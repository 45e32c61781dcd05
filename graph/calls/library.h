/* The function library as a whole: who calls whom, and what is still needed. */
#ifndef GRAPHOPT_GRAPH_CALLS_LIBRARY_H
#define GRAPHOPT_GRAPH_CALLS_LIBRARY_H

#include "graph/calls/call.h"

/* `gradient` is needed as long as `owner` is, which is a function's name or a registered one. */
typedef struct GradientEntry {
    Str owner, gradient;
} GradientEntry;

typedef VEC(GradientEntry) GradientList;

GradientList library_gradients(const Model *model, Arena *arena);

/* Its `api_implements`, or nothing. */
Str function_interface(const Function *function);

/* Those of its body, some perhaps removed, or else those that it carries. */
static inline NodeList function_nodes(const Function *function)
{
    return function->body ? function->body->nodes : function->carried;
}

/* Brings each function's effect, exposure, duties, recursion, use count and index up to date, and invalidates
 * the graphs whose calls changed their effect. Returns every function, each after those that it names. */
FunctionList library_survey(Model *model, Arena *scratch);

/* Once the whole model is read. A function that SymbolicGradient differentiates at run time is from then on
 * only carried through, since a rewrite that keeps values need not keep gradients. */
void library_link(Model *model);

typedef void (*GraphVisitor)(void *context, Graph *graph);

/* Walks from the top-level graph and the pinned functions to every function that is needed. `visit`, if
 * given, may edit each graph before its references are followed, but adds no function. Returns a flag for
 * each function, by its index. */
bool *library_walk(Model *model, Arena *scratch, GraphVisitor visit, void *context);

/* A flag for each function, by its index: whether it is one of `roots`, or is needed as long as they are. */
bool *library_reach(Model *model, FunctionList roots, Arena *scratch);

/* Removes the functions that are not flagged, and their gradient entries. Returns how many went. */
size_t library_retain(Model *model, const bool *needed);

#endif
