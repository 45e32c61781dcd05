#include "passes/tree_rules.h"

#include "passes/rules/result.h"
#include "passes/targets/target.h"

extern const RuleSet lowerings_rules;

/* In a row. */
enum { MAX_LOWERINGS = 1 };

/* Whether the reader has the op, or some lowering of it leads to ops that it has. */
static bool reader_gets_op(const PassCtx *ctx, OpCode op, int steps)
{
    if (reader_has_op(ctx, op)) return true;
    for (size_t i = 0; i < lowerings_rules.count && steps > 0; i++) {
        const TreeRule *rule = &lowerings_rules.rules[i];
        bool helps = term_lists_op(&rule->terms[0], op);
        for (const Term *term = rule->terms + rule->terms[0].end;
             helps && term < rule->terms + rule->term_count; term++)
            helps = term->kind != TERM_OP || term->like != NO_TERM ||
                    reader_gets_op(ctx, term->ops[0], steps - 1);
        if (helps) return true;
    }
    return false;
}

/* A lowering may add what the reader runs slowly, since it cannot run the node at all. */
static bool suits_reader(PassCtx *ctx, const Match *match, bool is_lowering)
{
    const TreeRule *rule = match->rule;
    for (int at = 0; at < rule->terms[0].end; at++)
        if (rule->terms[at].kind == TERM_OP && reader_needs(ctx, match->ports[at].node)) return false;
    for (int at = rule->terms[0].end; at < rule->term_count; at++) {
        const Term *term = &rule->terms[at];
        if (term->kind == TERM_FOLDED) at = term->end - 1;
        if (term->kind != TERM_OP || term->like != NO_TERM) continue;
        if (!(is_lowering ? reader_gets_op(ctx, term->ops[0], MAX_LOWERINGS)
                          : may_write_op(ctx, term->ops[0])))
            return false;
    }
    return true;
}

static bool apply(PassCtx *ctx, Node *node, const TreeRule *rule, bool is_lowering)
{
    Match match;
    if (!rule_is_on(ctx, rule) || !match_rule(rule, node, &match)) return false;
    if (!node_uses_only_first_output(node) || !suits_reader(ctx, &match, is_lowering)) return false;
    Plan plan = {.ctx = ctx, .match = &match};
    if (plan_result(&plan) != ST_OK) return false;
    build_result(&plan);
    return true;
}

bool apply_tree_rule(PassCtx *ctx, Node *node, const TreeRule *rule)
{
    return apply(ctx, node, rule, false);
}

bool apply_lowering(PassCtx *ctx, Node *node, const TreeRule *rule)
{
    return apply(ctx, node, rule, true);
}
