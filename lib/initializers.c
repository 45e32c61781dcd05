/* Alternates between two walks: back from what is needed to its resources, and forward from those to their
 * initializers. Each visits a node once. */
#include "lib/initializers.h"

#include "graph/calls/ancestry.h"
#include "graph/calls/library.h"
#include "graph/ir/node_traits.h"
#include "passes/freeze.h"

/* A set of nodes, with those whose neighbours are still to be looked at. */
typedef struct Front {
    Arena *arena;
    bool *has;
    NodeList pending;
} Front;

static Front front_new(const Graph *graph, Arena *arena)
{
    return (Front){arena, .has = NEW_ARRAY(arena, bool, graph->id_limit)};
}

static void front_add(Front *front, Node *node)
{
    if (!front->has[node->id]) VEC_PUSH(front->arena, &front->pending, node);
    front->has[node->id] = true;
}

/* Empties the list, so that asking again costs nothing. */
static void front_take(Front *front, NodeList *nodes)
{
    while (nodes->count) front_add(front, VEC_POP(nodes));
}

bool *find_ancestors(const Graph *graph, NodeList roots, Arena *arena)
{
    Ancestry ancestry = ancestry_new(graph, arena);
    ancestry_add_all(&ancestry, roots);
    return ancestry.marked;
}

Port lookup_port(const Graph *graph, Str name)
{
    bool spells_port = false;
    Port port = {0};
    port.node = graph_find(graph, parse_input_name(name, &port.index, &spells_port));
    if (!port.node || !name.size) return (Port){0};
    int32_t count = port.node->output_count == COUNT_UNKNOWN ? MAX_OUTPUTS : port.node->output_count;
    return port.index < count ? port : control_of(port.node);
}

NodeList initializers_of(const Graph *graph, StrList init_ops, Arena *arena)
{
    Front front = front_new(graph, arena);
    for (size_t i = 0; i < init_ops.count; i++) {
        Node *node = lookup_port(graph, init_ops.items[i]).node;
        if (node) front_add(&front, node);
    }
    NodeList members = {0};
    for (size_t i = 0; i < front.pending.count; i++) {
        Node *node = front.pending.items[i];
        if (!node_is(node, OP_NoOp)) {
            VEC_PUSH(arena, &members, node);
            continue;
        }
        FOR_EACH_INPUT(edge, node) front_add(&front, edge->source);
    }
    return members;
}

bool makes_anonymous_table(const Node *node)
{
    return node_family(node) == FAMILY_ANONYMOUS_TABLE;
}

static bool loads_table(const Node *node)
{
    return node_family(node) == FAMILY_TABLE_LOAD || node_initializes_state(node);
}

static bool restores(const Node *node)
{
    return node_family(node) == FAMILY_RESTORE;
}

static bool is_or_calls(const Node *node, bool (*wanted)(const Node *node), Arena *arena)
{
    Call call;
    return wanted(node) || (node_call_kind(node) == CALL_PARTITIONED && call_resolve(node, arena, &call) &&
                            graph_has_op(call.callees[0]->body, wanted));
}

NodeList state_loaders(const Graph *graph, Arena *arena)
{
    NodeList loaders = {0};
    if (!graph->model->functions.count && !graph_has_op(graph, loads_table) &&
        !graph_has_op(graph, node_is_variable))
        return loaders;
    Front restored = front_new(graph, arena);
    FOR_EACH_NODE(node, graph)
        if (is_or_calls(node, restores, arena)) front_add(&restored, node);
    while (restored.pending.count) {
        const Node *node = VEC_POP(&restored.pending);
        FOR_EACH_USE(use, node) front_add(&restored, use->user);
    }
    FOR_EACH_NODE(node, graph)
        if (!restored.has[node->id] && is_or_calls(node, loads_table, arena)) VEC_PUSH(arena, &loaders, node);
    return loaders;
}

