/* Applies the rules of --rules. The user vouches for their values. Their types and shapes are checked here.
 */
#include "passes/registry.h"
#include "passes/rules/result.h"
#include "passes/tree_rules.h"

/* Past these, rules undo each other, or one matches its own result. */
enum { REWRITES_PER_NODE = 16, MAX_BUSY_ROUNDS = 200 };

/* All ports of an unknown op that nothing consumes are guessed to be outputs. A rule for it knows better. */
static bool has_one_output_in_use(const Node *node)
{
    return (node->output_count == COUNT_UNKNOWN && node->role && node->role->is_sink) ||
           node_uses_only_first_output(node);
}

/* Sets `fired` if the rule did. */
static Status try_rule(PassCtx *ctx, Node *node, const TreeRule *rule, const TreeRule **fired)
{
    Match match;
    if (!rule_is_on(ctx, rule) || !match_rule(rule, node, &match)) return ST_OK;
    Plan plan = {.ctx = ctx, .match = &match};
    Status status = has_one_output_in_use(node)
                        ? plan_result(&plan)
                        : fail(&plan.why, ST_DECLINED, "the node's other outputs are in use");
    if (status == ST_INVALID)
        return fail(ctx->err, ST_USAGE, "%s:%d: the rule %s does not fit '%.*s': %s",
                    ctx->options->user_rules->path, rule->line, rule->name, STR_ARG(node->name),
                    plan.why.message);
    if (status != ST_OK) {
        pass_remark(ctx, node, "the rule %s matches, but %s", rule->name, plan.why.message);
        return ST_OK;
    }
    build_result(&plan);
    rewrite_commit(ctx->rw, rule->name, node);
    *fired = rule;
    return ST_OK;
}

/* `last` gets the last rule that fired. */
static Status sweep(PassCtx *ctx, int64_t limit, const TreeRule **last)
{
    const RuleSet *set = ctx->options->user_rules;
    FOR_EACH_NODE(node, ctx->graph) {
        const TreeRule *fired = NULL;
        for (size_t i = 0; i < set->count && !fired && rewrite_allowed(ctx->rw); i++)
            TRY(try_rule(ctx, node, &set->rules[i], &fired));
        if (!fired) continue;
        *last = fired;
        if (ctx->journal->rewrites > limit || ctx->journal->rounds > MAX_BUSY_ROUNDS)
            return fail(ctx->err, ST_USAGE,
                        "%s:%d: the rule %s never ends: it matches its own result, or something undoes it",
                        set->path, fired->line, fired->name);
    }
    return ST_OK;
}

static Status run(PassCtx *ctx)
{
    if (!ctx->options->user_rules) return ST_OK;
    int64_t limit = ctx->journal->rewrites + (REWRITES_PER_NODE * (8 + (int64_t)ctx->graph->node_count));
    const TreeRule *last = NULL;
    do {
        last = NULL;
        TRY(sweep(ctx, limit, &last));
    } while (last);
    return ST_OK;
}

const Pass pass_user_rules = {
    .name = "user-rules",
    .help = "apply the rules of --rules",
    .needs_facts = true,
    .keeps = ALL_DUTIES,
    .run = run,
};
