/* Walks back from each use of a handle that is no read, through control flow and calls, to where the handle
 * is made. A function's argument leads to all of its calls. */
#include "passes/freeze/writes.h"

#include "graph/calls/call.h"
#include "passes/handles.h"

typedef struct Lead {
    Port handle;
    Node *writer;
} Lead;

typedef VEC(const Call *) CallList;

typedef struct Walk {
    Arena *arena;
    Map calls;   /* from a node */
    Map callers; /* from a function to a CallList */
    Map seen, writers;
    VEC(Lead) pending;
} Walk;

static void **slot_for(Map *map, const void *item, intptr_t index)
{
    const intptr_t key[] = {(intptr_t)item, index};
    return map_slot_copying(map, (Str){(const char *)key, sizeof key});
}

static void follow(Walk *walk, Port handle, Node *writer)
{
    void **seen = slot_for(&walk->seen, handle.node, handle.index);
    if (!*seen) VEC_PUSH(walk->arena, &walk->pending, (Lead){handle, writer});
    *seen = writer;
}

static bool takes_handle(const Edge *edge)
{
    DType type = port_type(edge_source(edge));
    if (!dtype_is_ref(type)) return type == DT_RESOURCE;
    return !edge->user->op->signature || dtype_is_ref(node_input_type(edge->user, edge_index(edge)));
}

static bool passes_handles_on(const Node *node)
{
    return forwards_handle(node) || node_is_merge(node) || node_is(node, OP_IdentityN) ||
           node_is(node, OP__Retval);
}

static bool only_reads(const Node *node)
{
    return only_reads_handle(node) ||
           (node_effect(node) == EFFECT_READS && node_call_kind(node) == CALL_NONE &&
            node_output_type(node, 0) != DT_RESOURCE);
}

static void note_call(Walk *walk, const Call *call)
{
    *slot_for(&walk->calls, call->node, 0) = (void *)call;
    for (size_t i = 0; i < call->callee_count; i++) {
        CallList **callers = (CallList **)slot_for(&walk->callers, call->callees[i], 0);
        if (!*callers) *callers = NEW(walk->arena, CallList);
        VEC_PUSH(walk->arena, *callers, call);
    }
}

static void survey(Walk *walk, const LoadPlan *plan, const Graph *graph)
{
    FOR_EACH_NODE(node, graph) {
        Call call;
        if (call_resolve(node, walk->arena, &call)) {
            note_call(walk, arena_copy(walk->arena, &call, 1, sizeof call));
        } else if (!passes_handles_on(node) && !only_reads(node) && !freeze_absorbs(plan, node)) {
            FOR_EACH_DATA_INPUT(edge, node)
                if (takes_handle(edge)) follow(walk, edge_source(edge), node);
        }
    }
}

static void follow_results(Walk *walk, const Call *call, int32_t index, Node *writer)
{
    for (size_t i = 0; i < call->callee_count; i++)
        if (callee_gives_outputs(call, i))
            follow(walk, node_input(call->callees[i]->results.items[index], 0), writer);
}

static void follow_argument(Walk *walk, const Call *call, int32_t index, Node *writer)
{
    follow(walk, call_argument(call, index), writer);
    if (call->kind == CALL_WHILE) follow_results(walk, call, index, writer);
}

static void step_back(Walk *walk, Lead lead)
{
    Node *node = lead.handle.node;
    const Call *call = *slot_for(&walk->calls, node, 0);
    if (call) {
        (call->kind == CALL_WHILE ? follow_argument : follow_results)(walk, call, lead.handle.index,
                                                                      lead.writer);
    } else if (node_is(node, OP__Arg) && node->graph->function) {
        const CallList *callers = *slot_for(&walk->callers, node->graph->function, 0);
        for (size_t i = 0; callers && i < callers->count; i++)
            follow_argument(walk, callers->items[i], parameter_index(node), lead.writer);
    } else if (node_is_merge(node)) {
        FOR_EACH_DATA_INPUT(edge, node) follow(walk, edge_source(edge), lead.writer);
    } else if (passes_handles_on(node)) {
        int32_t input = node_is(node, OP_IdentityN) ? lead.handle.index : 0;
        if (input < node->data_count) follow(walk, node_input(node, input), lead.writer);
    } else {
        *map_slot(&walk->writers, resource_identity(walk->arena, node)) = lead.writer;
    }
}

Map find_writers(Model *model, const LoadPlan *plan, Arena *arena)
{
    Walk walk = {arena, {.arena = arena}, {.arena = arena}, {.arena = arena}, .writers.arena = arena};
    GraphList graphs = graphs_of(model, arena);
    for (size_t i = 0; i < graphs.count; i++) survey(&walk, plan, graphs.items[i]);
    while (walk.pending.count) step_back(&walk, VEC_POP(&walk.pending));
    return walk.writers;
}
