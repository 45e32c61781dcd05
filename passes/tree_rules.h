/* Runs rules that are written in the rule notation. The build turns each file NAME.rules under passes/ into
 * `const RuleSet NAME_rules`. */
#ifndef GRAPHOPT_PASSES_TREE_RULES_H
#define GRAPHOPT_PASSES_TREE_RULES_H

#include "passes/pass.h"
#include "passes/rules/notation.h"

/* Rewrites the node if the rule's level is on, its pattern and conditions fit, the target has the ops that it
 * adds, and it breaks no pattern that a reader needs. The caller commits. */
bool apply_tree_rule(PassCtx *ctx, Node *node, const TreeRule *rule);

/* apply_rules, with a compiled set. */
static inline Status apply_rule_set(PassCtx *ctx, const RuleSet *set)
{
    return apply_rules(ctx, set->table, set->table_size);
}

#endif
