/* Ops that sort, pick or multiply the entries of a sparse tensor, or make one from a ragged tensor. */
#include <stdlib.h>

#include "ops/array/indexing.h"
#include "ops/data/groups.h"
#include "ops/nn/reals.h"

enum { INDICES, VALUES, DENSE_SHAPE, SORT_COST = 16 };

typedef struct Entry {
    int64_t position, number;
} Entry;

static int by_position(const void *first, const void *second)
{
    const Entry *a = first, *b = second;
    return (a->position > b->position) - (a->position < b->position);
}

/* Gives the chosen entries, with `corner` taken from each index unless it is NULL. */
static Status give_entries(EvalCtx *c, const Entry *entries, int64_t count, const int64_t *corner)
{
    int64_t rank = c->in[DENSE_SHAPE]->count, *indices = NULL;
    const int64_t *given = c->in[INDICES]->data;
    void *values = NULL;
    TRY(eval_output_shaped(c, 0, shape_matrix(c->arena, count, rank), (void **)&indices));
    TRY(eval_output_shaped(c, 1, shape_vector(c->arena, count), &values));
    for (int64_t i = 0; i < count; i++) {
        for (int64_t axis = 0; axis < rank; axis++)
            indices[i * rank + axis] = given[entries[i].number * rank + axis] - (corner ? corner[axis] : 0);
        copy_elements(values, i, c->in[VALUES], entries[i].number, 1);
    }
    return ST_OK;
}

/* Each entry with its position in the dense tensor. */
static Status read_entries(EvalCtx *c, Entry **entries)
{
    const Tensor *sizes = c->in[DENSE_SHAPE];
    Shape shape = shape_make(c->arena, (int)min_i64(sizes->count, MAX_RANK + 1), sizes->data);
    Slices slices;
    if (shape.rank < 1 || shape_count(shape) < 0 ||
        locate_slices(c, INDICES, c->in[INDICES]->shape, shape, &slices) != ST_OK)
        return decline(c, "an index lies outside the shape");
    TRY(eval_scratch(c, slices.count, sizeof(Entry), (void **)entries));
    for (int64_t i = 0; i < slices.count; i++) (*entries)[i] = (Entry){slices.starts[i], i};
    return ST_OK;
}

static Status shape_reorder(ShapeCtx *c)
{
    TRY(read_sparse_inputs(c, &c->out[0].shape));
    c->out[1].shape = c->in[VALUES]->shape;
    return ST_OK;
}

static Status eval_reorder(EvalCtx *c)
{
    Entry *entries = NULL;
    int64_t count = c->in[VALUES]->count;
    TRY(read_entries(c, &entries));
    TRY(eval_charge(c, count, SORT_COST));
    qsort(entries, (size_t)count, sizeof *entries, by_position);
    for (int64_t i = 1; i < count; i++)
        if (entries[i].position == entries[i - 1].position)
            return decline(c, "the order of equal indices is not specified");
    return give_entries(c, entries, count, NULL);
}

static Status shape_slice_entries(ShapeCtx *c)
{
    Shape indices;
    TRY(read_sparse_inputs(c, &indices));
    Dim rank = shape_dim(indices, 1);
    TRY(merge_vector_length(c, 3, &rank));
    TRY(merge_vector_length(c, 4, &rank));
    set_sparse_outputs(c, rank);
    return ST_OK;
}

static Status eval_slice_entries(EvalCtx *c)
{
    const int64_t *indices = c->in[INDICES]->data, *shape = c->in[DENSE_SHAPE]->data,
                  *corner = c->in[3]->data, *wanted = c->in[4]->data;
    int64_t rank = c->in[DENSE_SHAPE]->count, sizes[MAX_RANK], count = 0;
    Entry *entries = NULL;
    TRY(read_entries(c, &entries));
    for (int64_t axis = 0; axis < rank; axis++) {
        if (corner[axis] < 0 || dim_add(corner[axis], wanted[axis]) < 0 || wanted[axis] < 0)
            return decline(c, "a bound is out of range");
        sizes[axis] = max_i64(0, min_i64(wanted[axis], shape[axis] - corner[axis]));
    }
    for (int64_t i = 0; i < c->in[VALUES]->count; i++) {
        bool is_inside = true;
        for (int64_t axis = 0; axis < rank; axis++)
            is_inside &= indices[i * rank + axis] >= corner[axis] &&
                         indices[i * rank + axis] - corner[axis] < sizes[axis];
        if (is_inside) entries[count++] = entries[i];
    }
    TRY(give_entries(c, entries, count, corner));
    return eval_output_ints(c, 2, rank, sizes);
}

static Status shape_sparse_matmul(ShapeCtx *c)
{
    Dim height = element_as_dim(fact_element(c->in[2], node_attr_bool(c->node, "adjoint_a")));
    c->out[0].shape =
        shape_matrix(c->arena, height, shape_dim(c->in[3]->shape, !node_attr_bool(c->node, "adjoint_b")));
    return ST_OK;
}

