/* Moves a function's work into the top-level graph, where it is frozen and optimized with the rest, and makes
 * a function of the result again. */
#ifndef GRAPHOPT_PASSES_OUTLINE_H
#define GRAPHOPT_PASSES_OUTLINE_H

#include "passes/pass.h"

/* A part of the top-level graph that computes a function. Its nodes have roles, so the passes keep them. */
typedef struct Stage {
    PortList arguments, results;
    Node *call; /* if the stage was added by stage_call */
} Stage;

/* Each adds an input for stage_call. A placeholder becomes the stage's next argument. */
Port stage_placeholder(Rewriter *rw, Stage *stage, const Function *function, size_t index);
Port stage_variable(Rewriter *rw, Str name, DType type, Shape shape);

void stage_call(Rewriter *rw, Stage *stage, Function *function, Ports inputs);

/* Takes the roles from what was added, so that pruning removes it. */
void stage_release(Stage *stage);

/* A pinned function whose parameters are the stage's arguments, described as `parameters` of `like` are, and
 * then the large constants and the variables that it uses, which stay where they are and are added to
 * `captured`. NULL if the stage reads another placeholder. */
Function *stage_outline(const Rewriter *top, const Stage *stage, const Function *like,
                        const int32_t *parameters, NodeList *captured);

/* How one function passes its work on to another. */
typedef struct Route {
    Function *callee;
    int32_t *arguments; /* for each of the callee's, the caller's */
    int32_t *results;   /* for each of the caller's, the callee's */
} Route;

/* Through all wrappers that do nothing else. The callee is the function itself if it is none. */
Route route_of(Function *function, Arena *arena);

/* A pinned wrapper with the first `count` parameters of `like`, and then the callee's from `first_capture`
 * on. The route has arguments only up to there. */
Function *route_wrap(const Rewriter *top, Route route, const Function *like, size_t count,
                     size_t first_capture);

/* What the function says of an argument's shape. */
Shape function_input_shape(const Function *function, size_t index);

#endif
