/* The ops on sparse tensors, ragged tensors and sets that have no kernel. ops/array/ has the others. */
#include "ops/data/groups.h"

static Status shape_sparse_result(ShapeCtx *c)
{
    set_sparse_outputs(c, DIM_UNKNOWN);
    return ST_OK;
}

static Status shape_like_values(ShapeCtx *c)
{
    c->out[0].shape = shape_vector(c->arena, shape_dim(c->in[0]->shape, 0));
    return ST_OK;
}

static const OpDef rows[] = {
    PURE_ROW(SparseFillEmptyRowsGrad, NULL),
    PURE_ROW(SparseAdd, shape_sparse_result),
    PURE_ROW(SparseConcat, shape_sparse_result),
    PURE_ROW(SparseSplit, NULL),
    PURE_ROW(SparseReduceSum, NULL),
    PURE_ROW(SparseReduceMax, NULL),
    PURE_ROW(SparseReduceSumSparse, shape_sparse_result),
    PURE_ROW(SparseReduceMaxSparse, shape_sparse_result),
    PURE(OP_SparseSoftmax, 0, shape_like_values, NULL, .import_form = "2 1 1"),
    PURE(OP_SparseDenseCwiseAdd, 0, shape_like_values, NULL, .import_form = "2"),
    PURE(OP_SparseDenseCwiseMul, 0, shape_like_values, NULL, .import_form = "2"),
    PURE(OP_SparseDenseCwiseDiv, 0, shape_like_values, NULL, .import_form = "2"),
    PURE_ROW(SparseSparseMaximum, NULL),
    PURE_ROW(SparseSparseMinimum, NULL),
    PURE_ROW(SerializeSparse, NULL),
    PURE_ROW(SerializeManySparse, NULL),
    PURE_ROW(DeserializeSparse, shape_sparse_result),
    PURE_ROW(DeserializeManySparse, shape_sparse_result),

    PURE_ROW(DenseToSparseSetOperation, shape_sparse_result),
    PURE_ROW(SparseToSparseSetOperation, shape_sparse_result),
    PURE_ROW(SetSize, NULL),

    PURE_ROW(RaggedTensorToVariant, NULL),
    PURE_ROW(RaggedTensorFromVariant, NULL),
    PURE_ROW(RaggedFillEmptyRows, NULL),
};

const OpGroup sparse_group = {"sparse, without kernels", rows, COUNT(rows)};