static Status eval_sparse_matmul(EvalCtx *c)
{
    const Tensor *dense = c->in[3];
    int flips_a = node_attr_bool(c->node, "adjoint_a"), flips_b = node_attr_bool(c->node, "adjoint_b");
    if (c->in[VALUES]->shape.rank != 1 || dense->shape.rank != 2 ||
        !shape_same(c->in[DENSE_SHAPE]->shape, shape_vector(c->arena, 2)) ||
        !shape_same(c->in[INDICES]->shape, shape_matrix(c->arena, c->in[VALUES]->count, 2)) ||
        tensor_int(c->in[DENSE_SHAPE], !flips_a) != dense->shape.dims[flips_b] ||
        tensor_int(c->in[DENSE_SHAPE], flips_a) < 0)
        return reject(c, "the operands are not two matrices that fit");
    if (dense->dtype != DT_F32 && dense->dtype != DT_F64) return eval_unsupported_type(c, dense->dtype);
    int64_t height = c->inferred[0].shape.dims[0], width = c->inferred[0].shape.dims[1],
            depth = dense->shape.dims[flips_b];
    const int64_t *indices = NULL;
    const double *a = NULL, *b = NULL;
    double *out = NULL;
    TRY(eval_charge(c, c->in[VALUES]->count, width));
    TRY(eval_input_ints(c, INDICES, &indices));
    TRY(input_reals(c, VALUES, 1, &a));
    TRY(input_reals(c, 3, 1, &b));
    TRY(result_reals(c, 0, &out));
    for (int64_t i = 0; i < c->in[VALUES]->count && height && dense->count; i++) {
        int64_t row = indices[2 * i + flips_a], k = indices[2 * i + !flips_a];
        if (row < 0 || row >= height || k < 0 || k >= depth)
            return reject(c, "an index lies outside the shape");
        for (int64_t column = 0; column < width; column++)
            out[row * width + column] += a[i] * b[flips_b ? column * depth + k : k * width + column];
    }
    return output_reals(c, 0, out);
}

static Status shape_ragged_to_sparse(ShapeCtx *c)
{
    Shape values = c->in[c->input_count - 1]->shape;
    set_sparse_outputs(c, values.rank < 1 ? DIM_UNKNOWN : values.rank + c->input_count - 1);
    return ST_OK;
}

/* Each level of splits puts the rows of the next, and at last the values, in rows of its own. */
static Status eval_ragged_to_sparse(EvalCtx *c)
{
    int levels = c->input_count - 1;
    const Tensor *values = c->in[levels];
    int rank = levels + values->shape.rank;
    if (values->shape.rank < 1 || levels < 1 || rank > MAX_RANK)
        return decline(c, "the ranks are out of range");
    const int64_t *splits[MAX_RANK];
    int64_t sizes[MAX_RANK] = {c->in[0]->count - 1}, rows[MAX_RANK] = {0}, *indices = NULL;
    for (int level = 0; level < levels; level++) {
        TRY(eval_row_splits(c, level,
                            level + 1 < levels ? c->in[level + 1]->count - 1 : values->shape.dims[0],
                            &splits[level]));
        for (int64_t i = 1; i < c->in[level]->count; i++)
            sizes[level + 1] = max_i64(sizes[level + 1], splits[level][i] - splits[level][i - 1]);
    }
    Shape item = shape_from(values->shape, 1);
    for (int axis = 0; axis < item.rank; axis++) sizes[levels + 1 + axis] = item.dims[axis];
    TRY(eval_output_rows(c, 0, values->count, (void **)&indices));
    for (int64_t i = 0, item_size = shape_count(item); i < values->count; i++, indices += rank) {
        rows[levels] = i / item_size;
        for (int level = levels - 1; level >= 0; level--) {
            while (splits[level][rows[level] + 1] <= rows[level + 1]) rows[level]++;
            indices[level + 1] = rows[level + 1] - splits[level][rows[level]];
        }
        indices[0] = rows[0];
        unravel_index(i % item_size, item, indices + levels + 1);
    }
    c->out[1] = tensor_reshaped(c->arena, values, shape_vector(c->arena, values->count));
    return eval_output_ints(c, 2, rank, sizes);
}

static const OpDef rows[] = {
    MOVEMENT(OP_SparseReorder, shape_reorder, eval_reorder),
    MOVEMENT(OP_SparseSlice, shape_slice_entries, eval_slice_entries),
    PURE(OP_SparseTensorDenseMatMul, 0, shape_sparse_matmul, eval_sparse_matmul, .import_form = "2 1 [2] 2"),
    MOVEMENT(OP_RaggedTensorToSparse, shape_ragged_to_sparse, eval_ragged_to_sparse),
};

const OpGroup sparse_selection_group = {"Entries of sparse tensors", rows, COUNT(rows)};
