/* Runs rules that are written in the rule notation. The build turns each file NAME.rules under passes/ into
 * `const RuleSet NAME_rules`. */
#ifndef GRAPHOPT_PASSES_TREE_RULES_H
#define GRAPHOPT_PASSES_TREE_RULES_H

#include "passes/pass.h"
#include "passes/rules/notation.h"

/* A pass that is asked for by name has its exact rules at any level. */
static inline bool rule_is_on(const PassCtx *ctx, const TreeRule *rule)
{
    return rule->kind == RULE_REWRITE && rule->level <= max_i64(ctx->options->level, 1);
}

/* Rewrites the node if the rule's level is on, its pattern and conditions fit, the target has the ops that it
 * adds, and it breaks no pattern that a reader needs. The caller commits. */
bool apply_tree_rule(PassCtx *ctx, Node *node, const TreeRule *rule);

/* The same, but it may also add ops that the target runs slowly. */
bool apply_lowering(PassCtx *ctx, Node *node, const TreeRule *rule);

/* apply_rules, with a compiled set. */
static inline Status apply_rule_set(PassCtx *ctx, const RuleSet *set)
{
    return apply_rules(ctx, set->table, set->table_size);
}

#endif
