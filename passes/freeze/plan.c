/* Finds each variable's key in the checkpoint by following the restore op, into functions too. */
#include "passes/freeze/plan.h"

#include "base/buffer.h"
#include "graph/calls/ancestry.h"
#include "graph/calls/call.h"

enum { MAX_CALL_DEPTH = 32, STEPS_PER_NODE = 64 };

struct LoadPlan {
    Arena *arena;
    Map origins; /* resource_identity to Origin */
    bool has_saver;
    int64_t steps_left; /* what is not traced within these stays without an origin */
};

/* One execution of a graph: the top level, or a function called by `call` in `caller`. */
typedef struct Activation {
    const struct Activation *caller;
    Call call;
    int depth;
} Activation;

static Str key_of(const Node *node)
{
    Str name = node_resource_name(node);
    return name.size ? name : node->name;
}

/* Nodes with the same container and shared name stand for the same resource. */
Str resource_identity(Arena *arena, const Node *node)
{
    Buffer identity = {.arena = arena};
    buffer_add(&identity, node_attr_string(node, "container"));
    buffer_add_char(&identity, '\0');
    buffer_add(&identity, key_of(node));
    return buffer_str(&identity);
}

static const Activation *enter_call(LoadPlan *plan, const Activation *caller, const Node *node)
{
    CallKind kind = node_call_kind(node);
    if ((kind != CALL_DIRECT && kind != CALL_PARTITIONED) || caller->depth == MAX_CALL_DEPTH) return NULL;
    plan->steps_left -= node->data_count;
    Activation *callee = NEW(plan->arena, Activation);
    *callee = (Activation){caller, .depth = caller->depth + 1};
    return call_resolve(node, plan->arena, &callee->call) ? callee : NULL;
}

/* Follows a tensor back to where it is made, and leaves in `*at` the activation in which that is. */
static Port trace_back(LoadPlan *plan, Port port, const Activation **at)
{
    while (plan->steps_left-- > 0 && !port_is_fed(port)) {
        const Node *node = port.node;
        const Activation *callee = NULL;
        if ((node_is(node, OP_Identity) || node_is(node, OP_IdentityN)) && port.index < node->data_count) {
            port = node_input(node, port.index);
        } else if (node_is(node, OP__Arg) && (*at)->caller) {
            int64_t index = node_attr_int(node, "index");
            if (index < 0 || index >= (*at)->call.argument_count) break;
            port = call_argument(&(*at)->call, (int32_t)index);
            *at = (*at)->caller;
        } else if ((callee = enter_call(plan, *at, node)) && port.index < node->output_count) {
            port = node_input(callee->call.callees[0]->results.items[port.index], 0);
            *at = callee;
        } else {
            break;
        }
    }
    return port;
}

static bool constant_string(LoadPlan *plan, Port port, const Activation *at, int32_t index, Str *text)
{
    const Tensor *value = node_const_value(trace_back(plan, port, &at).node);
    if (!value || value->dtype != DT_STRING || index >= value->count) return false;
    tensor_read(value, index, 1, text);
    return true;
}

static Origin restored_origin(LoadPlan *plan, Port value, const Activation *at)
{
    Origin origin = {.kind = ORIGIN_SAVED};
    value = trace_back(plan, value, &at);
    if (node_is(value.node, OP_Reshape) && value.node->data_count) {
        origin.is_reshaped = true;
        value = trace_back(plan, node_input(value.node, 0), &at);
    }
    const Node *op = value.node;
    bool has_slices = (node_is(op, OP_RestoreV2) || node_is(op, OP_RestoreSlice)) && op->data_count == 3;
    if (!has_slices && !(node_is(op, OP_Restore) && op->data_count == 2))
        return (Origin){.kind = ORIGIN_UNCLEAR};
    if (!constant_string(plan, node_input(op, 1), at, value.index, &origin.key) ||
        (has_slices && !constant_string(plan, node_input(op, 2), at, value.index, &origin.slice)))
        origin.kind = ORIGIN_UNCLEAR;
    return origin;
}

static Origin *origin_slot(LoadPlan *plan, const Node *resource)
{
    void **slot = map_slot(&plan->origins, resource_identity(plan->arena, resource));
    if (!*slot) *slot = NEW(plan->arena, Origin);
    return *slot;
}

static bool is_assignment(const Node *node)
{
    return (node_is(node, OP_Assign) || node_is(node, OP_AssignVariableOp)) && node->data_count == 2;
}

static bool is_table_import(const Node *node)
{
    return (node_is(node, OP_LookupTableImport) || node_is(node, OP_LookupTableImportV2)) &&
           node->data_count == 3;
}

static bool takes_resource_and_more(const Node *node)
{
    DType first = node->data_count < 2 ? DT_INVALID : port_type(node_input(node, 0));
    return first == DT_RESOURCE || dtype_is_ref(first);
}

