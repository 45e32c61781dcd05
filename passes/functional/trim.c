/* Takes out the results that nothing uses, the arguments that nothing reads, and the loop variables that
 * feed neither, which includes the lists that a loop fills for a gradient that is not wanted. Sound because
 * a result stays if it is the only way to an effect, and the call still waits for its old inputs. */
#include "passes/functional/sweep.h"

typedef struct Needs {
    const Call *call;
    Arena *arena;
    bool *arguments, *outputs; /* one array for a While */
    Ancestry *bodies;          /* for each callee */
    size_t *examined;          /* how many nodes of each have been looked at */
    VEC(int32_t) new_outputs;
} Needs;

static void need_output(Needs *needs, int32_t index)
{
    if (!needs->outputs[index]) VEC_PUSH(needs->arena, &needs->new_outputs, index);
    needs->outputs[index] = true;
}

static void need_argument(Needs *needs, int32_t index)
{
    if (needs->call->kind == CALL_WHILE) need_output(needs, index);
    needs->arguments[index] = true;
}

static void note_arguments(Needs *needs, size_t callee)
{
    const NodeList *nodes = &needs->bodies[callee].nodes;
    for (size_t *next = &needs->examined[callee]; *next < nodes->count; ++*next)
        if (node_is(nodes->items[*next], OP__Arg)) need_argument(needs, parameter_index(nodes->items[*next]));
}

static void close_needs(Needs *needs)
{
    const Call *call = needs->call;
    for (size_t k = 0; k < call->callee_count; k++) note_arguments(needs, k);
    while (needs->new_outputs.count) {
        int32_t output = VEC_POP(&needs->new_outputs);
        for (size_t k = 0; k < call->callee_count; k++) {
            if (!callee_gives_outputs(call, k)) continue;
            ancestry_add(&needs->bodies[k], call->callees[k]->results.items[output]);
            note_arguments(needs, k);
        }
    }
}

/* A lowered call runs the source of an argument only for the outputs that read it. Were such an argument to
 * go, the call would wait for its source in every run. */
static bool is_effect_on_demand(const Call *call, const Node *node)
{
    return node_is(node, OP__Arg) && call_is_lowered(call->node) && !call->node->graph->function &&
           node->uses && (call_argument(call, parameter_index(node)).node->flags & NODE_AFTER_EFFECT);
}

/* Of the results that lead to an effect which nothing needed leads to, all are kept. */
static void need_effects(Needs *needs, size_t callee)
{
    Ancestry *needed = &needs->bodies[callee];
    bool *follows_effect = NEW_ARRAY(needs->arena, bool, needed->id_limit);
    NodeList effects = {0}, pending = {0};
    FOR_EACH_NODE(node, needs->call->callees[callee]->body) {
        if (ancestry_has(needed, node)) continue;
        if (node_effect(node) >= EFFECT_READS && !is_effect_on_demand(needs->call, node)) continue;
        VEC_PUSH(needs->arena, &effects, node);
        VEC_PUSH(needs->arena, &pending, node);
    }
    while (pending.count) {
        const Node *node = VEC_POP(&pending);
        if (node_is(node, OP__Retval)) need_output(needs, parameter_index(node));
        FOR_EACH_USE(use, node) {
            if (!follows_effect[use->user->id]) VEC_PUSH(needs->arena, &pending, use->user);
            follows_effect[use->user->id] = true;
        }
    }
    ancestry_add_all(needed, effects);
}

/* Lowering a While takes a variable that is not a resource. */
static void need_a_variable(Needs *needs)
{
    int32_t candidate = -1;
    for (int32_t i = needs->call->argument_count; i-- > 0;) {
        if (node_output_type(needs->call->node, i) == DT_RESOURCE) continue;
        if (needs->outputs[i]) return;
        candidate = i;
    }
    for (int32_t i = 0; i < needs->call->argument_count; i++)
        if (i == candidate || candidate < 0) need_output(needs, i);
}

/* Without any root, a function that is called partitioned would start to run its stray effects. */
static void need_a_root(Needs *needs)
{
    const Function *callee = needs->call->callees[0];
    size_t count = callee->results.count;
    if (callee->has_loose_effects && !callee->control_results.count && count &&
        !memchr(needs->outputs, true, count))
        need_output(needs, 0);
}

