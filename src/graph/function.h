/* Library functions. A body is an ordinary graph, so every pass works on it. */
#ifndef GRAPHOPT_GRAPH_FUNCTION_H
#define GRAPHOPT_GRAPH_FUNCTION_H

#include "graph/model.h"

typedef struct ControlResult {
    Str name;
    Node *node; /* marked as a target */
} ControlResult;

struct Function {
    Str name;
    const Signature *signature;
    AttrList attrs;
    Str encoded;           /* the FunctionDef as it was read */
    uint64_t read_version; /* while the body has this version, `encoded` is written back */

    Graph *body;      /* NULL if the function can only be carried through, as a generic one is */
    NodeList args;    /* _Arg nodes, marked as targets. A `shape` attribute is what the callers guarantee. */
    NodeList results; /* _Retval nodes, marked as targets. They never have control inputs. */
    VEC(ControlResult) control_results;

    bool is_pinned; /* named from outside the graph: it keeps its name and its signature */
    Effect effect;  /* of a call */
};

Function *model_find_function(const Model *model, Str name);

/* The effect of a node that calls functions: directly, as PartitionedCall, or as If, Case or While.
 * False for any other node. */
bool call_effect(const Node *node, Effect *effect);

#endif
