/* Rewrites what the target's reader refuses into what it takes. A lowering keeps the results, to the degree
 * that its level promises, and is made only if the reader has every op that it adds. The target's own rules
 * come first, and are tried on every node. */
#include "passes/registry.h"
#include "passes/targets/target.h"
#include "passes/tree_rules.h"

extern const RuleSet lowerings_rules;

static const char *apply_first(PassCtx *ctx, Node *node, const RuleSet *set)
{
    for (size_t i = 0; i < set->count; i++)
        if (apply_lowering(ctx, node, &set->rules[i])) return set->rules[i].name;
    return NULL;
}

static const char *lower_node(PassCtx *ctx, Node *node)
{
    const Target *target = ctx->options->target;
    const char *rule = apply_first(ctx, node, &target->rules);
    if (rule || !target_refuses(target, node, NULL)) return rule;
    return apply_first(ctx, node, &lowerings_rules);
}

static Status run(PassCtx *ctx)
{
    if (!ctx->options->target) return ST_OK;
    FOR_EACH_NODE(node, ctx->graph) {
        if (!rewrite_allowed(ctx->rw) || node_is_fed(node) || !node_is_well_typed(node)) continue;
        const char *rule = node_steers_gradient(node) ? NULL : lower_node(ctx, node);
        if (rule) rewrite_commit(ctx->rw, rule, node);
    }
    return ST_OK;
}

const Pass pass_lower = {
    .name = "lower",
    .help = "rewrite the ops that the reader of --target lacks into ones that it has",
    .needs_facts = true,
    .comes_last = true,
    .run = run,
};
