#include "graph/flow/verify.h"

#include "graph/flow/flow.h"
#include "graph/flow/order.h"
#include "graph/ir/function.h"
#include "graph/ir/node.h"

/* Each output costs memory, and a few bytes can claim a million of them. */
enum { FREE_OUTPUTS = 4 << 20, OUTPUTS_PER_NODE = 16 };

typedef struct Verifier {
    Arena *arena;
    Graph *graph;
    FaultList faults;
    bool structure_only;
    bool is_broken; /* the graph has a structural fault */
    int64_t outputs_left;
    Error err;
} Verifier;

/* Records the message in `v->err`. */
static void add_fault(Verifier *v, FaultKind kind, const Node *node)
{
    v->is_broken |= kind == FAULT_STRUCTURE;
    if (node) error_prefix(&v->err, "node '%.*s'", STR_ARG(node->name));
    if (v->graph->function) error_prefix(&v->err, "function '%.*s'", STR_ARG(v->graph->function->name));
    VEC_PUSH(v->arena, &v->faults,
             (Fault){kind, v->graph, (Node *)node, str_copy(v->arena, str_of(v->err.message)).data});
}

#define REPORT(v, kind, node, ...) (error_set(&(v)->err, __VA_ARGS__), add_fault(v, kind, node))

static void check_structure(Verifier *v, const Node *node)
{
    if (node->flags & NODE_DUPLICATE) REPORT(v, FAULT_STRUCTURE, node, "another node has the same name");
    if (node->flags & NODE_MISORDERED)
        REPORT(v, FAULT_STRUCTURE, node, "a data input follows a control input");
    FOR_EACH_INPUT(edge, node) {
        const Node *source = edge->source;
        if (source->flags & (NODE_MISSING | NODE_REMOVED))
            REPORT(v, FAULT_STRUCTURE, node, "input '%.*s' does not exist", STR_ARG(source->name));
        else if (source->output_count != COUNT_UNKNOWN && edge->port >= source->output_count)
            REPORT(v, FAULT_STRUCTURE, node, "input '%.*s:%d' does not exist: that %.*s has %d outputs",
                   STR_ARG(source->name), edge->port, STR_ARG(source->op->name), source->output_count);
    }
    bool had_room = v->outputs_left >= 0;
    v->outputs_left += had_room ? OUTPUTS_PER_NODE - node->output_count : 0;
    if (had_room && v->outputs_left < 0)
        REPORT(v, FAULT_STRUCTURE, node,
               "the model claims more outputs than the limit of %d beyond %d a node", FREE_OUTPUTS,
               OUTPUTS_PER_NODE);
}

static void check_cycles(Verifier *v)
{
    NodeList order = graph_order(v->graph);
    if (order.count == v->graph->node_count) return;
    bool *ordered = NEW_ARRAY(v->arena, bool, v->graph->id_limit);
    bool *visited = NEW_ARRAY(v->arena, bool, v->graph->id_limit);
    for (size_t i = 0; i < order.count; i++) ordered[order.items[i]->id] = true;

    /* A node that could not be ordered has such an input too, so following them leads onto a cycle. */
    const Node *at = NULL;
    FOR_EACH_NODE(node, v->graph)
        if (!at && !ordered[node->id]) at = node;
    while (at && !visited[at->id]) {
        visited[at->id] = true;
        const Node *user = at;
        FOR_EACH_INPUT(edge, user)
            if (!ordered[edge->source->id] && !edge_is_back_edge(edge) &&
                !(edge->source->flags & NODE_MISSING))
                at = edge->source;
    }
    REPORT(v, FAULT_STRUCTURE, at, "it is on a cycle that has no edge from a NextIteration to a Merge");
}

enum { MAY_FOLLOW = 1, MAY_START = 2 };

bool is_legal_node_name(Str name)
{
    __extension__ static const uint8_t uses[256] = {['0' ... '9'] = MAY_START | MAY_FOLLOW,
                                                    ['A' ... 'Z'] = MAY_START | MAY_FOLLOW,
                                                    ['a' ... 'z'] = MAY_START | MAY_FOLLOW,
                                                    ['.'] = MAY_START | MAY_FOLLOW,
                                                    ['_'] = MAY_FOLLOW,
                                                    ['/'] = MAY_FOLLOW,
                                                    ['-'] = MAY_FOLLOW,
                                                    ['>'] = MAY_FOLLOW};
    unsigned all = MAY_FOLLOW;
    for (size_t i = 0; i < name.size; i++) all &= uses[(unsigned char)name.data[i]];
    return all && name.size > 0 && (uses[(unsigned char)name.data[0]] & MAY_START);
}

