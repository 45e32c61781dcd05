/* The rule families of the arithmetic pass, and what they share. A rule sees only computations. */
#ifndef GRAPHOPT_PASSES_ARITHMETIC_RULES_H
#define GRAPHOPT_PASSES_ARITHMETIC_RULES_H

#include "passes/match.h"
#include "passes/targets/target.h"
#include "passes/tree_rules.h"

/* Importers such as OpenCV reorder the axes of a tensor of this rank or more, and cope with fewer forms of
 * it. */
enum { IMAGE_RANK = 4 };

#define RULE_FAMILY(name) const RuleSet name = {.table = rules, .table_size = COUNT(rules)}

/* The rules that need code, and those of the .rules files. */
extern const RuleSet view_rules, region_rules, piece_rules, padding_rules, cast_rules, constant_rules,
    broadcast_rules, size_rules;
extern const RuleSet copies_rules, signs_rules, neutral_rules, logic_rules;

/* One sweep that moves each Shape to the earliest tensor that can answer it. */
void read_sizes_early(PassCtx *ctx);

/* One sweep that replaces the slices that cut a tensor into equal pieces. */
void split_for_slices(PassCtx *ctx);

/* One sweep that replaces each TensorArray that only hands out the rows of a tensor. */
void gather_from_arrays(PassCtx *ctx);

/* The edits that end a rule. Each is true, so that a rule can return it. */

static inline bool forward_to(PassCtx *ctx, Node *node, Port source)
{
    rewrite_forward(ctx->rw, node, source);
    return true;
}

static inline bool replace_with(PassCtx *ctx, Node *node, OpCode op, Ports inputs)
{
    rewrite_replace(ctx->rw, node, (NodeSpec){op, inputs, NO_ATTRS});
    return true;
}

static inline bool change_input(PassCtx *ctx, Node *node, int32_t index, Port source)
{
    rewrite_set_input(ctx->rw, node, index, source);
    return true;
}

/* Whether reshape_from can give the view's result from a tensor of that shape. */
bool can_reshape_from(Node *view, Shape shape);

/* Makes the view take the same elements from `source`, which has another shape. */
bool reshape_from(PassCtx *ctx, Node *view, Port source);

/* Whether the second Transpose puts every axis back where the first one found it. */
bool transposes_cancel(const Node *first, const Node *second);

#endif
