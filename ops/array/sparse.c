/* Sparse tensors: a matrix with an index in each row, a vector of values, and a dense shape. */
#include <stdlib.h>

#include "ops/accumulate.h"
#include "ops/array/indexing.h"

static Shape unknown_rows(Arena *arena, Dim width)
{
    return shape_make(arena, 2, (Dim[]){DIM_UNKNOWN, width});
}

static Status require_some_axis(EvalCtx *c, Shape shape)
{
    return shape.rank > 0 ? ST_OK : decline(c, "the sparse tensor is a scalar");
}

Status read_sparse_inputs(ShapeCtx *c, Shape *indices)
{
    Dim dims[2] = {DIM_UNKNOWN, DIM_UNKNOWN};
    TRY(merge_vector_length(c, 1, &dims[0]));
    TRY(merge_vector_length(c, 2, &dims[1]));
    *indices = shape_make(c->arena, 2, dims);
    return merge_shape(c, indices, c->in[0]->shape);
}

/* The indices may also be a vector or a scalar, for a result that is a vector. */
static Status shape_of_sparse_to_dense(ShapeCtx *c)
{
    Shape indices = c->in[0]->shape;
    TRY(require_rank(c, 0, 0, 2));
    TRY(require_rank(c, 3, 0, 0));
    TRY(merge_vector_length(c, 1,
                            &(Dim){indices.rank == 0 || indices.rank == 1 ? 1 : shape_dim(indices, 1)}));
    if (c->in[2]->shape.rank > 0)
        TRY(merge_vector_length(c, 2, &(Dim){indices.rank == 0 ? 1 : shape_dim(indices, 0)}));
    return input_as_shape(c, 1, &c->out[0].shape);
}

static Status eval_sparse_to_dense(EvalCtx *c)
{
    const Tensor *indices = c->in[0], *values = c->in[2];
    void *out;
    Slices slices;
    TRY(eval_filled_output(c, c->in[3], &out));
    Shape shape = c->out[0]->shape,
          layout = {2, (Dim[]){indices->shape.rank ? indices->shape.dims[0] : 1, shape.rank}};
    TRY(require_some_axis(c, shape));
    TRY(locate_slices(c, 0, layout, shape, &slices));
    bool must_ascend = node_attr_bool(c->node, "validate_indices");
    for (int64_t i = 0; i < slices.count; i++) {
        if (must_ascend && i > 0 && slices.starts[i] <= slices.starts[i - 1])
            return reject(c, "the indices do not ascend");
        copy_elements(out, slices.starts[i], values, values->shape.rank ? i : 0, 1);
    }
    return ST_OK;
}

static Status shape_of_sparse_add(ShapeCtx *c)
{
    Shape indices;
    TRY(read_sparse_inputs(c, &indices));
    TRY(input_as_shape(c, 2, &c->out[0].shape));
    return merge_shape(c, &c->out[0].shape, c->in[3]->shape);
}

static Status eval_sparse_add(EvalCtx *c)
{
    const Tensor *dense = c->in[3];
    Slices slices;
    Totals totals;
    TRY(require_some_axis(c, dense->shape));
    TRY(locate_slices(c, 0, c->in[0]->shape, dense->shape, &slices));
    TRY(totals_start(c, &totals, COMBINE_ADD, dense->dtype, dense->count));
    convert_elements(totals.type, totals.values, dense->dtype, dense->data, dense->count);
    for (int64_t i = 0; i < slices.count; i++) totals_add(&totals, slices.starts[i], 1, c->in[1], i, 1, 1);
    return totals_finish(c, &totals);
}

static Status shape_of_sparse_reshape(ShapeCtx *c)
{
    Dim dims[2] = {shape_dim(c->in[0]->shape, 0), DIM_UNKNOWN};
    TRY(require_rank(c, 0, 2, 2));
    TRY(merge_vector_length(c, 1, &(Dim){shape_dim(c->in[0]->shape, 1)}));
    TRY(merge_vector_length(c, 2, &dims[1]));
    c->out[0].shape = shape_make(c->arena, 2, dims);
    c->out[1].shape = shape_vector(c->arena, dims[1]);
    return ST_OK;
}

