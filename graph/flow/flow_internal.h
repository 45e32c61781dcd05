/* What the files that implement flow.h share. */
#ifndef GRAPHOPT_GRAPH_FLOW_FLOW_INTERNAL_H
#define GRAPHOPT_GRAPH_FLOW_FLOW_INTERNAL_H

#include "graph/flow/flow.h"
#include "graph/ir/node.h"

struct Flow {
    Arena *arena; /* the graph's flow_arena */
    uint64_t version;
    Frame root;
    Scope always;
    Scope unannotated; /* of a node of a copied loop, until the next update */
    FrameList frames;
    Map frames_by_name;
    Map branches; /* from a parent scope and a predicate to the scopes of a Switch's ports */
    VEC(const Scope *)
    port_scopes; /* by node id: one scope for each port, where they differ from the node's */
    const char *fault;
    NodeList faulty_nodes;
    bool has_writers;
    bool has_flags; /* some node may have a flag that the next update must clear */
};

/* scope.c */

const Scope *scope_opaque(Flow *flow, const Scope *parent, bool erratic);

/* An array of `count` scopes, the same for the same arguments. */
const Scope *scope_branches(Flow *flow, const Scope *parent, Port predicate, int32_t count);

bool scope_descends(const Scope *scope, const Scope *ancestor); /* or is it */

/* The scope of an ordinary node, and of a Merge that closes no loop. */
const Scope *scope_of_all_inputs(Flow *flow, Frame *frame, const Node *node);
const Scope *scope_of_any_input(Flow *flow, const Node *merge);

/* Frame.guard of a regular loop, from the scopes that its constant Enters bring in; or NULL. */
const Scope *scope_find_guard(const Frame *frame);

/* What a Switch tests, the same for Switches that must agree. */
Port switch_predicate(const Node *node);

/* same_value.c */

bool port_is_plain_value(Port port); /* computed from its node's inputs alone */
bool ports_have_same_value(Port a, Port b);

/* Whether `test`, a tensor outside a regular loop, is true whenever the loop has a trip. */
bool follows_from_first_test(const Frame *frame, Port test);

/* state.c */

void mark_state(Graph *graph, NodeList order);
void mark_node_state(Node *node);

#endif
