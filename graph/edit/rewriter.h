/* The only way for a pass to edit a graph. It keeps what every rewrite must keep: the names that the caller
 * uses, frames, deadness, and the reachability and order of effects. It needs flow_update to have run.
 *
 * A rewrite is: check, build what is needed, edit, then rewrite_commit. No node is removed before that. */
#ifndef GRAPHOPT_GRAPH_EDIT_REWRITER_H
#define GRAPHOPT_GRAPH_EDIT_REWRITER_H

#include "graph/edit/journal.h"
#include "graph/flow/flow.h"
#include "graph/ir/node.h"

typedef struct Rewriter {
    Graph *graph;
    Journal *journal;
    Arena *scratch;
    NodeList orphans;  /* lost a use, and may be garbage */
    NodeList worklist; /* were edited, or lie next to an edit */
    bool is_barred;    /* the graph has a duty that the pass does not keep */
    bool tracks_work;
    uint32_t swept; /* nodes from this position on will be visited anyway */
    Status status;  /* the builder's first error */
    Error *err;
} Rewriter;

typedef struct Ports {
    const Port *items;
    size_t count;
} Ports;

#define PORTS(...) ((Ports){(const Port[]){__VA_ARGS__}, sizeof((const Port[]){__VA_ARGS__}) / sizeof(Port)})
#define NO_PORTS ((Ports){NULL, 0})
#define NO_ATTRS ((AttrList){NULL, 0})

/* Attributes that follow from the inputs, such as T and N, are filled in. The lists are copied. */
typedef struct NodeSpec {
    OpCode op;    /* in an edit, OP_UNKNOWN keeps the node's op */
    Ports inputs; /* may include control ports */
    AttrList attrs;
} NodeSpec;

/* False in a barred graph, and once the limit on rewrites is reached. Ask before each rewrite. */
bool rewrite_allowed(const Rewriter *rw);

/* Ends a rewrite: counts it under `rule`, and removes the nodes that it left without a purpose. */
void rewrite_commit(Rewriter *rw, const char *rule, const Node *subject);

/* Ends an attempt that edited nothing: removes the nodes that were built for it. */
void rewrite_discard(Rewriter *rw);

/* Gives `node` another op, inputs and attributes. The caller vouches that the ports in use keep their
 * values, and that the new inputs are live whenever the old ones were. Control inputs stay; what the dropped
 * data inputs carried (liveness, frame, effects) is kept through new ones. Not for a node that is fed. */
void rewrite_replace(Rewriter *rw, Node *node, NodeSpec spec);

/* The same for one data input. */
void rewrite_set_input(Rewriter *rw, Node *node, int32_t index, Port source);

/* Makes output 0, the only one in use, a Const. The tensor must last as long as the model. */
void rewrite_to_const(Rewriter *rw, Node *node, const Tensor *value);

/* Makes output 0, the only one in use, an Identity of `source`, and bypasses that where it can. */
void rewrite_forward(Rewriter *rw, Node *node, Port source);

/* Moves the users of an Identity to its input, each with the control inputs that it needs. False if none
 * could move: the Identity is fed, reads a ref, or is a pivot that they need. */
bool rewrite_bypass(Rewriter *rw, Node *identity);

/* Moves every use of `from` to `to`, which has the same value and scope and follows the same effects. */
void rewrite_redirect(Rewriter *rw, Port from, Port to);

/* Moves one use likewise. */
void rewrite_move_use(Rewriter *rw, Edge *use, Port to);

/* Makes `node` wait for `source` and be dead when it is, unless it already is and nothing else is at stake.
 * Not for a Merge, which ignores the deadness of control inputs. */
void rewrite_depend(Rewriter *rw, Node *node, Port source);

/* Makes `node`, which has a data input, wait for `sources` without dying with them. */
void rewrite_wait_for(Rewriter *rw, Node *node, Ports sources);

/* Whether rewrite_depend would have to do anything, were input `ignored` (or -1) not there. */
bool rewrite_needs_dependency(const Node *node, Port source, int32_t ignored);

/* Whether the effects behind `source` are sure to have run once `input` has arrived. The search is bounded.
 */
bool input_follows_effects_of(Port input, Port source);

/* Whether a control edge from the port's node would say something else than the port's liveness. */
bool port_needs_pivot(Port port);

/* A node that completes, live or dead, as `port` does: its own, or an Identity for a Switch or a feed. */
Node *rewrite_pivot(Rewriter *rw, Port port);

/* Edits that carry nothing over. The caller vouches for all of it. */
void rewrite_add_control(Rewriter *rw, Node *node, Node *source); /* unless it is there already */
void rewrite_drop_input(Rewriter *rw, Node *node,
                        int32_t index); /* the last control takes a control's place */
void rewrite_overwrite(Rewriter *rw, Node *node, NodeSpec spec); /* keeps only the control inputs */
void rewrite_refresh(Node *node); /* after edits that make it live more often */
void rewrite_set_attr(Rewriter *rw, Node *node, const Attr *attr);
void rewrite_drop_attr(Rewriter *rw, Node *node, Str name);
void rewrite_relabel(Rewriter *rw, Node *node, const Op *op, AttrList attrs); /* keeps every edge */
void rewrite_set_device(Rewriter *rw, Node *node, Str device);
void rewrite_rename(Rewriter *rw, Node *node, Str name);
void rewrite_remove(Rewriter *rw, Node *node); /* its users must be removed in the same rewrite */

/* Once all passes are done: drops colocations with nodes that are gone, and places the new nodes. */
void rewrite_finish(Graph *graph);

#endif
