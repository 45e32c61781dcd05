/* Nodes and edges. Loaders build a graph with raw_edit.h; passes edit it through the rewriter. */
#ifndef GRAPHOPT_GRAPH_IR_GRAPH_H
#define GRAPHOPT_GRAPH_IR_GRAPH_H

#include "base/map.h"
#include "graph/ir/op.h"

typedef struct Model Model;
typedef struct Graph Graph;
typedef struct Frame Frame;
typedef struct Scope Scope;
typedef struct Flow Flow;
typedef struct Edge Edge;

enum { CONTROL_PORT = -1, COUNT_UNKNOWN = -1, MAX_OUTPUTS = 1 << 20 };

/* One output of a node, or with CONTROL_PORT its completion. */
typedef struct Port {
    Node *node;
    int32_t index;
} Port;

/* An input of `user`, and at the same time a link in the use list of `source`. */
struct Edge {
    Node *source, *user;
    Edge *previous_use, *next_use;
    int32_t port;
    bool spells_port; /* was written "name:0" */
};

/* What few nodes have. Immutable, and never NULL. */
typedef struct NodeExtra {
    Str device;
    Str other_fields; /* encoded NodeDef fields past the attributes, known or not */
    /* For an unknown op in a function: port i is spelt "node:" + port_names[i], and is no flat index. */
    const Str *port_names;
    size_t port_name_count;
} NodeExtra;

/* What the caller does with a node. Bit i is port i; the last bit stands for all later ports. */
typedef struct Role {
    uint64_t fetched, fed;
    bool is_target; /* is run, or looked up by name */
    bool is_sink;   /* is an output only because nothing consumes it, so it must gain no use */
} Role;

typedef enum NodeFlag {
    NODE_REMOVED = 1 << 0,
    NODE_MISSING = 1 << 1,        /* stands for a name that inputs use but no node has; not in `nodes` */
    NODE_DUPLICATE = 1 << 2,      /* an earlier node has this name */
    NODE_MISORDERED = 1 << 3,     /* was written with a data input after a control input */
    NODE_NEW = 1 << 4,            /* was built by a pass, and has no place in the file's order yet */
    NODE_DEAD = 1 << 5,           /* set with the facts: it executes in no run */
    NODE_AFTER_EFFECT = 1 << 6,   /* see flow.h */
    NODE_MUTABLE = 1 << 7,        /* see flow.h */
    NODE_QUEUED = 1 << 8,         /* is on the rewriter's worklist */
    NODE_WELL_TYPED = 1 << 9,     /* was found so since its last edit; ask node_is_well_typed */
    NODE_PINNED = 1 << 10,        /* see flow.h */
    NODE_FAILS = 1 << 11,         /* set with the facts: it fails whenever it executes */
    NODE_CAME_FUSED = 1 << 12,    /* in the input, Grappler would fuse it with its user */
    NODE_CAME_MISTYPED = 1 << 13, /* in the input, it had such a fault; see verify.h */
    NODE_CAME_MISFRAMED = 1 << 14,
    NODE_CAME_MISPLACED = 1 << 15,
    NODE_CAME_MISREAD = 1 << 16, /* in the input, a node that only passes it on took it for another type */
    /* What a copy takes over. */
    NODE_ORIGIN =
        NODE_CAME_FUSED | NODE_CAME_MISTYPED | NODE_CAME_MISREAD | NODE_CAME_MISFRAMED | NODE_CAME_MISPLACED,
} NodeFlag;

/* What sweeps read comes first, since on a large graph they wait for memory. */
struct Node {
    const Op *op;
    Edge *inputs;     /* data inputs, then control inputs */
    const Role *role; /* NULL unless the caller names the node */
    uint32_t id;      /* never reused; a table indexed by it has graph->id_limit entries */
    uint32_t flags;
    int32_t data_count, input_count;
    int32_t output_count; /* or COUNT_UNKNOWN */
    uint32_t position;    /* in graph_order, while that is current */
    Fact *facts;          /* one for each output, or NULL; read them with port_fact */
    const Scope *scope;   /* when it is live; read it with port_scope */
    Frame *frame;         /* the frame that its outputs are in; see flow.h */
    Graph *graph;

    Edge *uses;
    int32_t use_count, input_capacity;
    AttrList attrs;
    const NodeExtra *extra;
    Str name;
    Str encoded; /* the NodeDef as it was read; any edit empties it */
};

/* How many nodes of a graph have one op. */
typedef struct OpTally {
    const Op *op;
    size_t count;
} OpTally;

/* What a sweep may choose a node by, without touching the node. */
typedef struct NodeDigest {
    uint16_t op_index : 15, has_controls : 1;
} NodeDigest;

typedef VEC(Node *) NodeList;
typedef VEC(Port) PortList;

