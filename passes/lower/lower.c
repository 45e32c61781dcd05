/* Rewrites what the target's reader refuses into what it takes. A lowering keeps the results, to the degree
 * that its level promises, and what it adds is lowered in turn. The target's own rules come first, and are
 * tried on every node. */
#include "passes/lower/lowerings.h"
#include "passes/registry.h"
#include "passes/targets/target.h"
#include "passes/tree_rules.h"

extern const RuleSet lowerings_rules;

/* With `name`, only the rules that have it. */
static const char *apply_first(PassCtx *ctx, Node *node, const RuleSet *set, const char *name)
{
    for (const TreeRule *rule = set->rules; rule < set->rules + set->count; rule++)
        if ((!name || strcmp(rule->name, name) == 0) && apply_lowering(ctx, node, rule)) return rule->name;
    return NULL;
}

static const char *apply_code(PassCtx *ctx, Node *node, const Lowering *lowering, const char *name)
{
    for (; lowering->name && node_is_computation(node); lowering++) {
        if (!node_is(node, lowering->op) || (name && strcmp(lowering->name, name) != 0)) continue;
        Draft draft = draft_for_reader(ctx, lowering->name, node);
        if (lowering->level > max_i64(ctx->options->level, 1))
            draft_fail(&draft, "it may move rounding, which needs -O2");
        else
            lowering->sketch(&draft, node);
        if (draft_apply(&draft)) return lowering->name;
    }
    return NULL;
}

static const char *lower_node(PassCtx *ctx, Node *node)
{
    const Target *target = ctx->options->target;
    const TreeRule *refusal = NULL;
    if (!target_refuses(target, node, &refusal) && !target_is_slow_at(target, node->op->code)) return NULL;
    const char *asked = refusal && reader_has_op(ctx, node->op->code) ? refusal->name : NULL;
    const char *fired = apply_first(ctx, node, &lowerings_rules, asked);
    if (!fired) fired = apply_code(ctx, node, move_lowerings, asked);
    return fired ? fired : apply_code(ctx, node, layer_lowerings, asked);
}

static const char *apply_own_rule(PassCtx *ctx, Node *node)
{
    return apply_first(ctx, node, &ctx->options->target->rules, NULL);
}

static void sweep(PassCtx *ctx, const char *(*lower)(PassCtx *ctx, Node *node))
{
    FOR_EACH_NODE(node, ctx->graph) {
        if (!rewrite_allowed(ctx->rw) || node_is_fed(node) || !node_is_well_typed(node)) continue;
        if (node->flags & NODE_FAILS) continue; /* the importer may see the fault of what takes its place */
        const char *rule = node_steers_gradient(node) ? NULL : lower(ctx, node);
        if (rule) rewrite_commit(ctx->rw, rule, node);
    }
}

static Status run(PassCtx *ctx)
{
    if (!ctx->options->target) return ST_OK;
    sweep(ctx, apply_own_rule);
    sweep(ctx, lower_node);
    return ST_OK;
}

const Pass pass_lower = {
    .name = "lower",
    .help = "rewrite the ops that the reader of --target lacks into ones that it has",
    .needs_facts = true,
    .comes_last = true,
    .run = run,
};
