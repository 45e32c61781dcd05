/* Removes a stack from which no popped value is read. Sound because a stack lasts for one run and can be
 * observed only through its handle, and every use of the handle is rewritten together. Pushes and pops stay
 * as plain nodes, so that the control edges through them keep their meaning. */
#include "passes/pass.h"

static bool is_push(const Node *node)
{
    return node_is(node, OP_StackPush) || node_is(node, OP_StackPushV2);
}

static bool is_pop_or_close(const Node *node)
{
    return node_is(node, OP_StackPop) || node_is(node, OP_StackPopV2) || node_is(node, OP_StackClose) ||
           node_is(node, OP_StackCloseV2);
}

/* The op that passes on a plain tensor as this one passes on a handle; OP_UNKNOWN if it does not. */
static OpCode carrier_op(const Node *node)
{
    if (node_is(node, OP_Identity) || node_is(node, OP_RefIdentity)) return OP_Identity;
    if (node_is_enter(node)) return OP_Enter;
    if (node_is(node, OP__SwitchN)) return OP__SwitchN;
    return node_is_switch(node) ? OP_Switch : OP_UNKNOWN;
}

static bool is_visible(const Node *node)
{
    return node->role && (node->role->fetched || node->role->fed);
}

typedef struct StackUses {
    NodeList carriers; /* the stack first, and each after its input */
    NodeList accesses;
} StackUses;

/* NULL, or the node that keeps the stack alive. */
static const Node *find_uses(PassCtx *ctx, Node *stack, StackUses *uses)
{
    VEC_PUSH(ctx->scratch, &uses->carriers, stack);
    for (size_t i = 0; i < uses->carriers.count; i++) {
        const Node *carrier = uses->carriers.items[i];
        if (is_visible(carrier)) return carrier;
        FOR_EACH_USE(use, carrier) {
            Node *user = use->user;
            if (edge_is_control(use)) continue;
            if (edge_index(use) != 0 || !node_is_well_typed(user) || node_is_fed(user)) return user;
            if (carrier_op(user) != OP_UNKNOWN)
                VEC_PUSH(ctx->scratch, &uses->carriers, user);
            else if (is_push(user) || (is_pop_or_close(user) && !port_is_used(port_of(user, 0))))
                VEC_PUSH(ctx->scratch, &uses->accesses, user);
            else
                return user;
        }
    }
    return NULL;
}

static void retype(PassCtx *ctx, Node *carrier)
{
    Port inputs[] = {node_input(carrier, 0), node_input(carrier, carrier->data_count - 1)};
    AttrList attrs = attrs_without(ctx->scratch, carrier->attrs, STR("T"));
    attrs = attrs_without(ctx->scratch, attrs, STR("_output_shapes"));
    rewrite_overwrite(ctx->rw, carrier,
                      (NodeSpec){carrier_op(carrier), {inputs, (size_t)carrier->data_count}, attrs});
}

static bool remove_unread_stack(PassCtx *ctx, Node *stack)
{
    StackUses uses = {0};
    const Node *reader = find_uses(ctx, stack, &uses);
    if (reader) {
        pass_remark(ctx, stack, "'%.*s' reads the stack or lets its handle out", STR_ARG(reader->name));
        return false;
    }
    rewrite_to_const(ctx->rw, stack, tensor_scalar_int(ctx->arena, DT_I32, 0));
    for (size_t i = 1; i < uses.carriers.count; i++) retype(ctx, uses.carriers.items[i]);
    for (size_t i = 0; i < uses.accesses.count; i++) {
        Node *access = uses.accesses.items[i];
        if (is_push(access))
            rewrite_replace(ctx->rw, access,
                            (NodeSpec){OP_Identity, PORTS(node_input(access, 1)),
                                       ATTRS(node_attr(access, "T", ATTR_TYPE))});
        else
            rewrite_replace(ctx->rw, access, (NodeSpec){OP_NoOp, NO_PORTS, NO_ATTRS});
    }
    return true;
}

static const Rule rules[] = {
    {OP_Stack, "unread-stack", remove_unread_stack},
    {OP_StackV2, "unread-stack", remove_unread_stack},
};

static Status run(PassCtx *ctx)
{
    return apply_rules(ctx, rules, COUNT(rules));
}

const Pass pass_stack_push = {.name = "stack-push",
                              .help = "remove stacks that nothing reads",
                              .level = 1,
                              .needs_op = node_is_stack,
                              .run = run};
