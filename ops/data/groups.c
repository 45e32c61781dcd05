/* Ops on strings, sparse and ragged tensors, and encoded records. */
#include "ops/data/groups.h"

#include "ops/registry.h"

const OpGroup *const data_groups[] = {
    &string_group, &string_split_group, &string_number_group, &sparse_group, &record_group, NULL,
};

void set_sparse_outputs(ShapeCtx *c, Dim rank)
{
    c->out[0].shape = shape_matrix(c->arena, DIM_UNKNOWN, rank);
    c->out[1].shape = shape_of_rank(c, 1);
    c->out[2].shape = shape_vector(c->arena, rank);
}

Status eval_text(EvalCtx *c, size_t size, char **text)
{
    void *memory = NULL;
    TRY(eval_scratch(c, (int64_t)size + 1, 1, &memory));
    *text = memory;
    return ST_OK;
}
