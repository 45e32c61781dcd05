/* Ops that put the same elements in another order. */
#include "ops/array/movement.h"

/* Sets `*count` to -1 if the axes are not known, or if one is negative, which TensorFlow neither refuses nor
 * handles. */
static Status read_permutation(Error *err, const Fact *fact, int64_t order[MAX_RANK], int *count)
{
    if (!fact_ints(fact, order, MAX_RANK, count)) *count = -1;
    bool seen[MAX_RANK] = {0};
    for (int i = 0; i < *count; i++) {
        if (order[i] < 0) {
            *count = -1;
            break;
        }
        if (order[i] >= *count || seen[order[i]])
            return fail(err, ST_INVALID, "the axes are not a permutation");
        seen[order[i]] = true;
    }
    return ST_OK;
}

static Status shape_of_transpose(ShapeCtx *c)
{
    Shape shape = c->in[0]->shape;
    Dim rank = rank_as_dim(shape);
    TRY(merge_vector_length(c, 1, &rank));
    int64_t order[MAX_RANK];
    int count;
    TRY(read_permutation(c->err, c->in[1], order, &count));
    if (count < 0) {
        c->out[0].shape = shape_or_rank(c->arena, SHAPE_UNKNOWN, rank);
        return ST_OK;
    }
    Dim dims[MAX_RANK];
    for (int axis = 0; axis < count; axis++) dims[axis] = shape_dim(shape, order[axis]);
    c->out[0].shape = shape_make(c->arena, count, dims);
    if (c->in[0]->elements) {
        View dense = view_dense(shape), view = view_permuted(&dense, order, count);
        track_view(c, 0, c->in[0], &view, c->out[0].shape);
    }
    return ST_OK;
}

/* Flips the sign bits of the imaginary parts, which follow the real ones. */
static void conjugate(void *elements, int64_t count, size_t size)
{
    for (int64_t i = 0; i < count; i++) {
        if (size == 2 * sizeof(float))
            ((float *)elements)[2 * i + 1] = -((float *)elements)[2 * i + 1];
        else
            ((double *)elements)[2 * i + 1] = -((double *)elements)[2 * i + 1];
    }
}

static Status eval_transpose(EvalCtx *c)
{
    const Tensor *input = c->in[0];
    Fact permutation = fact_of_value(c->in[1]);
    int64_t order[MAX_RANK];
    int rank;
    void *out;
    TRY(read_permutation(c->err, &permutation, order, &rank));
    if (rank < 0) return decline(c, "an axis is negative");
    TRY(eval_output(c, 0, &out));
    View dense = view_dense(input->shape), from = view_permuted(&dense, order, rank),
         to = view_dense(c->out[0]->shape);
    copy_view(out, &to, input->data, &from, c->out[0]->shape, element_size(input));
    if (node_is(c->node, OP_ConjugateTranspose) && dtype_kind(input->dtype) == KIND_COMPLEX)
        conjugate(out, input->count, element_size(input));
    return ST_OK;
}

static Status shape_of_invert_permutation(ShapeCtx *c)
{
    TRY(require_rank(c, 0, 1, 1));
    c->out[0].shape = shape_or_rank(c->arena, c->in[0]->shape, 1);
    return ST_OK;
}

static Status eval_invert_permutation(EvalCtx *c)
{
    int64_t count = c->in[0]->count;
    const int64_t *order;
    int64_t *inverse;
    TRY(eval_input_ints(c, 0, &order));
    TRY(eval_scratch_ints(c, count, &inverse));
    for (int64_t i = 0; i < count; i++)
        if (order[i] >= 0 && order[i] < count) inverse[order[i]] = i;
    for (int64_t i = 0; i < count; i++)
        if (order[inverse[i]] != i) return reject(c, "the input is not a permutation");
    return eval_output_from(c, 0, DT_I64, inverse);
}

/* Reverse has a flag for each axis, and ReverseV2 a list of them. */
static Status eval_reverse(EvalCtx *c)
{
    Shape shape = c->in[0]->shape;
    const Tensor *axes = c->in[1];
    bool has_flags = node_is(c->node, OP_Reverse), is_reversed[MAX_RANK] = {0};
    /* TensorFlow passes these on without a look at the axes. */
    if (shape.rank == 0 || (!has_flags && c->in[0]->count == 0)) return eval_same_elements(c);
    if (axes->shape.rank != 1 || (has_flags && (axes->count != shape.rank || shape.dims[0] == 0)))
        return reject(c, "the axes do not suit the input");
    View view = view_dense(shape);
    for (int64_t i = 0; i < axes->count; i++) {
        if (has_flags && !tensor_int(axes, i)) continue;
        int axis;
        TRY(resolve_axis(c->err, has_flags ? i : tensor_int(axes, i), shape.rank, &axis));
        if (is_reversed[axis]) return reject(c, "axis %d is named twice", axis);
        is_reversed[axis] = true;
        view.offset += (shape.dims[axis] - 1) * view.strides[axis];
        view.strides[axis] = -view.strides[axis];
    }
    return eval_view(c, 0, c->in[0], &view, shape);
}

static Status shape_of_reverse_sequence(ShapeCtx *c)
{
    Shape shape = c->in[0]->shape;
    int64_t batch_axis = node_attr_int(c->node, "batch_dim"), time_axis = node_attr_int(c->node, "seq_dim");
    if (batch_axis < 0 || time_axis < 0 || batch_axis == time_axis)
        return reject(c, "batch_dim and seq_dim must differ and not be negative");
    if (shape.rank != RANK_UNKNOWN && max_i64(batch_axis, time_axis) >= shape.rank)
        return reject(c, "batch_dim or seq_dim is out of range for rank %d", shape.rank);
    TRY(merge_vector_length(c, 1, &(Dim){shape_dim(shape, batch_axis)}));
    return shape_like_first_input(c);
}

