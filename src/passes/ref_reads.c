/* The Identity that reads a ref variable pins its buffer against a later Assign. In a graph that writes no
 * state there is no such Assign, and the users can read the variable themselves. Other passes leave a node
 * that reads a ref alone, so this one waits until they are done. */
#include "passes/registry.h"

static bool reads_variable(const Node *node)
{
    if (!node_is(node, OP_Identity) || node->input_count != 1) return false;
    const Node *source = node->inputs[0].source;
    return node_is(source, OP_Variable) || node_is(source, OP_VariableV2);
}

/* A read is marked as coming after an effect if anything in the graph may write. */
static bool bypass_read(PassCtx *ctx, Node *read)
{
    if (!reads_variable(read) || node_is_named(read) || !read->uses) return false;
    Node *variable = read->inputs[0].source;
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
    .applies_to = reads_variable,
    .run = run,
};