static void check_node(Verifier *v, Node *node)
{
    if (!node_is_well_typed(node) && node_check_signature(node, &v->err) == ST_INVALID)
        add_fault(v, FAULT_SIGNATURE, node);
    if (!v->graph->function && !is_legal_node_name(node->name))
        REPORT(v, FAULT_NAME, node, "TensorFlow does not accept this name");

    const Attr *classes = attrs_find(node->attrs, STR("_class"));
    for (size_t i = 0; classes && classes->kind == ATTR_STRING && i < classes->count; i++)
        if (colocation_dangles(node, classes->strings[i]))
            REPORT(v, FAULT_COLOCATION, node, "_class names '%.*s', which does not exist",
                   STR_ARG(classes->strings[i]));
}

bool colocation_dangles(const Node *node, Str entry)
{
    Str prefix = STR("loc:@");
    /* In a function, an entry may name a node of the caller. */
    return !node->graph->function && str_starts_with(entry, prefix) &&
           !graph_find(node->graph, str_drop(entry, prefix.size));
}

static void check_graph(Verifier *v, Graph *graph)
{
    v->graph = graph;
    v->is_broken = false;
    FOR_EACH_NODE(node, graph) {
        check_structure(v, node);
        if (!v->structure_only) check_node(v, node);
    }
    check_cycles(v);
    if (v->structure_only || v->is_broken) return;
    flow_update(graph);
    if (flow_fault(graph)) REPORT(v, FAULT_FRAME, NULL, "%s", flow_fault(graph));
}

static FaultList check_model(Model *model, Arena *arena, bool structure_only)
{
    Verifier v = {.arena = arena, .structure_only = structure_only, .outputs_left = FREE_OUTPUTS};
    check_graph(&v, model->graph);
    for (size_t i = 0; i < model->functions.count; i++)
        if (model->functions.items[i]->body) check_graph(&v, model->functions.items[i]->body);
    return v.faults;
}

Status verify_structure(Model *model, Error *err)
{
    Arena scratch = {0};
    FaultList faults = check_model(model, &scratch, true);
    Status status = faults.count ? fail(err, ST_INVALID, "%s", faults.items[0].message) : ST_OK;
    arena_free(&scratch);
    return status;
}

FaultList verify_model(Model *model, Arena *arena)
{
    return check_model(model, arena, false);
}

static const uint32_t marks[FAULT_KIND_COUNT] = {[FAULT_FRAME] = NODE_CAME_MISFRAMED,
                                                 [FAULT_SIGNATURE] = NODE_CAME_MISTYPED,
                                                 [FAULT_COLOCATION] = NODE_CAME_MISPLACED};

static NodeList nodes_at_fault(const Fault *fault)
{
    if (fault->kind == FAULT_FRAME) return flow_faulty_nodes(fault->graph);
    return (NodeList){(Node **)&fault->node, fault->node != NULL, 1};
}

/* Such a node can be dissolved, which hands its fault to its users. */
static void mark_misread_inputs(const Node *node)
{
    if (!node_is(node, OP__Retval) && !node_is(node, OP_Identity) && !node_is_control_flow(node)) return;
    FOR_EACH_DATA_INPUT(edge, node) edge->source->flags |= NODE_CAME_MISREAD;
}

static bool has_misread_input(const Node *node)
{
    FOR_EACH_DATA_INPUT(edge, node)
        if (edge->source->flags & NODE_CAME_MISREAD) return true;
    return false;
}

void verify_remember_faults(Model *model, Arena *scratch)
{
    FaultList faults = verify_model(model, scratch);
    for (size_t i = 0; i < faults.count; i++) {
        NodeList nodes = nodes_at_fault(&faults.items[i]);
        if (faults.items[i].kind == FAULT_SIGNATURE) mark_misread_inputs(faults.items[i].node);
        model->came_misnamed |= faults.items[i].kind == FAULT_NAME;
        for (size_t k = 0; k < nodes.count; k++) nodes.items[k]->flags |= marks[faults.items[i].kind];
    }
}

/* New nodes are named after old ones. And one edge between frames puts all that follows it in doubt, so any
 * such node that is left excuses the rest. */
bool fault_is_remembered(const Fault *fault)
{
    if (fault->kind == FAULT_NAME) return fault->graph->model->came_misnamed;
    if (fault->kind == FAULT_SIGNATURE && has_misread_input(fault->node)) return true;
    NodeList nodes = nodes_at_fault(fault);
    for (size_t i = 0; i < nodes.count; i++)
        if (nodes.items[i]->flags & marks[fault->kind]) return true;
    return false;
}
