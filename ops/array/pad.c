/* Padding with a constant, or with a reflection. */
#include "ops/array/movement.h"

/* A reflection skips the edge, and a symmetric padding repeats it. */
static int64_t edge_skipped(const Node *node)
{
    return str_is(node_attr_string(node, "mode"), "REFLECT");
}

static Status add_padding(ShapeCtx *c, Dim own, Element amount, Dim *total)
{
    if (amount.known && amount.value < 0) return reject(c, "a padding is negative");
    if (node_is(c->node, OP_MirrorPad) && amount.known && dim_is_known(own) &&
        amount.value > own - edge_skipped(c->node))
        return reject(c, "a padding is wider than what it mirrors");
    *total = dim_add(*total, amount.value);
    return ST_OK;
}

static Status shape_of_pad(ShapeCtx *c)
{
    Shape input = c->in[0]->shape, paddings = c->in[1]->shape;
    Dim rank = rank_as_dim(input), dims[MAX_RANK];
    TRY(require_rank(c, 1, 2, 2));
    TRY(merge_dim(c, &rank, shape_dim(paddings, 0)));
    TRY(merge_dim(c, &(Dim){2}, shape_dim(paddings, 1)));
    if (c->input_count > 2) TRY(require_rank(c, 2, 0, 0));
    if (!dim_is_known(rank) || rank > MAX_RANK) return ST_OK;
    for (int64_t axis = 0; axis < rank; axis++) {
        dims[axis] = shape_dim(input, axis);
        for (int side = 0; side < 2; side++)
            TRY(add_padding(c, shape_dim(input, axis), fact_element(c->in[1], 2 * axis + side), &dims[axis]));
    }
    c->out[0].shape = shape_make(c->arena, (int)rank, dims);
    return ST_OK;
}

/* Fills the `width` indices from `first` on along `axis` with those from `source` down. */
static void reflect(const Tensor *padded, void *elements, int axis, int64_t first, int64_t source,
                    int64_t width)
{
    View to = view_dense(padded->shape), from = to;
    to.offset = first * to.strides[axis];
    from.offset = source * to.strides[axis];
    from.strides[axis] = -to.strides[axis];
    DimList margin = {0};
    dims_append(&margin, padded->shape);
    margin.dims[axis] = width;
    copy_view(elements, &to, elements, &from, (Shape){margin.rank, margin.dims}, element_size(padded));
}

static Status eval_pad(EvalCtx *c)
{
    const Tensor *input = c->in[0];
    void *out;
    TRY(eval_filled_output(c, c->input_count > 2 ? c->in[2] : NULL, &out));
    const Tensor *padded = c->out[0];
    int64_t before[MAX_RANK];
    for (int64_t axis = 0; axis < input->shape.rank; axis++) before[axis] = tensor_int(c->in[1], 2 * axis);
    place_block(out, padded->shape, before, input);
    if (!node_is(c->node, OP_MirrorPad) || padded->count == 0) return ST_OK;

    int64_t skipped = edge_skipped(c->node);
    for (int axis = 0; axis < input->shape.rank; axis++) {
        int64_t end = before[axis] + input->shape.dims[axis];
        reflect(padded, out, axis, 0, 2 * before[axis] - 1 + skipped, before[axis]);
        reflect(padded, out, axis, end, end - 1 - skipped, padded->shape.dims[axis] - end);
    }
    return ST_OK;
}

static const OpDef rows[] = {
    COMMON_MOVEMENT(OP_Pad, shape_of_pad, eval_pad, .family = FAMILY_PAD),
    COMMON_MOVEMENT(OP_PadV2, shape_of_pad, eval_pad, .family = FAMILY_PAD),
    MOVEMENT(OP_MirrorPad, shape_of_pad, eval_pad, .family = FAMILY_PAD, .moves = INPUT_0),
    PURE(OP_MirrorPadGrad, 0, NULL, NULL),
};

const OpGroup pad_group = {"Padding", rows, COUNT(rows)};
