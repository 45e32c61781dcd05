/* Writes the shapes that graphopt has inferred where other readers look for them: into the element shapes of
 * lists, and the declarations of loops and functions. Sound because each states what holds in every run
 * anyway. */
#include "eval/infer.h"
#include "graph/calls/library.h"
#include "passes/match.h"
#include "passes/outputs.h"
#include "passes/pass.h"

/* A list is followed through at most so many edges. */
enum { MAX_LIST_USES = 1 << 14, MAX_SHARERS = 64 };

/* What both say, if that is more than `declared` does. */
static bool narrows(Arena *arena, Shape declared, Shape inferred, Shape *narrower)
{
    return shape_unify(arena, declared, shape_without_symbols(arena, inferred), narrower) &&
           !shape_identical(declared, *narrower);
}

/* Lists. */

static int32_t element_shape_input(const Node *node)
{
    switch (node->op->code) {
    case OP_TensorListReserve:
    case OP_EmptyTensorList: return 0;
    case OP_TensorListFromTensor:
    case OP_TensorListStack:
    case OP_TensorListPopBack: return 1;
    case OP_TensorListGetItem:
    case OP_TensorListGather: return 2;
    default: return -1;
    }
}

/* Unknown if the input is no constant. */
static Shape declared_items(const Node *node, Arena *arena)
{
    const Fact *fact = input_fact(node, element_shape_input(node));
    return fact->shape.rank == 1 ? fact_as_shape(arena, fact) : SHAPE_UNKNOWN;
}

static Shape rows_of(Shape whole)
{
    return whole.rank < 1 ? SHAPE_UNKNOWN : (Shape){whole.rank - 1, whole.dims + 1};
}

typedef struct ListWalk {
    Arena *arena;
    Map seen, callers;
    PortList pending;
    NodeList readers;
    bool has_items;
    Shape items;
} ListWalk;

static void reach(ListWalk *walk, Node *node, int32_t index)
{
    const intptr_t key[] = {(intptr_t)node, index};
    void **slot = map_slot_copying(&walk->seen, (Str){(const char *)key, sizeof key});
    if (!*slot) VEC_PUSH(walk->arena, &walk->pending, port_of(node, index));
    *slot = node;
}

static bool enter_call(ListWalk *walk, const Call *call, int32_t argument)
{
    for (size_t k = 0; k < call->callee_count; k++) {
        Function *callee = call->callees[k];
        void **caller = map_slot(&walk->callers, callee->name);
        if (*caller && *caller != call->node) return false;
        *caller = call->node;
        infer_facts(callee->body);
        reach(walk, callee->args.items[argument], 0);
    }
    if (call->kind == CALL_WHILE) reach(walk, call->node, argument);
    return true;
}

static bool leave_call(ListWalk *walk, const Node *result)
{
    Node *caller = map_get(&walk->callers, result->graph->function->name);
    Call call;
    if (!caller || !call_resolve(caller, walk->arena, &call)) return false;
    if (call.kind == CALL_WHILE) return enter_call(walk, &call, parameter_index(result));
    reach(walk, caller, parameter_index(result));
    return true;
}

/* False if the list gets out of sight. */
static bool follow_use(ListWalk *walk, const Edge *use)
{
    Node *user = use->user;
    Call call;
    if (node_is_fed(user) || !node_is_well_typed(user)) return false;
    if (call_resolve(user, walk->arena, &call))
        return edge_index(use) >= call.first_argument &&
               enter_call(walk, &call, edge_index(use) - call.first_argument);
    if (node_is(user, OP__Retval)) return leave_call(walk, user);
    if (node_is(user, OP_TensorListSetItem) || node_is(user, OP_TensorListPushBack)) {
        Shape item = shape_without_symbols(walk->arena, input_shape(user, user->data_count - 1));
        walk->items = walk->has_items ? shape_join(walk->arena, walk->items, item) : item;
        walk->has_items = true;
    } else if (element_shape_input(user) > 0) {
        VEC_PUSH(walk->arena, &walk->readers, user);
    } else if (!node_is(user, OP_Identity) && !node_is_control_flow(user)) {
        return node_is(user, OP_TensorListLength);
    }
    for (int32_t i = 0; i < user->output_count; i++)
        if (node_output_type(user, i) == DT_VARIANT) reach(walk, user, i);
    return edge_index(use) == 0 || node_is_merge(user);
}

/* What holds of all that is ever put into a new list, by one of its uses or by all. A reader that expects
 * another shape of an unset item objects. */