static void need_what_the_caller_does(Needs *needs, const bool *also_needed)
{
    const Call *call = needs->call;
    Node *node = call->node;
    const bool *used = used_outputs(node, needs->arena);
    bool precedes_named = false;
    for (int32_t i = node->output_count; i-- > 0;) {
        precedes_named |= port_is_named(port_of(node, i));
        if (used[i] || precedes_named || (also_needed && also_needed[i])) need_output(needs, i);
    }
}

static Needs find_needs(const Call *call, const bool *also_needed, Arena *arena)
{
    Needs needs = {call, arena, .outputs = NEW_ARRAY(arena, bool, call->node->output_count)};
    needs.arguments = call->kind == CALL_WHILE ? needs.outputs : NEW_ARRAY(arena, bool, call->argument_count);
    needs.bodies = NEW_ARRAY(arena, Ancestry, call->callee_count);
    needs.examined = NEW_ARRAY(arena, size_t, call->callee_count);
    for (size_t k = 0; k < call->callee_count; k++) {
        needs.bodies[k] = ancestry_new(call->callees[k]->body, arena);
        ancestry_add_control_results(&needs.bodies[k], call->callees[k]);
        if (!callee_gives_outputs(call, k)) ancestry_add_all(&needs.bodies[k], call->callees[k]->results);
    }
    need_what_the_caller_does(&needs, also_needed);
    close_needs(&needs);
    for (size_t k = 0; k < call->callee_count; k++) need_effects(&needs, k);
    close_needs(&needs);
    if (call->kind == CALL_WHILE) need_a_variable(&needs);
    if (call->kind == CALL_PARTITIONED) need_a_root(&needs);
    close_needs(&needs);
    return needs;
}

static const bool *negated(const bool *flags, int32_t count, Arena *arena, bool *any)
{
    bool *result = NEW_ARRAY(arena, bool, count);
    for (int32_t i = 0; i < count; i++) *any |= result[i] = !flags[i];
    return result;
}

/* Everything that is not needed goes, or it might still read an argument that does. */
static void trim_callee(const Site *site, const Needs *needs, size_t callee, const bool *arguments,
                        const bool *outputs)
{
    Function *function = site->call.callees[callee];
    PassCtx inside = pass_ctx_for(site->ctx, function->body);
    function_detach_arguments(function, arguments);
    if (callee_gives_outputs(&site->call, callee)) function_detach_results(function, outputs);
    function_update_signature(function);
    FOR_EACH_NODE(node, function->body)
        if (!node_is_named(node) && !ancestry_has(&needs->bodies[callee], node))
            rewrite_remove(inside.rw, node);
    site_finish_callee(site, &inside);
}

/* A call that only control edges use, and that has no effect, is no more than its inputs. */
static bool drop_idle_call(const Site *site)
{
    Node *node = site->call.node;
    if (node_effect(node) < EFFECT_READS || has_data_use(node) || node_has_fixed_ports(node)) return false;
    if (call_splits_effects(node) || !rewrite_allowed(site->ctx->rw)) return false;
    site_replace(site, (NodeSpec){OP_NoOp, NO_PORTS, NO_ATTRS});
    rewrite_commit(site->ctx->rw, "idle-call", node);
    return true;
}

bool drop_unread(Site *site, const bool *also_needed)
{
    if (drop_idle_call(site)) return true;
    Call *call = &site->call;
    Arena *scratch = site->ctx->scratch;
    Needs needs = find_needs(call, also_needed, scratch);
    bool any = false;
    const bool *arguments = negated(needs.arguments, call->argument_count, scratch, &any);
    const bool *outputs = negated(needs.outputs, call->node->output_count, scratch, &any);
    if (!any || !site_can_specialize(site)) return false;
    if (!site_owns_callees(site)) {
        site_specialize(site);
        needs = find_needs(call, also_needed, scratch);
    }
    for (size_t k = 0; k < call->callee_count; k++) trim_callee(site, &needs, k, arguments, outputs);
    call_drop(site->ctx->rw, call, arguments, outputs);
    rewrite_commit(site->ctx->rw, "unread", call->node);
    return true;
}
