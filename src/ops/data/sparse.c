/* Sparse and ragged tensors, and sets. A sparse tensor is a matrix of indices, a vector of values and a
 * shape. */
#include "ops/convert.h"
#include "ops/data/families.h"
#include "ops/walk.h"

enum { MAX_DENSE_ADD_RANK = 5 };

/* Checks inputs 0 to 2 as a sparse tensor, and gives its rank. */
static Status require_sparse(ShapeCtx *c, Dim *rank)
{
    TRY(require_rank(c, 0, 2, 2));
    TRY(require_rank(c, 1, 1, 1));
    TRY(require_rank(c, 2, 1, 1));
    Dim count = shape_dim(c->in[0]->shape, 0);
    TRY(merge_dim(c, &count, shape_dim(c->in[1]->shape, 0)));
    *rank = shape_dim(c->in[0]->shape, 1);
    return merge_dim(c, rank, shape_dim(c->in[2]->shape, 0));
}

static Status shape_dense_add(ShapeCtx *c)
{
    Dim rank = DIM_UNKNOWN;
    TRY(require_sparse(c, &rank));
    TRY(require_rank(c, 3, 1, MAX_DENSE_ADD_RANK));
    TRY(input_as_shape(c, 2, &c->out[0].shape));
    return merge_shape(c, &c->out[0].shape, c->in[3]->shape);
}

/* False if the index lies outside. */
static bool flatten_index(const int64_t *index, Shape shape, int64_t *flat)
{
    *flat = 0;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (index[axis] < 0 || index[axis] >= shape.dims[axis]) return false;
        *flat = *flat * shape.dims[axis] + index[axis];
    }
    return true;
}

static Status eval_dense_add(EvalCtx *c)
{
    const Tensor *dense = c->in[3];
    DType type = dense->dtype, working = working_type(type);
    if (type != DT_F32 && type != DT_F64 && !dtype_is_integer(type)) return eval_unsupported_type(c, type);
    const int64_t *indices = NULL;
    const void *values = NULL;
    void *sums = NULL;
    TRY(eval_input_ints(c, 0, &indices));
    TRY(eval_input_as(c, 1, working, &values));
    TRY(eval_scratch(c, dense->count, dtype_size(working), &sums));
    convert_elements(working, sums, type, dense->data, dense->count);
    for (int64_t i = 0, at = 0; i < c->in[1]->count; i++) {
        if (!flatten_index(indices + i * dense->shape.rank, dense->shape, &at))
            return reject(c, "index %lld lies outside the tensor", (long long)i);
        if (type == DT_F32)
            ((float *)sums)[at] += ((const float *)values)[i];
        else if (type == DT_F64)
            ((double *)sums)[at] += ((const double *)values)[i];
        else
            ((uint64_t *)sums)[at] += ((const uint64_t *)values)[i];
    }
    return eval_output_from(c, 0, working, sums);
}

static Status shape_sparse_reshape(ShapeCtx *c)
{
    TRY(require_rank(c, 0, 2, 2));
    TRY(require_rank(c, 1, 1, 1));
    TRY(require_rank(c, 2, 1, 1));
    Dim rank = shape_dim(c->in[2]->shape, 0);
    c->out[0].shape = shape_matrix(c->arena, shape_dim(c->in[0]->shape, 0), rank);
    c->out[1].shape = shape_vector(c->arena, rank);
    return ST_OK;
}

/* Works out the one size that may be given as -1. */
static Status complete_shape(EvalCtx *c, int64_t count, Dim *dims, int rank)
{
    int open = -1;
    int64_t product = 1;
    for (int axis = 0; axis < rank; axis++) {
        if (dims[axis] == -1 && open < 0)
            open = axis;
        else if (dims[axis] < 0 || !checked_mul(product, dims[axis], &product))
            return reject(c, "the new shape has a size that is negative or too large");
    }
    if (product == 0 || count % product || (open < 0 && product != count))
        return reject(c, "the new shape does not hold %lld elements", (long long)count);
    if (open >= 0) dims[open] = count / product;
    return ST_OK;
}