/* Nodes can share a resource without an edge between them. */
typedef struct Sharing {
    Map by_name;        /* a shared name to a NodeList */
    NodeList tables;    /* the resources that are no variables */
    NodeList hidden;    /* nodes whose functions open a resource by name, which may be any table */
    bool *opens_within; /* by function index */
    bool found;
} Sharing;

static bool makes_resource(const Node *node)
{
    if (node->data_count || node->output_count == 0) return false;
    DType type = node_output_type(node, 0);
    return type == DT_RESOURCE || type == DT_INVALID || dtype_is_ref(type);
}

static Str sharing_name(const Node *node)
{
    Str shared = node_attr_string(node, "shared_name");
    return shared.size ? shared : node->name;
}

static void note_callee(void *context, Function *function)
{
    Sharing *sharing = context;
    sharing->found |= function->is_recursive || sharing->opens_within[function->index];
}

static bool opens_resource_within(Sharing *sharing, const Node *node)
{
    sharing->found = false;
    node_visit_functions(node, note_callee, sharing);
    return sharing->found;
}

static Sharing find_sharing(Model *model, Arena *arena)
{
    Sharing sharing = {{.arena = arena}, .opens_within = NEW_ARRAY(arena, bool, model->functions.count)};
    FunctionList functions = library_survey(model, arena);
    for (size_t i = 0; i < functions.count; i++) {
        const Function *function = functions.items[i];
        bool opens = !function->body;
        for (size_t k = 0; !opens && k < function->body->nodes.count; k++) {
            const Node *node = function->body->nodes.items[k];
            opens =
                (makes_resource(node) && !node_is(node, OP__Arg)) || opens_resource_within(&sharing, node);
        }
        sharing.opens_within[function->index] = opens;
    }
    FOR_EACH_NODE(node, model->graph) {
        if (opens_resource_within(&sharing, node)) VEC_PUSH(arena, &sharing.hidden, node);
        if (!makes_resource(node)) continue;
        if (!node_is_variable(node)) VEC_PUSH(arena, &sharing.tables, node);
        void **slot = map_slot(&sharing.by_name, sharing_name(node));
        if (!*slot) *slot = NEW(arena, NodeList);
        NodeList *same = *slot;
        VEC_PUSH(arena, same, node);
    }
    return sharing;
}

static void add_resources_of(Sharing *sharing, const Node *node, Front *touched)
{
    bool is_hidden = opens_resource_within(sharing, node);
    if (makes_resource(node)) front_take(touched, map_get(&sharing->by_name, sharing_name(node)));
    if (is_hidden) front_take(touched, &sharing->tables);
    if (is_hidden || (makes_resource(node) && !node_is_variable(node))) front_take(touched, &sharing->hidden);
}

NeededState find_needed_state(Model *model, NodeList initializers, NodeList roots, Arena *arena)
{
    const Graph *graph = model->graph;
    Front needed = front_new(graph, arena), touched = front_new(graph, arena),
          is_initializer = front_new(graph, arena);
    const bool *initializes = find_ancestors(graph, initializers, arena);
    front_take(&is_initializer, &initializers);
    Sharing sharing = find_sharing(model, arena);
    for (size_t i = 0; i < roots.count; i++) front_add(&needed, roots.items[i]);

    NeededState state = {.is_needed = needed.has};
    while (needed.pending.count || touched.pending.count) {
        if (needed.pending.count) {
            const Node *node = VEC_POP(&needed.pending);
            FOR_EACH_INPUT(edge, node) front_add(&needed, edge->source);
            add_resources_of(&sharing, node, &touched);
            continue;
        }
        Node *node = VEC_POP(&touched.pending);
        if (is_initializer.has[node->id] && !needed.has[node->id]) {
            VEC_PUSH(arena, &state.initializers, node);
            front_add(&needed, node);
        }
        FOR_EACH_USE(edge, node)
            if (initializes[edge->user->id]) front_add(&touched, edge->user);
    }
    return state;
}