static Status eval_reverse_sequence(EvalCtx *c)
{
    const Tensor *input = c->in[0];
    int64_t batch_axis = node_attr_int(c->node, "batch_dim"), time_axis = node_attr_int(c->node, "seq_dim");
    void *out;
    TRY(eval_output(c, 0, &out));
    tensor_read(input, 0, input->count, out);
    DimList prefix = {0};
    dims_append(&prefix, input->shape);
    prefix.dims[batch_axis] = 1;
    for (int64_t item = 0; item < c->in[1]->count; item++) {
        int64_t length = prefix.dims[time_axis] = tensor_int(c->in[1], item);
        if (length < 0 || length > input->shape.dims[time_axis]) return reject(c, "a length is out of range");
        if (input->count == 0) continue;
        View to = view_dense(input->shape), from = to;
        to.offset = item * to.strides[batch_axis];
        from.offset = to.offset + (length - 1) * to.strides[time_axis];
        from.strides[time_axis] = -to.strides[time_axis];
        copy_view(out, &to, input->data, &from, (Shape){prefix.rank, prefix.dims}, element_size(input));
    }
    return ST_OK;
}

static Status shape_of_roll(ShapeCtx *c)
{
    TRY(require_min_rank(c, 0, 1));
    TRY(require_rank(c, 1, 0, 1));
    Shape shifts = c->in[1]->shape;
    TRY(merge_shape(c, &shifts, c->in[2]->shape));
    return shape_like_first_input(c);
}

/* In each block of `period` elements, moves the last `shift` to the front. */
static void rotate_blocks(void *out, const Tensor *input, const void *elements, int64_t period, int64_t shift)
{
    size_t size = element_size(input);
    for (int64_t first = 0; first < input->count; first += period) {
        copy_run(element_at(out, first + shift, size), 1, const_element_at(elements, first, size), 1,
                 period - shift, size);
        copy_run(element_at(out, first, size), 1, const_element_at(elements, first + period - shift, size), 1,
                 shift, size);
    }
}

static Status eval_roll(EvalCtx *c)
{
    const Tensor *input = c->in[0];
    Shape shape = input->shape;
    int64_t shifts[MAX_RANK] = {0};
    for (int64_t i = 0; i < c->in[1]->count; i++) {
        int axis;
        TRY(resolve_axis(c->err, tensor_int(c->in[2], i), shape.rank, &axis));
        int64_t shift = tensor_int(c->in[1], i), length = shape.dims[axis];
        if (shift < INT32_MIN / 2 || shift > INT32_MAX / 2)
            return decline(c, "a shift may overflow in TensorFlow");
        if (input->count > 0) shifts[axis] = (shifts[axis] + shift % length + length) % length;
    }
    const void *elements = input->data;
    View dense = view_dense(shape);
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shifts[axis] == 0) continue;
        void *rotated;
        TRY(eval_scratch(c, input->count, element_size(input), &rotated));
        rotate_blocks(rotated, input, elements, shape.dims[axis] * dense.strides[axis],
                      shifts[axis] * dense.strides[axis]);
        elements = rotated;
    }
    c->out[0] = tensor_wrap(c->arena, input->dtype, shape, elements);
    return ST_OK;
}

static Status import_reversed_axes(ShapeCtx *c)
{
    bool is_named[MAX_RANK] = {0};
    int rank = c->in[0]->shape.rank, axis = 0;
    for (int64_t i = 0; rank != RANK_UNKNOWN && c->in[1]->value && i < c->in[1]->value->count; i++) {
        TRY(resolve_axis(c->err, tensor_int(c->in[1]->value, i), rank, &axis));
        if (is_named[axis]) return reject(c, "axis %d is named twice", axis);
        is_named[axis] = true;
    }
    return ST_OK;
}

static Status import_reversal_flags(ShapeCtx *c)
{
    Dim rank = rank_as_dim(c->in[0]->shape);
    return merge_vector_length(c, 1, &rank);
}

static Status import_permutation(ShapeCtx *c)
{
    int axis = 0;
    for (int64_t i = 0; c->in[1]->value && i < c->in[1]->value->count && i < MAX_RANK; i++)
        TRY(resolve_axis(c->err, tensor_int(c->in[1]->value, i),
                         (int)min_i64(c->in[1]->value->count, MAX_RANK), &axis));
    return ST_OK;
}

static const OpDef rows[] = {
    LAYOUT(OP_Transpose, shape_of_transpose, eval_transpose, .family = FAMILY_TRANSPOSE,
           .floats = FLOAT_ADDS_NO_DENORMALS, .moves = INPUT_0, .import_check = import_permutation),
    MOVEMENT(OP_ConjugateTranspose, shape_of_transpose, eval_transpose),
    MOVEMENT(OP_InvertPermutation, shape_of_invert_permutation, eval_invert_permutation),
    MOVEMENT(OP_Reverse, shape_like_first_input, eval_reverse, .moves = INPUT_0, .import_form = "_ 1",
             .import_check = import_reversal_flags),
    COMMON_MOVEMENT(OP_ReverseV2, shape_like_first_input, eval_reverse, .moves = INPUT_0,
                    .names_axes = INPUT_1, .import_form = "_ 1", .import_check = import_reversed_axes),
    MOVEMENT(OP_ReverseSequence, shape_of_reverse_sequence, eval_reverse_sequence, .moves = INPUT_0),
    MOVEMENT(OP_Roll, shape_of_roll, eval_roll, .moves = INPUT_0),
};

const OpGroup reorder_group = {"Reordering", rows, COUNT(rows)};
