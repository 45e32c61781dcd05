/* Exact identities. Every rule keeps every bit of every result, NaN payloads aside, and either removes a node
 * or moves an edge to an earlier tensor, so the rules cannot cycle. */
#include "passes/arithmetic/rules.h"
#include "passes/registry.h"

static const RuleSet *const families[] = {
    &view_rules,  &copies_rules,  &region_rules,   &piece_rules,     &padding_rules, &cast_rules,
    &signs_rules, &neutral_rules, &constant_rules, &broadcast_rules, &logic_rules,   &size_rules,
};

static bool is_candidate(const Node *node)
{
    return node->data_count > 0 && node_is_computation(node) && node->facts && node->output_count > 0 &&
           dtype_kind(node->facts[0].dtype) != KIND_HANDLE;
}

static Status run(PassCtx *ctx)
{
    VEC(Rule) rules = {0};
    for (size_t i = 0; i < COUNT(families); i++)
        for (size_t j = 0; j < families[i]->table_size; j++)
            VEC_PUSH(ctx->scratch, &rules, families[i]->table[j]);
    TRY(apply_rules_where(ctx, rules.items, rules.count, is_candidate));
    read_sizes_early(ctx);
    split_for_slices(ctx);
    gather_from_arrays(ctx);
    return ST_OK;
}

const Pass pass_arithmetic = {
    .name = "arithmetic",
    .help = "apply exact identities of arithmetic and of moving elements",
    .level = 1,
    .needs_facts = true,
    .run = run,
};
