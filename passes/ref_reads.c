/* The Identity that reads a ref variable pins its buffer against a later Assign. In a graph that writes no
 * state there is no such Assign, and the users can read the variable themselves. Other passes leave a node
 * that reads a ref alone, so this one waits until they are done. */
#include "passes/registry.h"

static bool is_ref_variable(const Node *node)
{
    return node_is(node, OP_Variable) || node_is(node, OP_VariableV2);
}

/* A read is marked as coming after an effect if anything in the graph may write. */
static bool bypass_read(PassCtx *ctx, Node *read)
{
    Node *variable = read->inputs[0].source;
    if (!is_ref_variable(variable) || node_has_controls(read) || node_is_named(read) || !read->uses)
        return false;
    if ((read->flags & (NODE_AFTER_EFFECT | NODE_MUTABLE)) || node_is_fed(variable)) return false;
    while (read->uses) rewrite_move_use(ctx->rw, read->uses, port_of(variable, read->uses->port));
    return true;
}

static Status run(PassCtx *ctx)
{
    static const Rule rules[] = {{OP_Identity, "unwritten-variable", bypass_read}};
    return apply_rules(ctx, rules, COUNT(rules));
}

const Pass pass_ref_reads = {
    .name = "ref-reads",
    .help = "let nodes read a variable directly, if the graph writes none",
    .level = 1,
    .comes_last = true,
    .needs_op = is_ref_variable,
    .run = run,
};
