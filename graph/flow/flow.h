/* Where and when each node runs: its frame, its scope, and what state lies upstream of it.
 *
 * A scope is a condition under which tensors are live. Within one frame, tensors of the same scope are live
 * in exactly the same iterations of the same runs. Scopes form a tree in which a child implies its parent.
 *
 * Three node flags are set here too:
 *   NODE_AFTER_EFFECT  the node or an ancestor has an effect, or reads state that the graph may write, so
 *                      an edge from it carries order and reachability as well as liveness;
 *   NODE_MUTABLE       its outputs are refs, or may share a buffer that the graph may write;
 *   NODE_PINNED        it reads such a tensor, or its frame is in doubt: it stays as and where it is.
 *
 * Sound rewrites keep all of this true, and the rewriter annotates what it builds. */
#ifndef GRAPHOPT_GRAPH_FLOW_FLOW_H
#define GRAPHOPT_GRAPH_FLOW_FLOW_H

#include "graph/calls/call.h"

struct Scope {
    const Scope *parent; /* NULL for the root, which is always live */
    const Scope *jump;   /* a further ancestor, which makes ancestor tests logarithmic */
    Port predicate;      /* live if the parent is and this selects `branch`; node is NULL if opaque */
    int32_t branch, branch_count;
    uint32_t depth;
    bool erratic; /* tensors may be absent, which is neither live nor dead */
};

struct Frame {
    Str name;
    Frame *parent; /* NULL for the root frame */
    uint32_t depth;
    uint32_t number;   /* 1 + its index in flow_frames; 0 for the root frame */
    uint32_t position; /* of its first Enter, as of the last flow_update */
    /* As of the last flow_update. `merges` are those that have a back edge. */
    NodeList enters, merges, next_iterations, exits;
    Node *loop_cond;

    /* A regular loop has one LoopCond; each Merge joins one plain Enter and one NextIteration; all these
     * Enters are live together; and every NextIteration is live exactly when the condition holds. */
    bool is_regular;
    bool is_faulty;      /* an edge crosses into it, or it has two parents or two LoopConds */
    const Scope *entry;  /* if regular: the scope of those Enters' inputs, and of the Exits */
    const Scope *header; /* if regular: the scope of the Merges */
    const Scope *body;   /* if regular */
    Node *counter;       /* if regular: a Merge that the condition depends on, or NULL */
    const Scope *guard;  /* an outer scope that is known to hold in the body: that of a copied first test */
};

typedef VEC(Frame *) FrameList;

/* Brings the annotations up to date. The graph must have no illegal cycle or missing input. */
void flow_update(Graph *graph);

/* The loop frames, each after its parent. */
FrameList flow_frames(const Graph *graph);

/* Frame `at` of those, in a loop that counts up. Like sweep_up, it asks memory for what comes next. */
Frame *flow_sweep_frame(const Graph *graph, size_t at);

/* `wanted`, or that with a suffix, as the name of a new frame. */
Str flow_claim_frame_name(Graph *graph, Str wanted);

/* The first fault of frames that flow_update found, such as an edge between two frames; or NULL. */
const char *flow_fault(const Graph *graph);
NodeList flow_faulty_nodes(const Graph *graph); /* of all such faults */

/* For the rewriter: annotates a node, not a loop's Merge, Exit or NextIteration, from its inputs. */
void flow_annotate(Node *node);

/* For the rewriter: passes a node's three flags on to all that follows it, as over a new back edge. */
void flow_spread_state(Node *from);

const Scope *port_scope(Port port);

/* The frame that the node's inputs are in, which differs from its own for Enter and Exit. */
Frame *node_input_frame(const Node *node);

/* Whether, in `frame`, a tensor of scope `b` is live whenever one of scope `a` is, and is never absent
 * unless that one is. */
bool scope_implies(Frame *frame, const Scope *a, const Scope *b);

/* The scope of a node that has inputs of both. */
const Scope *scope_of_both(const Graph *graph, Frame *frame, const Scope *a, const Scope *b);

/* Whether a lowered If or Case may have a dead argument although its selector is live. It is then neither
 * live nor dead as a whole. */
bool call_may_run_in_part(const Node *node);

/* The tensor whose value `port` passes on, through Identity, Switch and constant Enter. */
Port port_origin(Port port);

/* The port that a Switch must take because an enclosing branch tests the same predicate or its negation; or
 * -1. */
int32_t flow_enclosing_decision(const Node *switch_node);

/* False if no node has any of the three flags. */
bool flow_has_state(const Graph *graph);

/* Whether the node, or any node of the graph, may change a variable, a table or the like. */
bool node_may_write(const Node *node);
bool flow_has_writers(const Graph *graph);

/* Whether the node itself, not an ancestor, is a reason for NODE_AFTER_EFFECT. */
bool node_has_ordered_effect(const Node *node);

/* Whether it is pure, and is not there for its place in the graph, as control flow, results and veils are. */
bool node_has_plain_op(const Node *node);

/* Whether a node's result depends on nothing but the values of its inputs: it has a plain op,
 * and touches no ref, handle or mutable tensor. Only such a node may be folded, merged or moved. */
bool node_is_computation(const Node *node);

#endif
