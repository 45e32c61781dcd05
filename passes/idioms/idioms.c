/* Rewrites common formulas with the ops that TensorFlow runs fastest. Each is an identity of real numbers. */
#include "passes/idioms/idioms.h"

#include "passes/registry.h"
#include "passes/tree_rules.h"

extern const RuleSet formulas_rules;

Node *float_computed_with(Port port, OpCode op)
{
    Node *node = computed_by(port);
    bool has_op = node && (node_is(node, op) || (op == OP_Add && node_is_add(node)));
    return has_op && dtype_regroups(output_type(node)) && !(node->flags & (NODE_DEAD | NODE_FAILS)) ? node
                                                                                                    : NULL;
}

static const Rule rules[] = {
    {OP_Mul, "gelu", speed_up_gelu},
    {OP_Add, "centre-first", centre_first},
    {OP_AddV2, "centre-first", centre_first},
    {OP_SquaredDifference, "shared-difference", share_difference},
};

static Status run(PassCtx *ctx)
{
    TRY(apply_rule_set(ctx, &formulas_rules));
    return apply_rules(ctx, rules, COUNT(rules));
}

const Pass pass_idioms = {.name = "idioms",
                          .help = "write rectifiers, GELU and layer norm with the fastest ops",
                          .level = 3,
                          .needs_facts = true,
                          .comes_last = true,
                          .run = run};