struct Graph {
    Model *model;
    Arena *arena;       /* the model's */
    Function *function; /* NULL at the top level */
    NodeList nodes;     /* in the file's order; removed nodes linger until graph_compact */
    Map names;
    Map name_counts;        /* the last suffix that graph_fresh_name gave each name */
    VEC(OpTally) op_counts; /* by Op.index; the first stands for all the ops that have none */
    uint32_t id_limit;
    size_t node_count; /* those not removed */
    uint64_t version;  /* grows with every edit; analyses compare it with the one that they saw */

    NodeList order;
    VEC(NodeDigest) digests; /* by position */
    uint64_t order_version;
    Flow *flow;
    Arena flow_arena;
    uint64_t facts_version;
    bool may_have_dead_nodes;
    Arena facts_arena; /* emptied when the facts are inferred anew: copy what must outlive them */
};

/* What a node has instead of NULL. */
extern const NodeExtra no_extra;
extern const Edge no_inputs[1];

void graph_reserve(Graph *graph, size_t node_count);

/* NULL if there is no such node, or no longer. */
Node *graph_find(const Graph *graph, Str name);

/* Whether the op of `graph->op_counts.items[index]` is in use and satisfies `wanted`, as below. */
bool graph_op_satisfies(const Graph *graph, size_t index, bool (*wanted)(const Node *node));

/* Whether the op of some node may satisfy `wanted`, which is given a node that has nothing but an op. It
 * takes no sweep. All the ops that are not TensorFlow's are asked about as one. */
bool graph_has_op(const Graph *graph, bool (*wanted)(const Node *node));

/* Splits "name", "name:2" or "^name". */
Str parse_input_name(Str text, int32_t *port, bool *spells_port);

/* `wanted`, or that with a numeric suffix, so that no node has or had the name. */
Str graph_fresh_name(Graph *graph, Str wanted);

/* Drops removed nodes from `nodes`. */
void graph_compact(Graph *graph);

/* On a graph that outgrows the cache, a sweep mostly waits for memory. So it asks for a node some steps
 * before it gets there, and halfway, when that has arrived, for what the node points to. */
enum { SWEEP_LOOKAHEAD = 16, CACHE_LINE = 64 };

static inline Node *sweep_step(NodeList nodes, size_t at, ptrdiff_t direction)
{
    size_t far = at + (size_t)(direction * SWEEP_LOOKAHEAD);
    if (far < nodes.count) {
        const char *far_node = (const char *)nodes.items[far];
        __builtin_prefetch(far_node);
        __builtin_prefetch(far_node + CACHE_LINE);
        const Node *near = nodes.items[at + (size_t)(direction * SWEEP_LOOKAHEAD / 2)];
        __builtin_prefetch(&near->attrs);
        __builtin_prefetch(near->inputs);
        __builtin_prefetch((const char *)near->inputs + CACHE_LINE);
        __builtin_prefetch(near->facts);
    }
    return nodes.items[at];
}

/* nodes.items[at], in a loop that counts up or down. */
static inline Node *sweep_up(NodeList nodes, size_t at)
{
    return sweep_step(nodes, at, 1);
}

static inline Node *sweep_down(NodeList nodes, size_t at)
{
    return sweep_step(nodes, at, -1);
}

/* Loops over what is not removed. Nodes that are added meanwhile are visited too. */
#define FOR_EACH_NODE(node, graph) \
    for (size_t node##_at = 0, node##_more = 1; node##_more && node##_at < (graph)->nodes.count; \
         node##_at++) \
        for (Node *node = sweep_up((graph)->nodes, node##_at); \
             node && !(node->flags & NODE_REMOVED) && !(node##_more = 0); node = NULL, node##_more = 1)

/* None of these survives an edit of the edges that it walks. */
#define FOR_EACH_USE(edge, node) for (Edge *edge = (node)->uses; edge; edge = edge->next_use)
#define FOR_EDGES(edge, node, first, limit) \
    for (Edge *edge = (node)->inputs + (first); edge < (node)->inputs + (limit); edge++)
#define FOR_EACH_INPUT(edge, node) FOR_EDGES(edge, node, 0, (node)->input_count)
#define FOR_EACH_DATA_INPUT(edge, node) FOR_EDGES(edge, node, 0, (node)->data_count)
#define FOR_EACH_CONTROL_INPUT(edge, node) FOR_EDGES(edge, node, (node)->data_count, (node)->input_count)

static inline Port port_of(Node *node, int32_t index)
{
    return (Port){node, index};
}

static inline Port control_of(Node *node)
{
    return (Port){node, CONTROL_PORT};
}

static inline bool port_equal(Port a, Port b)
{
    return a.node == b.node && a.index == b.index;
}

static inline Port edge_source(const Edge *edge)
{
    return (Port){edge->source, edge->port};
}

static inline bool edge_is_control(const Edge *edge)
{
    return edge->port == CONTROL_PORT;
}

static inline int32_t edge_index(const Edge *edge)
{
    return (int32_t)(edge - edge->user->inputs);
}

static inline Port node_input(const Node *node, int32_t index)
{
    return edge_source(&node->inputs[index]);
}

#endif