static Status eval_sparse_reshape(EvalCtx *c)
{
    int64_t old_rank = c->in[1]->count, rank = c->in[2]->count;
    if (old_rank < 1 || old_rank > MAX_RANK || rank < 1 || rank > MAX_RANK ||
        c->in[0]->shape.dims[1] != old_rank)
        return decline(c, "these ranks are not implemented");
    Shape old = {(int)old_rank, c->in[1]->data};
    if (shape_count(old) <= 0) return decline(c, "a shape without elements is not implemented");
    void *indices = NULL, *shape = NULL;
    TRY(eval_output(c, 0, &indices));
    TRY(eval_output(c, 1, &shape));
    Dim *dims = memcpy(shape, c->in[2]->data, (size_t)rank * sizeof(Dim));
    TRY(complete_shape(c, shape_count(old), dims, (int)rank));
    for (int64_t i = 0, flat = 0; i < c->in[0]->shape.dims[0]; i++) {
        if (!flatten_index((const int64_t *)c->in[0]->data + i * old_rank, old, &flat))
            return decline(c, "an index outside the shape is not implemented");
        for (int64_t axis = rank - 1; axis >= 0; flat /= dims[axis--])
            ((int64_t *)indices)[i * rank + axis] = flat % dims[axis];
    }
    return ST_OK;
}

static Status shape_fill_empty_rows(ShapeCtx *c)
{
    Dim rank = DIM_UNKNOWN;
    TRY(require_sparse(c, &rank));
    TRY(require_rank(c, 3, 0, 0));
    if (rank == 0) return reject(c, "a sparse scalar has no rows");
    Element row_count = fact_element(c->in[2], 0);
    if (row_count.known && row_count.value < 0) return reject(c, "the number of rows is negative");
    set_sparse_outputs(c, rank);
    c->out[2].shape = shape_vector(c->arena, element_as_dim(row_count));
    c->out[3].shape = shape_vector(c->arena, shape_dim(c->in[0]->shape, 0));
    return ST_OK;
}

/* Gives where each row starts in the output, and after the last one the total. Fills output 2. */
static Status place_rows(EvalCtx *c, int64_t row_count, int64_t **starts)
{
    void *memory = NULL, *is_empty = NULL;
    TRY(eval_output(c, 2, &is_empty));
    TRY(eval_scratch(c, row_count + 1, sizeof(int64_t), &memory));
    int64_t *counts = *starts = memory;
    for (int64_t i = 0; i < c->in[1]->count; i++) {
        int64_t row = ((const int64_t *)c->in[0]->data)[i * c->in[2]->count];
        if (row < 0 || row >= row_count) return reject(c, "row %lld lies outside the tensor", (long long)row);
        counts[row + 1]++;
    }
    for (int64_t row = 0; row < row_count; row++) {
        ((bool *)is_empty)[row] = counts[row + 1] == 0;
        counts[row + 1] = counts[row] + max_i64(counts[row + 1], 1);
    }
    return ST_OK;
}

static Status eval_fill_empty_rows(EvalCtx *c)
{
    int64_t rank = c->in[2]->count, row_count = tensor_int(c->in[2], 0), *next = NULL;
    size_t size = dtype_size(c->in[1]->dtype), index_size = (size_t)rank * sizeof(int64_t);
    TRY(place_rows(c, row_count, &next));
    void *indices = NULL, *values = NULL, *places = NULL;
    TRY(eval_output_shaped(c, 0, shape_matrix(c->arena, next[row_count], rank), &indices));
    TRY(eval_output_shaped(c, 1, shape_vector(c->arena, next[row_count]), &values));
    TRY(eval_output(c, 3, &places));
    for (int64_t i = 0; i < c->in[1]->count; i++) {
        const int64_t *index = const_element_at(c->in[0]->data, i, index_size);
        int64_t at = ((int64_t *)places)[i] = next[index[0]]++;
        memcpy(element_at(indices, at, index_size), index, index_size);
        memcpy(element_at(values, at, size), const_element_at(c->in[1]->data, i, size), size);
    }
    for (int64_t row = 0; row < row_count; row++) {
        if (!((const bool *)c->out[2]->data)[row]) continue;
        int64_t *index = memset(element_at(indices, next[row], index_size), 0, index_size);
        index[0] = row;
        memcpy(element_at(values, next[row], size), c->in[3]->data, size);
    }
    return ST_OK;
}

