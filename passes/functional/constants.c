/* What is known on one side of a call, told to the other side. An argument whose value is known, or that
 * repeats another, is no longer read; an output that is known, or is an argument handed back, is no longer
 * used. drop_unread then takes them out. For a While, only variables that never change count. */
#include "passes/functional/sweep.h"

enum {
    MAX_COPIED_BYTES = 1024,         /* a larger constant is moved into a function, but not copied */
    MAX_COPIED_FOR_SPEED = 16 << 10, /* at -O3: a loop variable costs several nodes in each trip */
    MAX_INPUTS_SEARCHED = 16,
};

static bool is_small(const Site *site, const Tensor *value)
{
    bool is_for_speed = site->ctx->options->level >= 3 && site->call.kind == CALL_WHILE;
    int64_t limit = is_for_speed ? MAX_COPIED_FOR_SPEED : MAX_COPIED_BYTES;
    if (value->count > limit || dtype_kind(value->dtype) == KIND_HANDLE) return false;
    int64_t bytes = tensor_bytes(value);
    for (int64_t i = 0; value->dtype == DT_STRING && i < value->count; i++) {
        Str text;
        tensor_read(value, i, 1, &text);
        bytes += (int64_t)text.size;
    }
    return bytes <= limit;
}

/* Facts do not last, but a Const's own tensor does. */
static const Tensor *lasting(PassCtx *ctx, Port source, const Tensor *value)
{
    return value == node_const_value(source.node) ? value : tensor_copy(ctx->arena, value);
}

static bool can_move_constant(const Call *call, int32_t index)
{
    Node *source = call_argument(call, index).node;
    if (call->kind == CALL_WHILE &&
        (node_has_fixed_ports(call->node) || port_is_used(port_of(call->node, index))))
        return false;
    size_t readers = 0;
    for (size_t k = 0; k < call->callee_count; k++)
        readers += has_data_use(call->callees[k]->args.items[index]);
    return node_is(source, OP_Const) && node_sole_use(source) && readers == 1;
}

static const Tensor *constant_argument(const Site *site, size_t callee, int32_t index)
{
    const Call *call = &site->call;
    Port argument = call_argument(call, index);
    const Tensor *value = port_value(call->kind == CALL_WHILE ? port_of(call->node, index) : argument);
    if (value && !(argument.node->flags & NODE_MUTABLE))
        return is_small(site, value) || (site_owns_callees(site) && can_move_constant(call, index)) ? value
                                                                                                    : NULL;

    /* Within a branch, the predicate that chose it is known. */
    const Fact *fact = port_fact(argument);
    bool is_predicate = call->kind == CALL_IF && port_equal(argument, node_input(call->node, 0)) &&
                        fact->dtype == DT_BOOL && fact->shape.rank == 0 && !(call->node->flags & NODE_PINNED);
    return is_predicate ? tensor_scalar_int(site->ctx->scratch, DT_BOOL, callee == IF_THEN) : NULL;
}

/* What a loop adds to a variable in each trip: no port if it hands it back. False for any other update. */
static bool find_step(const Function *body, int32_t index, Port *step)
{
    const Node *next = result_origin(body, (size_t)index), *argument = body->args.items[index];
    /* TensorFlow wants a loop to hand each resource back in its own place. */
    if (next == argument) return node_output_type(argument, 0) != DT_RESOURCE;
    bool adds = (node_is(next, OP_Add) || node_is(next, OP_AddV2)) && next->data_count == 2;
    if (!adds || next->inputs[0].source != argument) return false;
    *step = node_input(next, 1);
    return true;
}

/* For each argument, the first that is the same tensor throughout the call. A loop often counts its trips
 * twice, once for itself and once for its limit. */
static int32_t *first_occurrences(const Site *site)
{
    const Call *call = &site->call;
    int32_t *first = NEW_ARRAY(site->ctx->scratch, int32_t, call->argument_count);
    Map seen = {.arena = site->ctx->scratch};
    for (int32_t i = 0; i < call->argument_count; i++) {
        first[i] = i;
        Port start = call_argument(call, i), step = {0};
        if (call->kind == CALL_WHILE && !find_step(call->callees[WHILE_BODY], i, &step)) continue;
        if (start.node->flags & NODE_MUTABLE) continue;
        int64_t key[] = {start.node->id, start.index, step.node ? (int64_t)step.node->id : -1, step.index};
        void **slot = map_slot_copying(&seen, (Str){(const char *)key, sizeof key});
        if (!*slot) *slot = &first[i];
        first[i] = *(const int32_t *)*slot;
    }
    return first;
}

/* Whether a constant there would fold a node or decide a branch, which is worth a copy of the function. */
static bool enables_folding(const Node *argument)
{
    FOR_EACH_USE(use, argument) {
        const Node *user = use->user;
        if (edge_is_control(use)) continue;
        CallKind kind = node_call_kind(user);
        if ((kind == CALL_IF || kind == CALL_CASE) && edge_index(use) == 0) return true;
        bool folds =
            user->op->def->eval && !node_is(user, OP_Identity) && user->data_count <= MAX_INPUTS_SEARCHED;
        for (int32_t i = 0; i < user->data_count && folds; i++)
            folds = user->inputs[i].source == argument || node_is(user->inputs[i].source, OP_Const);
        if (folds) return true;
    }
    return false;
}

