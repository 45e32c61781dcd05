/* What the groups of ops/data/ share. */
#ifndef GRAPHOPT_OPS_DATA_GROUPS_H
#define GRAPHOPT_OPS_DATA_GROUPS_H

#include "ops/shape_rules.h"

extern const OpGroup string_group, string_split_group, string_number_group, hash_group, regex_group,
    encoding_group, sparse_group, cross_group, example_group, record_group;

/* A row for an op that graphopt can remove, merge and move, but not compute. */
#define PURE_ROW(name, shape) PURE(OP_##name, 0, shape, NULL)
#define EXACT_ROW(name, shape, kernel) PURE(OP_##name, TRAIT_EXACT, shape, kernel)

/* A shape of which only the rank is known. */
static inline Shape shape_of_rank(ShapeCtx *c, int rank)
{
    return shape_make(c->arena, rank, NULL);
}

static inline Shape shape_matrix(Arena *arena, Dim rows, Dim columns)
{
    return shape_make(arena, 2, (Dim[]){rows, columns});
}

/* Outputs 0 to 2 are the indices, values and dense shape of a sparse tensor of that rank. */
void set_sparse_outputs(ShapeCtx *c, Dim rank);

/* Room for the text of a string result, charged to the budget. */
Status eval_text(EvalCtx *c, size_t size, char **text);

/* The parts with `separator` between them. */
Status eval_join(EvalCtx *c, const Str *parts, int64_t count, Str separator, Str *joined);

/* Charges for reading each byte of a tensor of strings `cost_each` times. */
Status eval_charge_text(EvalCtx *c, const Tensor *strings, int64_t cost_each);

/* Input `index` as row splits that ascend from 0 to `total`. */
Status eval_row_splits(EvalCtx *c, int index, int64_t total, const int64_t **splits);

#endif