/* Fills in the one size of `sizes` that may be -1. */
static Status complete_sizes(EvalCtx *c, Dim *sizes, int rank, int64_t count)
{
    int wildcard = -1;
    Dim product = 1;
    for (int axis = 0; axis < rank; axis++) {
        if (sizes[axis] == -1 && wildcard < 0)
            wildcard = axis;
        else
            product = sizes[axis] < 0 || product < 0 ? DIM_UNKNOWN : dim_mul(product, sizes[axis]);
    }
    if (product < 0 || (wildcard < 0 ? product != count : product == 0 || count % product != 0))
        return reject(c, "the new shape does not hold the same number of elements");
    if (wildcard >= 0) sizes[wildcard] = count / product;
    return ST_OK;
}

static Status eval_sparse_reshape(EvalCtx *c)
{
    if (c->in[1]->count > MAX_RANK || c->in[2]->count > MAX_RANK)
        return decline(c, "there are too many axes");
    Dim sizes[MAX_RANK];
    Shape from = {(int)c->in[1]->count, c->in[1]->data}, to = {(int)c->in[2]->count, sizes};
    if (!shape_is_known(from) || shape_count(from) == DIM_UNKNOWN)
        return reject(c, "the dense shape is not valid");
    TRY(require_some_axis(c, from));
    TRY(require_some_axis(c, to));
    tensor_read(c->in[2], 0, to.rank, sizes);
    TRY(complete_sizes(c, sizes, to.rank, shape_count(from)));
    Slices slices;
    /* TensorFlow does not check the indices. */
    if (locate_slices(c, 0, c->in[0]->shape, from, &slices) != ST_OK) return ST_DECLINED;
    void *out;
    TRY(eval_output(c, 0, &out));
    for (int64_t i = 0; i < slices.count; i++)
        unravel_index(slices.starts[i], to, (int64_t *)out + i * to.rank);
    return eval_output_ints(c, 1, to.rank, sizes);
}

static Status shape_of_fill_empty_rows(ShapeCtx *c)
{
    Shape indices;
    TRY(read_sparse_inputs(c, &indices));
    TRY(require_rank(c, 3, 0, 0));
    c->out[0].shape = unknown_rows(c->arena, indices.dims[1]);
    c->out[1].shape = shape_vector(c->arena, DIM_UNKNOWN);
    c->out[2].shape = shape_vector(c->arena, element_as_dim(fact_element(c->in[2], 0)));
    c->out[3].shape = shape_slice(indices, 0, 1);
    return ST_OK;
}

/* Sets `next[row]` to where the row starts once each empty one has an entry, and `*total` to their number. */
static Status plan_filled_rows(EvalCtx *c, uint8_t *is_empty, int64_t *next, int64_t *total)
{
    const int64_t *indices = c->in[0]->data;
    int64_t rows = c->out[2]->count, rank = c->in[2]->count;
    for (int64_t i = 0; i < c->in[1]->count; i++) {
        if (indices[i * rank] < 0 || indices[i * rank] >= rows) return reject(c, "a row is out of range");
        next[indices[i * rank]]++;
    }
    *total = 0;
    for (int64_t row = 0; row < rows; row++) {
        int64_t count = next[row];
        is_empty[row] = count == 0;
        next[row] = *total;
        *total += max_i64(count, 1);
    }
    return ST_OK;
}

static Status eval_fill_empty_rows(EvalCtx *c)
{
    void *indices, *values, *is_empty, *moved_to;
    int64_t *next, total, rank = c->in[2]->count;
    if (!shape_is_known(c->inferred[2].shape)) return reject(c, "the dense shape has no number of rows");
    TRY(eval_output(c, 2, &is_empty));
    TRY(eval_output(c, 3, &moved_to));
    TRY(eval_scratch_ints(c, c->out[2]->count, &next));
    TRY(plan_filled_rows(c, is_empty, next, &total));
    TRY(eval_output_rows(c, 0, total, &indices));
    TRY(eval_output_rows(c, 1, total, &values));
    for (int64_t i = 0; i < c->in[1]->count; i++) {
        int64_t at = ((int64_t *)moved_to)[i] = next[tensor_int(c->in[0], i * rank)]++;
        copy_elements(indices, at * rank, c->in[0], i * rank, rank);
        copy_elements(values, at, c->in[1], i, 1);
    }
    for (int64_t row = 0; row < c->out[2]->count; row++) {
        if (!((uint8_t *)is_empty)[row]) continue;
        for (int64_t axis = 0; axis < rank; axis++)
            ((int64_t *)indices)[next[row] * rank + axis] = axis ? 0 : row;
        copy_elements(values, next[row], c->in[3], 0, 1);
    }
    return ST_OK;
}

