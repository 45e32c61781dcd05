/* Takes out nodes that only pass a tensor on. Sound because the rewriter moves a user only with the control
 * inputs that it needs, and leaves reads of refs, pivots and fed nodes alone. */
#include "passes/pass.h"

static bool bypass(PassCtx *ctx, Node *node)
{
    return rewrite_bypass(ctx->rw, node);
}

/* Rules are not tried on what the caller may feed. */
static bool take_default(PassCtx *ctx, Node *node)
{
    if (!node_has_plain_op(node)) return false;
    rewrite_forward(ctx->rw, node, node_input(node, 0));
    return true;
}

/* `out = Identity(y)`, where nothing else uses y: y's op can run under the name that the caller wants. */
static bool absorb_source(PassCtx *ctx, Node *node)
{
    Node *source = node->inputs[0].source;
    if (!node_is_named(node) || !node_sole_use(source) || source->output_count != 1) return false;
    if (!node_is_computation(source) || !node_is_well_typed(source) || source->op->code == OP_UNKNOWN)
        return false;
    /* A control input would come to precede the computation, and a placement would be lost. */
    if (node_has_controls(node) || !str_equal(node->extra->device, source->extra->device)) return false;

    Port *inputs = NEW_ARRAY(ctx->scratch, Port, source->input_count);
    for (int32_t i = 0; i < source->input_count; i++) inputs[i] = node_input(source, i);
    rewrite_overwrite(ctx->rw, node,
                      (NodeSpec){source->op->code, {inputs, (size_t)source->input_count}, source->attrs});
    return true;
}

static const Rule rules[] = {
    {OP_Identity, "bypass", bypass},
    {OP_Identity, "absorb-source", absorb_source},
    {OP_RefIdentity, "bypass", bypass},
    {OP_PlaceholderWithDefault, "take-default", take_default},
};

static bool passes_tensor_on(const Node *node)
{
    return node_is(node, OP_Identity) || node_is(node, OP_RefIdentity) ||
           node_is(node, OP_PlaceholderWithDefault);
}

static Status run(PassCtx *ctx)
{
    return apply_rules(ctx, rules, COUNT(rules));
}

const Pass pass_identity = {.name = "identity",
                            .help = "bypass nodes that only pass a tensor on",
                            .level = 1,
                            .needs_op = passes_tensor_on,
                            .keeps = ALL_DUTIES,
                            .run = run};
