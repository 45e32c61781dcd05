/* Joining tensors along an axis, and splitting them. Either way, the whole is a matrix with a row for each
 * index before the axis, and each part is a band of its columns. */
#include "ops/array/movement.h"

/* The inputs of a node that are joined. */
typedef struct Parts {
    int first, count;
} Parts;

static Parts parts_of(const Node *node, int input_count)
{
    return (Parts){node_is(node, OP_Concat), input_count - !node_is(node, OP_Pack)};
}

static int concat_axis_input(const Node *node, int input_count)
{
    return node_is(node, OP_Concat) ? 0 : input_count - 1;
}

static void track_join(ShapeCtx *c, int axis)
{
    Element *entries = track_output(c, 0);
    if (!entries) return;
    Parts parts = parts_of(c->node, c->input_count);
    int64_t rows = dims_product(c->out[0].shape, 0, axis);
    for (int64_t row = 0; row < rows; row++) {
        for (int i = parts.first; i < parts.first + parts.count; i++) {
            Dim length = node_is(c->node, OP_Pack) ? 1 : shape_dim(c->in[i]->shape, axis);
            int64_t width = length * dims_product(c->out[0].shape, axis + 1, c->out[0].shape.rank);
            for (int64_t column = 0; column < width; column++)
                *entries++ = fact_element(c->in[i], row * width + column);
        }
    }
}

static Status join(EvalCtx *c, int axis)
{
    void *out;
    TRY(eval_output(c, 0, &out));
    const Tensor *whole = c->out[0];
    if (whole->count == 0) return ST_OK;
    Parts parts = parts_of(c->node, c->input_count);
    int64_t rows = dims_product(whole->shape, 0, axis);
    View band = {.strides = {whole->count / rows, 1}};
    for (int i = parts.first; i < parts.first + parts.count; i++) {
        Shape matrix = {2, (Dim[]){rows, c->in[i]->count / rows}};
        View dense = view_dense(matrix);
        copy_view(out, &band, c->in[i]->data, &dense, matrix, element_size(whole));
        band.offset += matrix.dims[1];
    }
    return ST_OK;
}

static Status common_rank(ShapeCtx *c, Parts parts, int *rank)
{
    *rank = RANK_UNKNOWN;
    for (int i = parts.first; i < parts.first + parts.count; i++) {
        if (*rank == RANK_UNKNOWN) *rank = c->in[i]->shape.rank;
        TRY(require_rank(c, i, *rank, *rank));
    }
    return ST_OK;
}

static Status shape_of_concat(ShapeCtx *c)
{
    Parts parts = parts_of(c->node, c->input_count);
    if (parts.count < 1) return reject(c, "there is nothing to join");
    int rank, axis;
    TRY(common_rank(c, parts, &rank));
    TRY(input_as_axis(c, concat_axis_input(c->node, c->input_count), rank, &axis));
    if (axis < 0) {
        c->out[0].shape = shape_or_rank(c->arena, SHAPE_UNKNOWN, rank);
        return ST_OK;
    }
    Dim dims[MAX_RANK];
    for (int d = 0; d < rank; d++) dims[d] = d == axis ? 0 : DIM_UNKNOWN;
    for (int i = parts.first; i < parts.first + parts.count; i++) {
        Shape part = c->in[i]->shape;
        dims[axis] = dim_add(dims[axis], shape_dim(part, axis));
        for (int d = 0; d < part.rank; d++)
            if (d != axis) TRY(merge_dim(c, &dims[d], part.dims[d]));
    }
    c->out[0].shape = shape_make(c->arena, rank, dims);
    track_join(c, axis);
    return ST_OK;
}

static Status eval_concat(EvalCtx *c)
{
    int64_t axis = tensor_int(c->in[concat_axis_input(c->node, c->input_count)], 0);
    return join(c, checked_axis(axis, c->inferred[0].shape.rank));
}

static Status shape_of_pack(ShapeCtx *c)
{
    Shape part = SHAPE_UNKNOWN;
    for (int i = 0; i < c->input_count; i++) TRY(merge_shape(c, &part, c->in[i]->shape));
    if (part.rank == RANK_UNKNOWN) return ST_OK;
    int axis;
    TRY(resolve_axis(c->err, node_attr_int(c->node, "axis"), part.rank + 1, &axis));
    c->out[0].shape = shape_inserting(c->arena, part, axis, c->input_count);
    track_join(c, axis);
    return ST_OK;
}

static Status eval_pack(EvalCtx *c)
{
    return join(c, checked_axis(node_attr_int(c->node, "axis"), c->inferred[0].shape.rank));
}

static void track_split(ShapeCtx *c, const Fact *whole, int axis)
{
    int64_t count = shape_count(whole->shape);
    if (!whole->elements || count <= 0) return;
    int64_t rows = dims_product(whole->shape, 0, axis);
    View band = {.strides = {count / rows, 1}};
    for (int port = 0; port < c->output_count && shape_is_known(c->out[port].shape); port++) {
        Dim width = shape_count(c->out[port].shape) / rows;
        track_view(c, port, whole, &band, (Shape){2, (Dim[]){rows, width}});
        band.offset += width;
    }
}

static Status split(EvalCtx *c, const Tensor *whole, int64_t axis)
{
    int64_t rows = whole->count ? dims_product(whole->shape, 0, checked_axis(axis, whole->shape.rank)) : 1;
    View band = {.strides = {whole->count / rows, 1}};
    for (int port = 0; port < c->output_count; port++) {
        Dim width = shape_count(c->inferred[port].shape) / rows;
        TRY(eval_view(c, port, whole, &band, (Shape){2, (Dim[]){rows, width}}));
        band.offset += width;
    }
    return ST_OK;
}

