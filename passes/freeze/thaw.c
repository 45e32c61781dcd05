/* A constant gives the same as a read of a variable that holds its value and is never written. Only the
 * top-level graph can have variables, so constants first move out of the functions, and become arguments. */
#include "graph/calls/library.h"
#include "graph/edit/call_edit.h"
#include "passes/freeze.h"

/* TensorFlow folds and fuses around small constants, and each read is a node to run. */
enum { LARGEST_KEPT_BYTES = 4096 };

static const Tensor *large_value(const Node *node)
{
    const Tensor *value = node_is_named(node) ? NULL : node_const_value(node);
    if (!value || value->dtype == DT_STRING || tensor_bytes(value) <= LARGEST_KEPT_BYTES) return NULL;
    bool is_spelt_out = value->rescaling || value->stored > value->count / 2;
    return is_spelt_out && !tensor_is_uniform(value) && !node->frame->parent ? value : NULL;
}

static NodeList large_constants_of(const Call *call, Arena *arena)
{
    NodeList constants = {0};
    for (size_t i = 0; i < call->callee_count; i++) {
        const Function *callee = call->callees[i];
        if (!function_is_private(callee) && callee->keeps_state) return (NodeList){0};
        if (!function_is_private(callee)) continue;
        flow_update(callee->body);
        FOR_EACH_NODE(node, callee->body)
            if (large_value(node)) VEC_PUSH(arena, &constants, node);
    }
    return constants;
}

static void lift_out_of_callees(Rewriter *rw, Call *call)
{
    NodeList constants = large_constants_of(call, rw->scratch);
    if (!constants.count) return;
    call_own_callees(rw, call);
    Port *arguments = NEW_ARRAY(rw->scratch, Port, constants.count);
    for (size_t i = 0; i < constants.count; i++)
        arguments[i] = build_const(rw, call->node, "weights", node_const_value(constants.items[i]));
    for (size_t k = 0; k < call->callee_count; k++) {
        Function *callee = call->callees[k];
        Rewriter inner = {
            .graph = callee->body, .journal = rw->journal, .scratch = rw->scratch, .err = rw->err};
        flow_update(callee->body);
        for (size_t i = 0; i < constants.count; i++) {
            Port argument =
                port_of(function_add_argument(callee, STR("weights"), port_type(arguments[i])), 0);
            rewrite_refresh(argument.node);
            if (call->kind == CALL_WHILE && k == WHILE_BODY)
                function_add_result(callee, STR("weights"), argument);
            if (constants.items[i]->graph == callee->body)
                rewrite_forward(&inner, constants.items[i], argument);
        }
        rewrite_discard(&inner);
        function_update_signature(callee);
        rewrite_finish(callee->body);
    }
    call_append(rw, call, (Ports){arguments, constants.count});
    rewrite_commit(rw, "lift", call->node);
}

static void lift_into(Rewriter rw, Graph *graph)
{
    rw.graph = graph;
    flow_update(graph);
    FOR_EACH_NODE(node, graph) {
        Call call;
        if (call_resolve(node, rw.scratch, &call) && !node->frame->parent) lift_out_of_callees(&rw, &call);
    }
    rewrite_finish(graph);
}

/* No other variable may have the same shared name. */
static Node *add_variable(Rewriter *rw, const Node *constant, const Tensor *value, const Map *shared_names)
{
    Arena *arena = rw->graph->arena;
    Str name = str_format(arena, "%.*s/variable", (int)constant->name.size, constant->name.data);
    while (graph_find(rw->graph, name) || map_get(shared_names, name))
        name = str_format(arena, "%s_", name.data);
    AttrList attrs =
        ATTRS(attr_of_type(arena, "dtype", value->dtype), attr_of_shape(arena, "shape", value->shape),
              attr_of_string(arena, "shared_name", name));
    return build_named_node(rw, name, constant, (NodeSpec){OP_VarHandleOp, NO_PORTS, attrs});
}

static StateList thaw_top_level(Rewriter *rw)
{
    Arena *arena = rw->graph->arena;
    StateList thawed = {0};
    Map by_value = {.arena = rw->scratch}, shared_names = {.arena = rw->scratch};
    flow_update(rw->graph);
    FOR_EACH_NODE(node, rw->graph)
        if (node_is_variable(node)) *map_slot(&shared_names, node_resource_name(node)) = node;
    FOR_EACH_NODE(node, rw->graph) {
        const Tensor *value = large_value(node);
        if (!value) continue;
        Node **variable =
            (Node **)map_slot_copying(&by_value, (Str){(const char *)&value, sizeof(const Tensor *)});
        if (!*variable) {
            *variable = add_variable(rw, node, value, &shared_names);
            VEC_PUSH(arena, &thawed, (StateVariable){*variable, .value = value});
        }
        rewrite_overwrite(rw, node,
                          (NodeSpec){OP_ReadVariableOp, PORTS(port_of(*variable, 0)),
                                     ATTRS(attr_of_type(arena, "dtype", value->dtype))});
        rewrite_commit(rw, "thaw", node);
    }
    rewrite_finish(rw->graph);
    return thawed;
}

StateList thaw_constants(Model *model, Journal *journal)
{
    Arena scratch = {0};
    Error ignored;
    Rewriter rw = {.graph = model->graph, .journal = journal, .scratch = &scratch, .err = &ignored};
    journal_begin(journal, "freeze", NULL);
    FunctionList callees_first = library_survey(model, &scratch);
    for (size_t i = 0; i < callees_first.count; i++)
        if (callees_first.items[i]->body && function_is_private(callees_first.items[i]))
            lift_into(rw, callees_first.items[i]->body);
    lift_into(rw, model->graph);
    StateList thawed = thaw_top_level(&rw);
    arena_free(&scratch);
    return thawed;
}
