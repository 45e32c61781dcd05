#include "passes/targets/target.h"

#include "passes/rules/matcher.h"

static bool is_other_reader(const Target *target)
{
    return target && target->support;
}

bool may_write_op(const PassCtx *ctx, OpCode op)
{
    const Target *target = ctx->options->target;
    return !is_other_reader(target) || target->support[op] == OP_IS_FAST;
}

/* The pattern of the target that the node is part of, or NULL. */
static const TreeRule *pattern_around(const Target *target, Node *node)
{
    for (size_t i = 0; i < target->rules.count; i++) {
        const TreeRule *rule = &target->rules.rules[i];
        if (rule->kind == RULE_KEEP && match_rule_around(rule, node)) return rule;
    }
    return NULL;
}

bool reader_needs(PassCtx *ctx, Node *node)
{
    const Target *named = ctx->options->target;
    bool keeps_all = !is_other_reader(named) && ctx->options->level < 3;
    for (const Target *const *target = compiled_targets; *target; target++) {
        const TreeRule *rule = keeps_all || *target == named ? pattern_around(*target, node) : NULL;
        if (!rule) continue;
        pass_remark(ctx, node, "it is part of the pattern '%s', which %s needs", rule->name,
                    (*target)->reader);
        return true;
    }
    return false;
}
