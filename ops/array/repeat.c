/* Ops that repeat elements. A tensor of one repeated element is a splat, which takes no memory. */
#include "ops/array/movement.h"

static Status eval_splat(EvalCtx *c, const void *element)
{
    const Fact *out = &c->inferred[0];
    int64_t count = shape_count(out->shape), size = (int64_t)dtype_size(out->dtype), bytes;
    if (size == 0 || dtype_kind(out->dtype) == KIND_HANDLE) return eval_unsupported_type(c, out->dtype);
    if (!shape_is_known(out->shape) || count == DIM_UNKNOWN || !checked_mul(count, size, &bytes))
        return decline(c, "the result has too many elements or axes");
    c->out[0] = tensor_splat(c->arena, out->dtype, out->shape, element);
    return ST_OK;
}

/* For old graphs' sake, the sizes may be a scalar and the value a vector of one. */
static Status shape_of_fill(ShapeCtx *c)
{
    TRY(require_rank(c, 0, 0, 1));
    TRY(require_rank(c, 1, 0, 1));
    TRY(require_one_element(c, 1));
    TRY(input_as_shape(c, 0, &c->out[0].shape));
    if (c->in[1]->elements && shape_is_known(c->out[0].shape))
        track_view(c, 0, c->in[1], &(View){0}, c->out[0].shape);
    return ST_OK;
}

static Status eval_fill(EvalCtx *c)
{
    return eval_splat(c, c->in[1]->data);
}

static Status shape_of_constant_like(ShapeCtx *c)
{
    DType type = c->out[0].dtype;
    c->out[0].shape = c->in[0]->shape;
    if (node_is(c->node, OP_ZerosLike)) {
        set_uniform_output(c, 0, NULL);
    } else if (working_type(type) != DT_INVALID) {
        Complex *one = NEW(c->arena, Complex);
        convert_elements(type, one, DT_I64, &(int64_t){1}, 1);
        set_uniform_output(c, 0, one);
    }
    return ST_OK;
}

