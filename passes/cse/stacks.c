/* A loop's gradient keeps one stack for each value that it needs, and other rewrites make many of those
 * values equal. Two stacks give the same elements if they are given the same tensor, and if their pushes,
 * like their pops, run in the same iterations between the same nodes. A stack of one constant can give
 * nothing else. */
#include "passes/cse/stacks.h"

#include "passes/match.h"

enum { MAX_COPIED_ELEMENTS = 128 };

typedef VEC(uintptr_t) Key;

typedef struct SimpleStack {
    Node *stack, *push, *pop;
} SimpleStack;

static bool claim(Node **slot, Node *node)
{
    bool is_first = *slot == NULL;
    *slot = node;
    return is_first && !node_is_named(node) && node_is_well_typed(node) && !node->frame->is_faulty;
}

/* False unless the handle goes, through constant Enters and Switches alone, to one push and one pop. */
static bool find_accesses(Arena *arena, SimpleStack *found)
{
    NodeList pending = {0};
    VEC_PUSH(arena, &pending, found->stack);
    while (pending.count) {
        const Node *carrier = VEC_POP(&pending);
        if (node_is_named(carrier)) return false;
        FOR_EACH_USE(use, carrier) {
            Node *user = use->user;
            bool is_push = node_is(user, OP_StackPush) || node_is(user, OP_StackPushV2);
            bool is_pop = node_is(user, OP_StackPop) || node_is(user, OP_StackPopV2);
            if (edge_is_control(use) || edge_index(use) != 0) return false;
            if (node_is_constant_enter(user) || node_is_switch(user))
                VEC_PUSH(arena, &pending, user);
            else if (!(is_push || is_pop) || !claim(is_push ? &found->push : &found->pop, user))
                return false;
        }
    }
    return found->push && found->pop && port_is_used(port_of(found->pop, 0)) &&
           output_type(found->pop) == port_type(node_input(found->push, 1));
}

static void spell_inputs(Arena *arena, Key *key, const Node *node, int32_t first)
{
    VEC_PUSH(arena, key, (uintptr_t)node->input_count);
    VEC_PUSH(arena, key, (uintptr_t)node->frame);
    VEC_PUSH(arena, key, (uintptr_t)node->scope);
    FOR_EDGES(edge, node, first, node->input_count)
    {
        VEC_PUSH(arena, key, edge->source->id);
        VEC_PUSH(arena, key, (uintptr_t)edge->port);
    }
}

/* An access, the nodes that bring it the handle, and the stack: all that decides when it runs. */
static void spell_path(Arena *arena, Key *key, const Node *access, const Node *stack)
{
    for (const Node *node = access; node != stack; node = node->inputs[0].source) {
        spell_inputs(arena, key, node, 1);
        VEC_PUSH(arena, key, (uintptr_t)node->inputs[0].port);
    }
    spell_inputs(arena, key, stack, 0);
}

/* The one node that waits for an access. It is what orders the accesses of successive iterations. */
static const Node *sole_waiter(const Node *access)
{
    const Node *waiter = NULL;
    FOR_EACH_USE(use, access) {
        if (!edge_is_control(use)) continue;
        if (waiter) return NULL;
        waiter = use->user;
    }
    return waiter;
}

/* The pop of an earlier stack that behaves like this one. If there is none, this one is entered. */
static Node *find_equal_pop(Map *pops, const SimpleStack *found)
{
    const Node *after_push = found->push->use_count == 1 ? sole_waiter(found->push) : NULL;
    const Node *after_pop = sole_waiter(found->pop);
    if (!after_push || !after_pop || (found->push->inputs[1].source->flags & NODE_MUTABLE)) return NULL;
    Key key = {0};
    VEC_PUSH(pops->arena, &key, after_push->id);
    VEC_PUSH(pops->arena, &key, after_pop->id);
    spell_path(pops->arena, &key, found->push, found->stack);
    spell_path(pops->arena, &key, found->pop, found->stack);
    void **slot = map_slot(pops, (Str){(const char *)key.items, key.count * sizeof(uintptr_t)});
    if (*slot) return *slot;
    *slot = found->pop;
    return NULL;
}

static Node *copy_pushed_constant(PassCtx *ctx, const SimpleStack *found)
{
    Port pushed = port_origin(node_input(found->push, 1));
    const Tensor *value = computed_by(pushed) ? node_const_value(pushed.node) : NULL;
    if (!value || value->dtype == DT_STRING || value->stored > MAX_COPIED_ELEMENTS) return NULL;
    NodeSpec spec = {OP_Const, PORTS(control_of(found->pop)),
                     ATTRS(attr_of_tensor(ctx->arena, "value", value))};
    return build_node(ctx->rw, found->pop, "value", spec);
}

void merge_stacks(PassCtx *ctx)
{
    if (!graph_has_op(ctx->graph, node_is_stack)) return;
    Map pops = {.arena = ctx->scratch};
    FOR_EACH_NODE(node, ctx->graph) {
        SimpleStack found = {.stack = node};
        if (!node_is_stack(node)) continue;
        if (!rewrite_allowed(ctx->rw) || !find_accesses(ctx->scratch, &found)) continue;
        Node *constant = copy_pushed_constant(ctx, &found);
        Node *equal = constant ? constant : find_equal_pop(&pops, &found);
        if (!equal) continue;
        rewrite_redirect(ctx->rw, port_of(found.pop, 0), port_of(equal, 0));
        rewrite_commit(ctx->rw, constant ? "stack-of-constant" : "duplicate-stack", node);
    }
}
