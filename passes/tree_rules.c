#include "passes/tree_rules.h"

#include "passes/rules/result.h"
#include "passes/targets/target.h"

static bool suits_reader(PassCtx *ctx, const Match *match)
{
    const TreeRule *rule = match->rule;
    for (int at = 0; at < rule->terms[0].end; at++)
        if (rule->terms[at].kind == TERM_OP && reader_needs(ctx, match->ports[at].node)) return false;
    for (int at = rule->terms[0].end; at < rule->term_count; at++) {
        const Term *term = &rule->terms[at];
        if (term->kind == TERM_FOLDED) at = term->end - 1;
        if (term->kind == TERM_OP && term->like == NO_TERM && !may_write_op(ctx, term->ops[0])) return false;
    }
    return true;
}

static bool rewrite_match(PassCtx *ctx, const Match *match)
{
    if (!node_uses_only_first_output(match->ports[0].node) || !suits_reader(ctx, match)) return false;
    Plan plan = {.ctx = ctx, .match = match};
    if (plan_result(&plan) != ST_OK) return false;
    build_result(&plan);
    return true;
}

bool apply_tree_rule(PassCtx *ctx, Node *node, const TreeRule *rule)
{
    Match match;
    /* A pass that is asked for by name has its exact rules at any level. */
    bool is_on = rule->level <= max_i64(ctx->options->level, 1);
    return is_on && match_rule(rule, node, &match) && rewrite_match(ctx, &match);
}
