/* Reading elements by index. An index that is out of range fails, as it does on TensorFlow's CPU. */
#include <inttypes.h>

#include "ops/array/indexing.h"

static Status reject_index(EvalCtx *c, int64_t index, Dim size)
{
    if (str_is(node_attr_string(c->node, "bad_indices_policy"), "IGNORE"))
        return decline(c, "an index is out of range, and is to be ignored");
    return reject(c, "index %" PRId64 " is out of range for size %" PRId64, index, size);
}

/* The number of leading axes that the indices share with the tensor. */
static int64_t batch_rank(const Node *node, int indices_rank)
{
    int64_t count = node_is(node, OP_GatherV2) ? node_attr_int(node, "batch_dims") : 0;
    return count < 0 ? count + indices_rank : count;
}

static void track_gather(ShapeCtx *c)
{
    Element *entries = c->in[0]->elements && c->in[0]->shape.rank == 1 ? track_output(c, 0) : NULL;
    for (int64_t i = 0; entries && i < shape_count(c->out[0].shape); i++) {
        Element index = fact_element(c->in[1], i);
        if (index.known) entries[i] = fact_element(c->in[0], index.value);
    }
}

static Status shape_of_gather(ShapeCtx *c)
{
    TRY(require_min_rank(c, 0, 1));
    Shape params = c->in[0]->shape, indices = c->in[1]->shape;
    int axis = 0;
    if (c->input_count > 2) {
        TRY(require_rank(c, 2, 0, 0));
        TRY(input_as_axis(c, 2, params.rank, &axis));
    }
    if (params.rank == RANK_UNKNOWN || indices.rank == RANK_UNKNOWN) return ST_OK;
    int64_t batch = batch_rank(c->node, indices.rank);
    if (batch < 0 || batch > indices.rank || batch > (axis < 0 ? params.rank - 1 : axis))
        return reject(c, "batch_dims is out of range");
    if (axis < 0) {
        c->out[0].shape = shape_make(c->arena, params.rank - 1 + indices.rank - (int)batch, NULL);
        return ST_OK;
    }
    DimList dims = {0};
    dims_append(&dims, shape_slice(params, 0, axis));
    for (int i = 0; i < batch; i++) TRY(merge_dim(c, &dims.dims[i], indices.dims[i]));
    dims_append(&dims, shape_from(indices, (int)batch));
    dims_append(&dims, shape_from(params, axis + 1));
    c->out[0].shape = dims_shape(c->arena, &dims);
    track_gather(c);
    return ST_OK;
}

static Status eval_gather(EvalCtx *c)
{
    const Tensor *params = c->in[0];
    const int64_t *indices;
    void *out;
    TRY(eval_input_ints(c, 1, &indices));
    TRY(eval_output(c, 0, &out));
    if (c->out[0]->count == 0) return ST_OK;

    Shape shape = params->shape;
    int axis = c->input_count > 2 ? checked_axis(tensor_int(c->in[2], 0), shape.rank) : 0;
    int64_t batches = dims_product(shape, 0, (int)batch_rank(c->node, c->in[1]->shape.rank));
    int64_t outer = dims_product(shape, 0, axis), inner = dims_product(shape, axis + 1, shape.rank);
    int64_t length = shape.dims[axis], picks = c->in[1]->count / batches;
    for (int64_t row = 0; row < outer; row++) {
        const int64_t *picked = indices + row / (outer / batches) * picks;
        for (int64_t i = 0; i < picks; i++) {
            if (picked[i] < 0 || picked[i] >= length) return reject_index(c, picked[i], length);
            tensor_read(params, (row * length + picked[i]) * inner, inner,
                        element_at(out, (row * picks + i) * inner, element_size(params)));
        }
    }
    return ST_OK;
}

Status shape_of_slices(Shape indices, Shape indexed, Shape *slices, Arena *arena, Error *err)
{
    Dim depth = shape_dim(indices, -1);
    *slices = SHAPE_UNKNOWN;
    if (!dim_is_known(depth) || indexed.rank == RANK_UNKNOWN) return ST_OK;
    if (depth > indexed.rank)
        return fail(err, ST_INVALID, "an index has more entries than the tensor has axes");
    DimList dims = {0};
    dims_append(&dims, shape_slice(indices, 0, indices.rank - 1));
    dims_append(&dims, shape_from(indexed, (int)depth));
    *slices = dims_shape(arena, &dims);
    return ST_OK;
}

Status locate_slices(EvalCtx *c, int input, Shape layout, Shape shape, Slices *slices)
{
    int depth = (int)shape_dim(layout, -1);
    int64_t count = dims_product(layout, 0, layout.rank - 1);
    if (count == DIM_UNKNOWN) return decline(c, "there are too many indices");
    if (count > 0 && shape_count(shape) == 0) return reject(c, "the tensor to index is empty");
    const int64_t *index;
    int64_t *starts;
    TRY(eval_input_ints(c, input, &index));
    TRY(eval_scratch_ints(c, count, &starts));
    View dense = view_dense(shape);
    for (int64_t i = 0; i < count; i++) {
        for (int axis = 0; axis < depth; axis++, index++) {
            if (*index < 0 || *index >= shape.dims[axis]) return reject_index(c, *index, shape.dims[axis]);
            starts[i] += *index * dense.strides[axis];
        }
    }
    *slices = (Slices){count, dims_product(shape, depth, shape.rank), starts};
    return ST_OK;
}

static Status shape_of_gather_nd(ShapeCtx *c)
{
    TRY(require_min_rank(c, 0, 1));
    TRY(require_min_rank(c, 1, 1));
    return shape_of_slices(c->in[1]->shape, c->in[0]->shape, &c->out[0].shape, c->arena, c->err);
}

static Status eval_gather_nd(EvalCtx *c)
{
    void *out;
    Slices slices;
    TRY(eval_output(c, 0, &out));
    TRY(locate_slices(c, 1, c->in[1]->shape, c->in[0]->shape, &slices));

    for (int64_t i = 0; i < slices.count; i++)
        tensor_read(c->in[0], slices.starts[i], slices.length,
                    element_at(out, i * slices.length, element_size(c->in[0])));
    return ST_OK;
}

static Dim gathered_size(const Node *node)
{
    int64_t axis = 0;
    if (node->data_count > 2 && !fact_int(input_fact(node, 2), &axis)) return DIM_UNKNOWN;
    return shape_dim(input_fact(node, 0)->shape, axis);
}

static const OpDef rows[] = {
    PURE(OP_Gather, TRAIT_EXACT | TRAIT_COPIES, shape_of_gather, eval_gather, .family = FAMILY_GATHER,
         .moves = INPUT_0, .indices = INPUT_1, .index_bound = gathered_size),
    PURE(OP_GatherV2, TRAIT_EXACT | TRAIT_COPIES, shape_of_gather, eval_gather, .family = FAMILY_GATHER,
         .moves = INPUT_0, .names_axes = LAST_INPUT, .indices = INPUT_1, .index_bound = gathered_size),
    PURE(OP_GatherNd, TRAIT_EXACT | TRAIT_COPIES, shape_of_gather_nd, eval_gather_nd, .family = FAMILY_GATHER,
         .moves = INPUT_0),
};

const OpGroup gather_group = {"Gathering", rows, COUNT(rows)};