/* Without a saver, only an op that takes its value straight from a checkpoint counts as restoring. */
static void trace_update(LoadPlan *plan, const Node *node, const Activation *at)
{
    Origin origin = restored_origin(plan, node_input(node, 1), at);
    if (origin.kind != ORIGIN_SAVED && !plan->has_saver) return;
    if (!is_assignment(node) && !is_table_import(node)) origin.kind = ORIGIN_UNCLEAR;
    if (is_table_import(node)) {
        Origin values = restored_origin(plan, node_input(node, 2), at);
        if (values.kind != ORIGIN_SAVED || values.slice.size || origin.slice.size)
            origin.kind = ORIGIN_UNCLEAR;
        origin.values_key = values.key;
    }
    Origin *known = origin_slot(plan, trace_back(plan, node_input(node, 0), &at).node);
    bool agrees = known->kind == origin.kind && str_equal(known->key, origin.key) &&
                  str_equal(known->slice, origin.slice);
    *known = known->kind == ORIGIN_NONE || agrees ? origin : (Origin){.kind = ORIGIN_UNCLEAR};
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_CALL_DEPTH
static void trace_node(LoadPlan *plan, const Node *node, const Activation *at)
{
    if (plan->steps_left-- <= 0) return;
    const Activation *callee = enter_call(plan, at, node);
    if (callee) {
        FOR_EACH_NODE(inner, callee->call.callees[0]->body) {
            if (plan->steps_left <= 0) break;
            trace_node(plan, inner, callee);
        }
    } else if (takes_resource_and_more(node) && node_effect(node) == EFFECT_OBSERVABLE) {
        trace_update(plan, node, at);
    }
}

static void trace_restore_op(LoadPlan *plan, Node *restore_op, const Activation *top)
{
    Ancestry run = ancestry_new(restore_op->graph, plan->arena);
    ancestry_add(&run, restore_op);
    for (size_t i = 0; i < run.nodes.count; i++) trace_node(plan, run.nodes.items[i], top);
}

static void trace_initializer(LoadPlan *plan, const Node *node, const Activation *top)
{
    if (!is_assignment(node) || !node_is_variable(node->inputs[0].source)) return;
    Origin *origin = origin_slot(plan, node->inputs[0].source);
    if (origin->initializer) return; /* the second one stays a write, which is refused */
    const Activation *at = top;
    Port source = trace_back(plan, node_input(node, 1), &at);
    if (at != top || source.node->input_count) return;
    if (port_is_fed(source) || node_is(source.node, OP_Placeholder))
        *origin = (Origin){ORIGIN_FED, .source = source, .initializer = node};
    else if (node_const_value(source.node))
        *origin = (Origin){ORIGIN_CONSTANT, .value = node_const_value(source.node), .initializer = node};
}

LoadPlan *freeze_plan(Model *model, Node *restore_op, NodeList initializers)
{
    LoadPlan *plan = NEW(&model->arena, LoadPlan);
    *plan = (LoadPlan){&model->arena, {.arena = &model->arena}, .has_saver = restore_op != NULL};
    for (size_t i = 0; i < model->graphs.count; i++)
        plan->steps_left += STEPS_PER_NODE * (int64_t)model->graphs.items[i]->node_count;

    const Activation top = {0};
    for (size_t i = 0; !restore_op && i < model->graph->nodes.count; i++)
        if (!node_is_removed(model->graph->nodes.items[i]))
            trace_node(plan, model->graph->nodes.items[i], &top);
    if (restore_op) trace_restore_op(plan, restore_op, &top);
    /* An assignment that only precedes an initializer counts too, unless it may wait for a branch. */
    Ancestry run = ancestry_new(model->graph, plan->arena);
    ancestry_add_all(&run, initializers);
    for (size_t i = 0; i < initializers.count; i++) trace_initializer(plan, initializers.items[i], &top);
    for (size_t i = 0; i < run.nodes.count; i++)
        if (!node_has_controls(run.nodes.items[i])) trace_initializer(plan, run.nodes.items[i], &top);
    if (plan->steps_left <= 0) { /* half a trace may have missed a second assignment */
        plan->origins = (Map){.arena = plan->arena};
        plan->has_saver = true;
    }
    return plan;
}

void freeze_plan_restore(LoadPlan *plan, const Node *variable, Str key)
{
    Origin *origin = origin_slot(plan, variable);
    if (origin->kind == ORIGIN_NONE) *origin = (Origin){ORIGIN_SAVED, .key = key};
}

Origin plan_origin(const LoadPlan *plan, const Node *resource)
{
    const Origin *origin = map_get(&plan->origins, resource_identity(plan->arena, resource));
    bool is_open = !origin || origin->kind == ORIGIN_NONE || origin->kind == ORIGIN_UNCLEAR;
    if (is_open && !plan->has_saver && node_is_variable(resource))
        return (Origin){ORIGIN_SAVED, .key = key_of(resource), .stays = origin && origin->stays};
    return origin ? *origin : (Origin){.kind = ORIGIN_NONE};
}

void plan_let_stay(LoadPlan *plan, const Node *resource)
{
    origin_slot(plan, resource)->stays = true;
}

bool freeze_absorbs(const LoadPlan *plan, const Node *initializer)
{
    return is_assignment(initializer) &&
           plan_origin(plan, initializer->inputs[0].source).initializer == initializer;
}