static void set_every_output(ShapeCtx *c, Shape shape)
{
    for (int port = 0; port < c->output_count; port++) c->out[port].shape = shape;
}

static Status shape_of_unpack(ShapeCtx *c)
{
    Shape whole = c->in[0]->shape;
    if (whole.rank == RANK_UNKNOWN) return ST_OK;
    int axis;
    TRY(resolve_axis(c->err, node_attr_int(c->node, "axis"), whole.rank, &axis));
    TRY(merge_dim(c, &(Dim){c->output_count}, whole.dims[axis]));
    DimList part = {0};
    dims_append(&part, shape_slice(whole, 0, axis));
    dims_append(&part, shape_from(whole, axis + 1));
    set_every_output(c, dims_shape(c->arena, &part));
    track_split(c, c->in[0], axis);
    return ST_OK;
}

static Status eval_unpack(EvalCtx *c)
{
    return split(c, c->in[0], node_attr_int(c->node, "axis"));
}

static Status shape_of_split(ShapeCtx *c)
{
    Shape whole = c->in[1]->shape;
    int axis, ways = c->output_count;
    TRY(require_rank(c, 0, 0, 0));
    TRY(input_as_axis(c, 0, whole.rank, &axis));
    if (ways < 1) return reject(c, "num_split must be positive");
    if (axis < 0) {
        set_every_output(c, shape_or_rank(c->arena, SHAPE_UNKNOWN, whole.rank));
        return ST_OK;
    }
    Dim length = whole.dims[axis];
    if (dim_is_known(length) && length % ways != 0)
        return reject(c, "the axis does not split evenly in %d", ways);
    set_every_output(c, shape_with_dim(c->arena, whole, axis,
                                       ways == 1 || dim_is_known(length) ? length / ways : DIM_UNKNOWN));
    track_split(c, c->in[1], axis);
    return ST_OK;
}

static Status eval_split(EvalCtx *c)
{
    return split(c, c->in[1], tensor_int(c->in[0], 0));
}

/* What is left of `length` for the part whose size is given as -1. */
static Status remaining_size(ShapeCtx *c, Dim length, Dim *rest)
{
    Dim total = 0;
    bool has_wildcard = false, all_known = true;
    for (int port = 0; port < c->output_count; port++) {
        Element size = fact_element(c->in[1], port);
        bool is_wildcard = element_is(size, -1);
        if (size.known && size.value < 0 && (!is_wildcard || has_wildcard))
            return reject(c, "only one size may be negative, and only -1");
        if (is_wildcard && c->output_count == 1) return reject(c, "the size of a sole part must be given");
        has_wildcard |= is_wildcard;
        all_known &= size.known;
        if (!is_wildcard) total = dim_add(total, size.value);
    }
    *rest = DIM_UNKNOWN;
    if (!dim_is_known(length) || !all_known) return ST_OK;
    if (!dim_is_known(total) || (has_wildcard ? total > length : total != length))
        return reject(c, "the sizes do not add up to that of the axis");
    *rest = length - total;
    return ST_OK;
}

static Status shape_of_split_v(ShapeCtx *c)
{
    Shape whole = c->in[0]->shape;
    int axis;
    TRY(merge_vector_length(c, 1, &(Dim){c->output_count}));
    TRY(input_as_axis(c, 2, whole.rank, &axis));
    if (axis < 0) {
        set_every_output(c, shape_or_rank(c->arena, SHAPE_UNKNOWN, whole.rank));
        return ST_OK;
    }
    Dim rest;
    TRY(remaining_size(c, whole.dims[axis], &rest));
    for (int port = 0; port < c->output_count; port++) {
        Element size = fact_element(c->in[1], port);
        c->out[port].shape = shape_with_dim(c->arena, whole, axis, element_is(size, -1) ? rest : size.value);
    }
    if (rest != DIM_UNKNOWN) track_split(c, c->in[0], axis);
    return ST_OK;
}

static Status eval_split_v(EvalCtx *c)
{
    return split(c, c->in[0], tensor_int(c->in[2], 0));
}

static Status import_concat(ShapeCtx *c)
{
    Parts parts = parts_of(c->node, c->input_count);
    for (int i = 0; i < parts.count; i++) TRY(require_min_rank(c, parts.first + i, 1));
    return require_rank(c, concat_axis_input(c->node, c->input_count), 0, 0);
}

static Status import_split_axis(ShapeCtx *c)
{
    return c->in[2]->value ? require_rank(c, 2, 0, 0) : ST_OK;
}

static const OpDef rows[] = {
    MOVEMENT(OP_Concat, shape_of_concat, eval_concat, .family = FAMILY_JOIN, .moves = ALL_BUT_FIRST,
             .names_axes = INPUT_0, .import_check = import_concat),
    LAYOUT(OP_ConcatV2, shape_of_concat, eval_concat, .family = FAMILY_JOIN, .moves = ALL_BUT_LAST,
           .names_axes = LAST_INPUT, .import_check = import_concat),
    LAYOUT(OP_Pack, shape_of_pack, eval_pack, .family = FAMILY_JOIN, .moves = ALL_INPUTS),
    LAYOUT(OP_Unpack, shape_of_unpack, eval_unpack, .family = FAMILY_SPLIT, .moves = INPUT_0),
    LAYOUT(OP_Split, shape_of_split, eval_split, .family = FAMILY_SPLIT, .moves = INPUT_1,
           .names_axes = INPUT_0),
    LAYOUT(OP_SplitV, shape_of_split_v, eval_split_v, .family = FAMILY_SPLIT, .moves = INPUT_0,
           .names_axes = LAST_INPUT, .import_check = import_split_axis),
};

const OpGroup join_group = {"Joining and splitting", rows, COUNT(rows)};