static Status shape_sparse_result(ShapeCtx *c)
{
    set_sparse_outputs(c, DIM_UNKNOWN);
    return ST_OK;
}

static Status shape_sparse_matrix(ShapeCtx *c)
{
    set_sparse_outputs(c, 2);
    return ST_OK;
}

static Status shape_like_values(ShapeCtx *c)
{
    c->out[0].shape = shape_vector(c->arena, shape_dim(c->in[0]->shape, 0));
    return ST_OK;
}

static Status shape_sparse_reorder(ShapeCtx *c)
{
    c->out[0].shape = c->in[0]->shape;
    c->out[1].shape = c->in[1]->shape;
    return ST_OK;
}

static Status shape_sparse_matmul(ShapeCtx *c)
{
    Dim height = element_as_dim(fact_element(c->in[2], node_attr_bool(c->node, "adjoint_a")));
    c->out[0].shape =
        shape_matrix(c->arena, height, shape_dim(c->in[3]->shape, !node_attr_bool(c->node, "adjoint_b")));
    return ST_OK;
}

static Status shape_ragged_range(ShapeCtx *c)
{
    c->out[0].shape = c->out[1].shape = shape_of_rank(c, 1);
    return ST_OK;
}

static const OpDef rows[] = {
    EXACT_ROW(SparseTensorDenseAdd, shape_dense_add, eval_dense_add),
    EXACT_ROW(SparseReshape, shape_sparse_reshape, eval_sparse_reshape),
    EXACT_ROW(SparseFillEmptyRows, shape_fill_empty_rows, eval_fill_empty_rows),
    PURE_ROW(SparseFillEmptyRowsGrad, NULL),
    PURE_ROW(SparseReorder, shape_sparse_reorder),
    PURE_ROW(SparseTensorDenseMatMul, shape_sparse_matmul),
    PURE_ROW(SparseAdd, shape_sparse_result),
    PURE_ROW(SparseConcat, shape_sparse_result),
    PURE_ROW(SparseSlice, shape_sparse_result),
    PURE_ROW(SparseSplit, NULL),
    PURE_ROW(SparseReduceSum, NULL),
    PURE_ROW(SparseReduceMax, NULL),
    PURE_ROW(SparseReduceSumSparse, shape_sparse_result),
    PURE_ROW(SparseReduceMaxSparse, shape_sparse_result),
    PURE_ROW(SparseSoftmax, shape_like_values),
    PURE_ROW(SparseDenseCwiseAdd, shape_like_values),
    PURE_ROW(SparseDenseCwiseMul, shape_like_values),
    PURE_ROW(SparseDenseCwiseDiv, shape_like_values),
    PURE_ROW(SparseSparseMaximum, NULL),
    PURE_ROW(SparseSparseMinimum, NULL),
    PURE_ROW(SparseCross, shape_sparse_matrix),
    PURE_ROW(SparseCrossV2, shape_sparse_matrix),
    PURE_ROW(SparseCrossHashed, shape_sparse_matrix),
    PURE_ROW(SerializeSparse, NULL),
    PURE_ROW(SerializeManySparse, NULL),
    PURE_ROW(DeserializeSparse, shape_sparse_result),
    PURE_ROW(DeserializeManySparse, shape_sparse_result),

    PURE_ROW(DenseToDenseSetOperation, shape_sparse_result),
    PURE_ROW(DenseToSparseSetOperation, shape_sparse_result),
    PURE_ROW(SparseToSparseSetOperation, shape_sparse_result),
    PURE_ROW(SetSize, NULL),

    PURE_ROW(RaggedRange, shape_ragged_range),
    PURE_ROW(RaggedGather, NULL),
    PURE_ROW(RaggedCross, NULL),
    PURE_ROW(RaggedTensorToTensor, NULL),
    PURE_ROW(RaggedTensorToSparse, shape_sparse_result),
    PURE_ROW(RaggedTensorToVariant, NULL),
    PURE_ROW(RaggedTensorFromVariant, NULL),
    PURE_ROW(RaggedFillEmptyRows, NULL),
};

const OpFamily sparse_family = {"sparse", rows, COUNT(rows)};
