/* The verifier. */
#ifndef GRAPHOPT_GRAPH_FLOW_VERIFY_H
#define GRAPHOPT_GRAPH_FLOW_VERIFY_H

#include "graph/ir/model.h"

typedef enum FaultKind {
    /* No pass can work on a graph that has one of these. */
    FAULT_STRUCTURE, /* a dangling input, a repeated name, an illegal cycle, a port that does not exist */
    /* These are tolerated in the input, since they often lie in parts that get removed. */
    FAULT_FRAME,
    FAULT_SIGNATURE,
    FAULT_NAME,
    FAULT_COLOCATION,
    FAULT_KIND_COUNT,
} FaultKind;

typedef struct Fault {
    FaultKind kind;
    const Graph *graph;
    Node *node;          /* NULL for a fault of frames, which stands for all of them in the graph */
    const char *message; /* one line that names the node, and the function if it is in one */
} Fault;

typedef VEC(Fault) FaultList;

/* ST_INVALID with the first structural fault of any of the model's graphs. */
Status verify_structure(Model *model, Error *err);

/* Every fault of every graph. Where the structure is faulty, frames are not looked at. */
FaultList verify_model(Model *model, Arena *arena);

/* Marks the nodes that have a tolerated fault. */
void verify_remember_faults(Model *model, Arena *scratch);

/* Whether that found this fault on this node, or on the one that it is a copy of. */
bool fault_is_remembered(const Fault *fault);

/* Whether TensorFlow accepts the name in a top-level graph. */
bool is_legal_node_name(Str name);

/* Whether an entry of a node's `_class` names a node that does not exist. */
bool colocation_dangles(const Node *node, Str entry);

#endif
