/* Ops on strings, sparse and ragged tensors, and encoded records. */
#include "ops/data/families.h"

#include "ops/registry.h"

const OpFamily *const data_families[] = {
    &string_family, &string_split_family, &string_number_family, &sparse_family, &record_family, NULL,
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