/* In a loop's body, an argument that is only handed back gains nothing from being replaced. */
static bool is_worth_binding(const Call *call, size_t callee, int32_t index)
{
    const Function *function = call->callees[callee];
    const Edge *use = function->args.items[index]->uses;
    bool only_handed_back = call->kind == CALL_WHILE && callee == WHILE_BODY && use && !use->next_use &&
                            use->user == function->results.items[index];
    return has_data_use(function->args.items[index]) && !only_handed_back;
}

static bool has_binding(const Site *site, const int32_t *first)
{
    const Call *call = &site->call;
    bool is_free = site_owns_callees(site);
    for (size_t k = 0; k < call->callee_count; k++) {
        for (int32_t i = 0; i < call->argument_count; i++) {
            if (!is_worth_binding(call, k, i)) continue;
            if (is_free && first[i] != i) return true;
            if (constant_argument(site, k, i) &&
                (is_free || enables_folding(call->callees[k]->args.items[i])))
                return true;
        }
    }
    return false;
}

static void bind_callee(const Site *site, size_t callee, const int32_t *first)
{
    const Call *call = &site->call;
    Function *function = call->callees[callee];
    PassCtx inside = pass_ctx_for(site->ctx, function->body);
    for (int32_t i = 0; i < call->argument_count; i++) {
        if (!is_worth_binding(call, callee, i)) continue;
        Node *argument = function->args.items[i];
        const Tensor *value = constant_argument(site, callee, i);
        Port replacement = port_of(function->args.items[first[i]], 0);
        if (value)
            replacement =
                build_const(inside.rw, argument, "value", lasting(&inside, call_argument(call, i), value));
        rewrite_redirect(inside.rw, port_of(argument, 0), replacement);
        /* The variable stays one that is handed back, so that nothing is kept for its sake. */
        if (call->kind == CALL_WHILE && callee == WHILE_BODY) {
            Edge *result = &function->results.items[i]->inputs[0];
            if (port_equal(edge_source(result), replacement))
                rewrite_move_use(inside.rw, result, port_of(argument, 0));
        }
    }
    site_finish_callee(site, &inside);
}

bool bind_arguments(Site *site)
{
    const int32_t *first = first_occurrences(site);
    if (!has_binding(site, first) || !site_can_specialize(site)) return false;
    site_specialize(site);
    for (size_t k = 0; k < site->call.callee_count; k++) bind_callee(site, k, first);
    rewrite_commit(site->ctx->rw, "bind-arguments", site->call.node);
    return true;
}

/* The argument that every callee hands back as that output, or -1. */
static int32_t handed_back(const Call *call, int32_t output)
{
    if (call->kind == CALL_WHILE)
        return returned_argument(call->callees[WHILE_BODY], (size_t)output) == output ? output : -1;
    int32_t argument = returned_argument(call->callees[0], (size_t)output);
    for (size_t k = 1; k < call->callee_count; k++)
        if (returned_argument(call->callees[k], (size_t)output) != argument) return -1;
    return argument;
}

static Node *build_known_output(const Site *site, const Fact *outputs, int32_t output)
{
    PassCtx *ctx = site->ctx;
    Node *node = site->call.node;
    int32_t argument = handed_back(&site->call, output);
    if (argument >= 0)
        return build_identity(ctx, node, "result", call_argument(&site->call, argument),
                              node_output_type(node, output));
    const Tensor *value = outputs && !outputs[output].approximate ? outputs[output].value : NULL;
    if (!value || !is_small(site, value)) return NULL;
    return build_const(ctx->rw, node, "result", tensor_copy(ctx->arena, value)).node;
}

bool forward_outputs(Site *site, const Fact *outputs)
{
    PassCtx *ctx = site->ctx;
    Node *node = site->call.node;
    /* Its users would trade an output for a control edge, which for a lowered call runs other effects. */
    if ((node->flags & NODE_PINNED) || (call_is_lowered(node) && (node->flags & NODE_AFTER_EFFECT)))
        return false;
    if (!rewrite_allowed(ctx->rw)) return false;
    bool *has_edge = NEW_ARRAY(ctx->scratch, bool, node->output_count);
    FOR_EACH_USE(use, node)
        if (!edge_is_control(use)) has_edge[use->port] = true;
    Node **replacements = NEW_ARRAY(ctx->scratch, Node *, node->output_count);
    bool found = false;
    for (int32_t i = 0; i < node->output_count; i++) {
        replacements[i] = has_edge[i] ? build_known_output(site, outputs, i) : NULL;
        if (replacements[i]) rewrite_depend(ctx->rw, replacements[i], control_of(node));
        found |= replacements[i] != NULL;
    }
    if (!found) return false;
    move_output_uses(ctx, node, replacements);
    rewrite_commit(ctx->rw, "known-output", node);
    return true;
}
