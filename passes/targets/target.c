#include "passes/targets/target.h"

#include "passes/rules/matcher.h"

const char *target_name_at(size_t index)
{
    if (index == 0) return "tensorflow";
    const Target *const *target = compiled_targets;
    while (*target && --index) target++;
    return *target ? (*target)->name : NULL;
}

const Target *target_find(Str name)
{
    const Target *const *target = compiled_targets;
    while (*target && !str_is(name, (*target)->name)) target++;
    return *target;
}

static bool lists(const Str *names, size_t count, Str name)
{
    for (size_t i = 0; i < count; i++)
        if (str_equal(names[i], name)) return true;
    return false;
}

bool target_adds_pass(const Target *target, const Pass *pass)
{
    return target && lists(target->passes, target->pass_count, str_of(pass->name));
}

bool target_does_itself(const Target *target, const char *step)
{
    return target && lists(target->own_passes, target->own_pass_count, str_of(step));
}

bool target_reads_format(const Target *target, Str format)
{
    return !target || !target->format_count || lists(target->formats, target->format_count, format);
}

static OpSupport support_for(const Target *target, OpCode op)
{
    return target ? (OpSupport)target->support[op] : OP_IS_FAST;
}

bool target_is_slow_at(const Target *target, OpCode op)
{
    return support_for(target, op) == OP_IS_SLOW;
}

bool reader_has_op(const PassCtx *ctx, OpCode op)
{
    return support_for(ctx->options->target, op) != OP_IS_REFUSED;
}

bool may_write_op(const PassCtx *ctx, OpCode op)
{
    const RuleSet *users = ctx->options->user_rules;
    for (size_t i = 0; users && i < users->count; i++)
        if (term_lists_op(&users->rules[i].terms[0], op)) return false;
    return support_for(ctx->options->target, op) == OP_IS_FAST;
}

/* The pattern of the target that the node is part of, or NULL. */
static const TreeRule *pattern_around(const Target *target, RuleKind kind, Node *node)
{
    for (size_t i = 0; i < target->rules.count; i++) {
        const TreeRule *rule = &target->rules.rules[i];
        if (rule->kind == kind && match_rule_around(rule, node)) return rule;
    }
    return NULL;
}

bool reader_needs(PassCtx *ctx, Node *node)
{
    const Target *named = ctx->options->target;
    if (named && node_attr_bool(node, FOR_THE_READER)) return true;
    bool keeps_all = !named && ctx->options->level < 3;
    for (const Target *const *target = compiled_targets; *target; target++) {
        const TreeRule *rule =
            keeps_all || *target == named ? pattern_around(*target, RULE_KEEP, node) : NULL;
        if (!rule) continue;
        pass_remark(ctx, node, "it is part of the pattern '%s', which %s needs", rule->name,
                    (*target)->reader);
        return true;
    }
    return false;
}

static const TreeRule *refusal_of(const Target *target, Node *node)
{
    Match match;
    for (size_t i = 0; i < target->rules.count; i++) {
        const TreeRule *rule = &target->rules.rules[i];
        if (rule->kind == RULE_REFUSE && match_rule(rule, node, &match)) return rule;
    }
    return NULL;
}

bool target_refuses(const Target *target, Node *node, const TreeRule **rule)
{
    if (!target || node_is(node, OP__Arg) || node_is(node, OP__Retval)) return false;
    const TreeRule *refusal = refusal_of(target, node);
    OpCode op = node->op->function ? OP_PartitionedCall : node->op->code;
    bool is_about_any_op = refusal && refusal->terms[0].op_count == 0;
    if (rule) *rule = is_about_any_op && support_for(target, op) == OP_IS_REFUSED ? NULL : refusal;
    return (refusal || support_for(target, op) == OP_IS_REFUSED) && !target_fuses(target, node);
}

bool target_fuses(const Target *target, Node *node)
{
    return pattern_around(target, RULE_FUSE, node) || pattern_around(target, RULE_KEEP, node);
}

bool target_wants_unrolled(const Target *target, Node *member)
{
    const TreeRule *refusal = NULL;
    if (!target_refuses(target, member, &refusal)) return false;
    bool takes_list = member->data_count && node_input_type(member, 0) == DT_VARIANT;
    return takes_list || node_effect(member) == EFFECT_OWNED ||
           (refusal && strcmp(refusal->name, "unrolled") == 0);
}

int64_t trips_to_unroll(const PassCtx *ctx)
{
    enum { FOR_A_TARGET = 1024 };
    int64_t given = ctx->options->max_unrolled_trips;
    return ctx->serves_target && given == DEFAULT_PASS_OPTIONS.max_unrolled_trips ? FOR_A_TARGET : given;
}