/* The last axis of each input holds a set, and the result is a sparse tensor of sorted sets. */
static Status shape_of_set_operation(ShapeCtx *c)
{
    Shape groups = SHAPE_UNKNOWN;
    for (int i = 0; i < 2; i++) {
        TRY(require_min_rank(c, i, 2));
        TRY(merge_shape(c, &groups, shape_slice(c->in[i]->shape, 0, c->in[i]->shape.rank - 1)));
    }
    Dim rank = dim_add(rank_as_dim(groups), 1);
    c->out[0].shape = unknown_rows(c->arena, rank);
    c->out[1].shape = shape_vector(c->arena, DIM_UNKNOWN);
    c->out[2].shape = shape_vector(c->arena, rank);
    return ST_OK;
}

/* `sets` has bit i set if input i holds the value. */
typedef struct Member {
    int64_t value, group, position;
    unsigned sets;
} Member;

static int compare_members(const void *left, const void *right)
{
    const Member *a = left, *b = right;
    return a->group != b->group ? (a->group < b->group ? -1 : 1)
                                : (a->value > b->value) - (a->value < b->value);
}

static bool is_in_result(Str operation, unsigned sets)
{
    return str_is(operation, "union") || str_is(operation, sets == 1   ? "a-b"
                                                           : sets == 2 ? "b-a"
                                                                       : "intersection");
}

/* Leaves the members of the result, in order and with their positions, and returns their number. */
static int64_t combine_sets(Member *members, int64_t count, Str operation)
{
    if (count > 1) qsort(members, (size_t)count, sizeof *members, compare_members);
    int64_t kept = 0;
    for (int64_t i = 0; i < count;) {
        Member member = members[i];
        for (; i < count && compare_members(&member, &members[i]) == 0; i++) member.sets |= members[i].sets;
        member.position =
            kept && members[kept - 1].group == member.group ? members[kept - 1].position + 1 : 0;
        if (is_in_result(operation, member.sets)) members[kept++] = member;
    }
    return kept;
}

static Status eval_set_operation(EvalCtx *c)
{
    Str operation = node_attr_string(c->node, "set_operation");
    if (!is_in_result(operation, 1) && !is_in_result(operation, 2) && !is_in_result(operation, 3))
        return decline(c, "the set operation is not known");
    if (!dtype_is_integer(c->in[0]->dtype)) return eval_unsupported_type(c, c->in[0]->dtype);
    void *memory, *indices;
    TRY(eval_scratch(c, c->in[0]->count + c->in[1]->count, sizeof(Member), &memory));
    Member *members = memory;
    int64_t count = 0, *values;
    for (int set = 0; set < 2; set++)
        for (int64_t i = 0; i < c->in[set]->count; i++)
            members[count++] =
                (Member){tensor_int(c->in[set], i), i / shape_dim(c->in[set]->shape, -1), 0, 1U << set};
    count = combine_sets(members, count, operation);

    DimList dense = {0};
    dims_append(&dense, c->in[0]->shape);
    int last = dense.rank - 1;
    dense.dims[last] = 0;
    TRY(eval_output_rows(c, 0, count, &indices));
    TRY(eval_scratch_ints(c, count, &values));
    for (int64_t i = 0; i < count; i++) {
        int64_t *index = (int64_t *)indices + i * dense.rank;
        unravel_index(members[i].group, (Shape){last, dense.dims}, index);
        index[last] = members[i].position;
        dense.dims[last] = max_i64(dense.dims[last], members[i].position + 1);
        values[i] = members[i].value;
    }
    TRY(eval_output_ints(c, 1, count, values));
    return eval_output_ints(c, 2, dense.rank, dense.dims);
}

static const OpDef rows[] = {
    MOVEMENT(OP_SparseToDense, shape_of_sparse_to_dense, eval_sparse_to_dense),
    PURE(OP_SparseTensorDenseAdd, 0, shape_of_sparse_add, eval_sparse_add),
    MOVEMENT(OP_SparseReshape, shape_of_sparse_reshape, eval_sparse_reshape),
    MOVEMENT(OP_SparseFillEmptyRows, shape_of_fill_empty_rows, eval_fill_empty_rows),
    MOVEMENT(OP_DenseToDenseSetOperation, shape_of_set_operation, eval_set_operation),
};

const OpGroup sparse_index_group = {"Sparse tensors", rows, COUNT(rows)};
