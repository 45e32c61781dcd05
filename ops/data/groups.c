/* Ops on strings, sparse and ragged tensors, and encoded records. */
#include "ops/data/groups.h"

#include "ops/convert.h"
#include "ops/registry.h"

const OpGroup *const data_groups[] = {
    &string_group, &string_split_group, &string_number_group, &hash_group,   &regex_group, &encoding_group,
    &sparse_group, &cross_group,        &example_group,       &record_group, NULL,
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

Status eval_join(EvalCtx *c, const Str *parts, int64_t count, Str separator, Str *joined)
{
    size_t size = 0;
    for (int64_t i = 0; i < count; i++) size += parts[i].size + (i ? separator.size : 0);
    char *text = NULL;
    TRY(eval_charge(c, count, 1));
    TRY(eval_text(c, size, &text));
    *joined = (Str){text, size};
    for (int64_t i = 0; i < count; i++) {
        if (i && separator.size) text = mempcpy(text, separator.data, separator.size);
        if (parts[i].size) text = mempcpy(text, parts[i].data, parts[i].size);
    }
    return ST_OK;
}

Status eval_charge_text(EvalCtx *c, const Tensor *strings, int64_t cost_each)
{
    for (int64_t i = 0; i < strings->count; i++)
        TRY(eval_charge(c, (int64_t)((const Str *)strings->data)[i].size, cost_each));
    return ST_OK;
}

Status eval_row_splits(EvalCtx *c, int index, int64_t total, const int64_t **splits)
{
    int64_t count = c->in[index]->count;
    TRY(eval_input_ints(c, index, splits));
    bool are_valid =
        c->in[index]->shape.rank == 1 && count > 0 && **splits == 0 && (*splits)[count - 1] == total;
    for (int64_t i = 1; are_valid && i < count; i++) are_valid = (*splits)[i - 1] <= (*splits)[i];
    return are_valid ? ST_OK : decline(c, "the row splits do not cover the values");
}