static Status shape_of_tile(ShapeCtx *c)
{
    Shape input = c->in[0]->shape, multiples;
    Dim rank = rank_as_dim(input);
    TRY(merge_vector_length(c, 1, &rank));
    TRY(input_as_shape(c, 1, &multiples));
    if (!dim_is_known(rank) || rank > MAX_RANK) return ST_OK;
    Dim dims[MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        dims[axis] = dim_mul(shape_dim(input, axis), shape_dim(multiples, axis));
    c->out[0].shape = shape_make(c->arena, (int)rank, dims);
    return ST_OK;
}

static Status shape_of_broadcast_to(ShapeCtx *c)
{
    TRY(require_rank(c, 1, 1, 1));
    TRY(input_as_shape(c, 1, &c->out[0].shape));
    Shape target = c->out[0].shape;
    if (target.rank != RANK_UNKNOWN) TRY(require_rank(c, 0, 0, target.rank));
    return broadcast_shape(c, &target, c->in[0]->shape);
}

/* Tile and BroadcastTo: each axis of the result is some number of copies of the input's. */
static Status eval_repeat(EvalCtx *c)
{
    const Tensor *input = c->in[0];
    Shape shape = c->inferred[0].shape;
    if (node_is(c->node, OP_BroadcastTo) && shape_is_known(shape) &&
        !shape_broadcasts_into(input->shape, shape))
        return reject(c, "the input is larger than the target shape");
    if (input->count == 1 && dtype_kind(input->dtype) != KIND_HANDLE) return eval_splat(c, input->data);
    if (shape_count(shape) <= 0) return eval_splat(c, NULL);

    View source = view_broadcast(input->shape, shape.rank), view = {0};
    Dim dims[WALK_RANK];
    for (int axis = 0, missing = shape.rank - input->shape.rank; axis < shape.rank; axis++) {
        Dim own = axis < missing ? 1 : input->shape.dims[axis - missing];
        int copies = 2 * axis;
        dims[copies] = shape.dims[axis] / own;
        dims[copies + 1] = own;
        view.strides[copies + 1] = source.strides[axis];
    }
    return eval_view(c, 0, input, &view, (Shape){2 * shape.rank, dims});
}

static int one_hot_axis(const Node *node, int indices_rank)
{
    int64_t axis = node_attr_int(node, "axis");
    return axis == -1 ? indices_rank : axis >= 0 && axis <= indices_rank ? (int)axis : -1;
}

static Status shape_of_one_hot(ShapeCtx *c)
{
    for (int i = 1; i < c->input_count; i++) TRY(require_rank(c, i, 0, 0));
    Shape indices = c->in[0]->shape;
    Element depth = fact_element(c->in[1], 0);
    if (depth.known && depth.value < 0) return reject(c, "the depth is negative");
    if (indices.rank == RANK_UNKNOWN) return ST_OK;
    int axis = one_hot_axis(c->node, indices.rank);
    if (axis < 0) return reject(c, "the axis is out of range");
    c->out[0].shape = shape_inserting(c->arena, indices, axis, depth.value);
    return ST_OK;
}

static Status eval_one_hot(EvalCtx *c)
{
    const int64_t *indices;
    void *out;
    TRY(eval_input_ints(c, 0, &indices));
    TRY(eval_filled_output(c, c->in[3], &out));
    Shape shape = c->in[0]->shape;
    int64_t depth = tensor_int(c->in[1], 0),
            inner = dims_product(shape, one_hot_axis(c->node, shape.rank), shape.rank);
    size_t size = element_size(c->out[0]);
    for (int64_t i = 0; i < c->in[0]->count; i++)
        if (indices[i] >= 0 && indices[i] < depth)
            memcpy(element_at(out, (i / inner * depth + indices[i]) * inner + i % inner, size),
                   c->in[2]->data, size);
    return ST_OK;
}

static Dim one_hot_depth(const Node *node)
{
    int64_t depth = 0;
    return fact_int(input_fact(node, 1), &depth) ? depth : DIM_UNKNOWN;
}

enum {
    CONSTANT_LIKE = TRAIT_EXACT | TRAIT_TOTAL | TRAIT_COPIES | TRAIT_XLA_AGREES | TRAIT_SAME_SHAPE |
                    TRAIT_READS_ONLY_SHAPE
};

static Status import_broadcast_to(ShapeCtx *c)
{
    for (int axis = -c->in[0]->shape.rank; axis < 0; axis++) {
        Dim size = shape_dim(c->in[0]->shape, axis);
        if (size > 1) TRY(merge_dim(c, &size, shape_dim(c->out[0].shape, axis)));
    }
    return ST_OK;
}

static const OpDef rows[] = {
    PURE(OP_Fill, TRAIT_EXACT | TRAIT_COPIES | TRAIT_XLA_AGREES, shape_of_fill, eval_fill,
         .family = FAMILY_REPEAT, .moves = INPUT_1, .spells_shape = INPUT_0, .import_form = "1 0"),
    PURE(OP_ZerosLike, CONSTANT_LIKE, shape_of_constant_like, eval_inferred),
    PURE(OP_OnesLike, CONSTANT_LIKE, shape_of_constant_like, eval_inferred),
    COMMON_MOVEMENT(OP_Tile, shape_of_tile, eval_repeat, .family = FAMILY_REPEAT, .moves = INPUT_0),
    COMMON_MOVEMENT(OP_BroadcastTo, shape_of_broadcast_to, eval_repeat, .family = FAMILY_REPEAT,
                    .moves = INPUT_0, .spells_shape = INPUT_1, .import_check = import_broadcast_to),
    PURE(OP_OneHot, TRAIT_EXACT | TRAIT_COPIES, shape_of_one_hot, eval_one_hot, .indices = INPUT_0,
         .index_bound = one_hot_depth),
};

const OpGroup repeat_group = {"Filling and repeating", rows, COUNT(rows)};