static Shape future_items(Node *list, const Edge *only_use, Arena *arena)
{
    ListWalk walk = {arena, .seen.arena = arena, .callers.arena = arena, .items = SHAPE_UNKNOWN};
    if ((walk.has_items = node_is(list, OP_TensorListFromTensor)))
        walk.items = shape_without_symbols(arena, rows_of(input_shape(list, 0)));
    if (!only_use)
        reach(&walk, list, 0);
    else if (!follow_use(&walk, only_use))
        return SHAPE_UNKNOWN;
    for (int uses = 0; walk.pending.count;) {
        Port port = VEC_POP(&walk.pending);
        if (port_is_named(port) && !port.node->graph->function) return SHAPE_UNKNOWN;
        FOR_EACH_USE(use, port.node)
            if (++uses > MAX_LIST_USES || (use->port == port.index && !follow_use(&walk, use)))
                return SHAPE_UNKNOWN;
    }
    for (size_t i = 0; i < walk.readers.count; i++) {
        const Node *reader = walk.readers.items[i];
        Shape both;
        if (!port_value(node_input(reader, element_shape_input(reader))) ||
            !shape_unify(arena, declared_items(reader, arena), walk.items, &both))
            return SHAPE_UNKNOWN;
    }
    return walk.items;
}

static Shape inferred_items(Node *node, Arena *arena)
{
    switch (node->op->code) {
    case OP_TensorListGetItem: return output_shape(node);
    case OP_TensorListPopBack: return port_fact(port_of(node, 1))->shape;
    case OP_TensorListStack:
    case OP_TensorListGather: return rows_of(output_shape(node));
    default: return future_items(node, NULL, arena);
    }
}

/* No node if `inferred` says nothing new. */
static Port narrower_element_shape(PassCtx *ctx, Node *node, Shape inferred)
{
    Shape narrower;
    if (!narrows(ctx->scratch, declared_items(node, ctx->scratch), inferred, &narrower)) return (Port){0};
    for (int i = 0; i < narrower.rank; i++)
        if (narrower.dims[i] > INT32_MAX) return (Port){0};
    DType type = node_input_type(node, element_shape_input(node));
    return build_int_vector(ctx->rw, node, "element_shape", type, narrower.dims, narrower.rank);
}

/* Loops that start with equal empty lists share one, although they may fill it with other shapes. */
static bool part_empty_list(PassCtx *ctx, Node *list)
{
    if (list->use_count < 2 || list->use_count > MAX_SHARERS) return false;
    FOR_EACH_USE(use, list) {
        Port shape = edge_is_control(use)
                         ? (Port){0}
                         : narrower_element_shape(ctx, list, future_items(list, use, ctx->scratch));
        if (!shape.node) continue;
        Port *inputs = NEW_ARRAY(ctx->scratch, Port, list->input_count);
        for (int32_t i = 0; i < list->input_count; i++) inputs[i] = node_input(list, i);
        Node *own = build_copy(ctx->rw, list, list->name, (Ports){inputs, (size_t)list->input_count});
        rewrite_set_input(ctx->rw, own, 0, shape);
        rewrite_move_use(ctx->rw, use, port_of(own, 0));
        return true;
    }
    return false;
}

static bool state_element_shape(PassCtx *ctx, Node *node)
{
    int32_t input = element_shape_input(node);
    if (input < 0 || node_attr_type(node, "element_dtype") == DT_VARIANT) return false;
    if (shape_is_known(declared_items(node, ctx->scratch)) || !port_value(node_input(node, input)))
        return false;
    Port shape = narrower_element_shape(ctx, node, inferred_items(node, ctx->scratch));
    if (shape.node) rewrite_set_input(ctx->rw, node, input, shape);
    return shape.node || (input == 0 && part_empty_list(ctx, node));
}

/* Declarations. */

static bool state_argument(PassCtx *ctx, Node *node)
{
    Function *function = ctx->graph->function;
    if (!function || function->is_exposed || !node_is(node, OP__Arg)) return false;
    size_t index = (size_t)parameter_index(node);
    const Attr *old = attrs_find(function->inputs.items[index].attrs, STR("_output_shapes"));
    Shape narrower;
    if (!old || old->kind != ATTR_SHAPE || old->count != 1 ||
        !narrows(ctx->arena, old->shapes[0], output_shape(node), &narrower))
        return false;
    function_narrow_argument(function, index, narrower);
    return true;
}

static bool state_declarations(PassCtx *ctx, Node *node)
{
    if (node->flags & NODE_DEAD) return false;
    bool changed = state_argument(ctx, node) || declare_output_shapes(ctx, node, "_output_shapes", narrows);
    return (node_call_kind(node) >= CALL_IF && declare_output_shapes(ctx, node, "output_shapes", narrows)) ||
           changed;
}

static Status run(PassCtx *ctx)
{
    static const Rule rules[] = {{OP_UNKNOWN, "element-shape", state_element_shape},
                                 {OP_UNKNOWN, "declared-shape", state_declarations}};
    int64_t rewrites = ctx->journal->rewrites;
    TRY(apply_rules(ctx, rules, COUNT(rules)));
    if (ctx->graph->function && ctx->journal->rewrites != rewrites)
        function_update_signature(ctx->graph->function);
    return ST_OK;
}

const Pass pass_static_shapes = {
    .name = "static-shapes",
    .help = "state the inferred shapes in lists, loops and functions, where converters look for them",
    .needs_facts = true,
    .comes_last = true,
    .run = run};
