/* Ops that look for elements. The sizes of most results depend on the data. */
#include "base/map.h"
#include "ops/array/movement.h"
#include "ops/exactness.h"

static Status shape_of_where(ShapeCtx *c)
{
    TRY(require_min_rank(c, 0, 1));
    c->out[0].shape = shape_make(c->arena, 2, (Dim[]){DIM_UNKNOWN, rank_as_dim(c->in[0]->shape)});
    return ST_OK;
}

static Status eval_where(EvalCtx *c)
{
    Shape shape = c->in[0]->shape;
    if (has_denormals(c->in[0])) return decline(c, "a denormal may or may not count as zero");
    const void *elements;
    TRY(eval_input_as(c, 0, DT_BOOL, &elements));
    const uint8_t *is_set = elements;
    int64_t found = 0;
    for (int64_t i = 0; i < c->in[0]->count; i++) found += is_set[i];
    void *out;
    TRY(eval_output_rows(c, 0, found, &out));
    for (int64_t i = 0, row = 0; i < c->in[0]->count; i++)
        if (is_set[i]) unravel_index(i, shape, element_at(out, row++ * shape.rank, sizeof(int64_t)));
    return ST_OK;
}

/* Elements are looked up by their bytes, which stands for equality only without these floats. */
static Status require_comparable_bytes(EvalCtx *c, const Tensor *tensor)
{
    if (has_nan(tensor) || has_odd_zeros(tensor)) return decline(c, "NaN, a denormal or a negative zero");
    return dtype_kind(tensor->dtype) == KIND_HANDLE ? eval_unsupported_type(c, tensor->dtype) : ST_OK;
}

static Str element_key(const Tensor *tensor, int64_t index)
{
    const void *element = const_element_at(tensor->data, index, element_size(tensor));
    return tensor->dtype == DT_STRING ? *(const Str *)element : (Str){element, element_size(tensor)};
}

/* Makes output 0 of the elements of input 0 at `positions`. */
static Status output_picked(EvalCtx *c, const int64_t *positions, int64_t count)
{
    void *out;
    TRY(eval_output_rows(c, 0, count, &out));
    for (int64_t i = 0; i < count; i++) copy_elements(out, i, c->in[0], positions[i], 1);
    return ST_OK;
}

static Status shape_of_unique(ShapeCtx *c)
{
    Shape input = c->in[0]->shape, vector = shape_vector(c->arena, DIM_UNKNOWN);
    if (c->input_count == 1) TRY(require_rank(c, 0, 1, 1));
    for (int port = 0; port < c->output_count; port++) c->out[port].shape = vector;
    if (input.rank == 1) c->out[1].shape = input;
    if (c->input_count > 1 && input.rank != 1)
        c->out[0].shape = shape_or_rank(c->arena, SHAPE_UNKNOWN, input.rank);
    return ST_OK;
}

static Status eval_unique(EvalCtx *c)
{
    const Tensor *input = c->in[0], *axes = c->input_count > 1 ? c->in[1] : NULL;
    if (input->shape.rank != 1) return decline(c, "the input is not a vector");
    if (axes && (axes->shape.rank != 1 || axes->count > 1)) return reject(c, "there may be one axis at most");
    if (axes && axes->count) TRY(resolve_axis(c->err, tensor_int(axes, 0), 1, &(int){0}));
    TRY(require_comparable_bytes(c, input));
    int64_t *firsts, *numbers, *counts, distinct = 0;
    TRY(eval_scratch_ints(c, input->count, &firsts));
    TRY(eval_scratch_ints(c, input->count, &numbers));
    TRY(eval_scratch_ints(c, input->count, &counts));

    Map seen = {.arena = c->arena}; /* to an entry of `firsts` */
    for (int64_t i = 0; i < input->count; i++) {
        void **first = map_slot(&seen, element_key(input, i));
        if (!*first) {
            firsts[distinct] = i;
            *first = &firsts[distinct++];
        }
        numbers[i] = (int64_t *)*first - firsts;
        counts[numbers[i]]++;
    }
    TRY(output_picked(c, firsts, distinct));
    TRY(eval_output_ints(c, 1, input->count, numbers));
    return c->output_count > 2 ? eval_output_ints(c, 2, distinct, counts) : ST_OK;
}

static Status shape_of_list_diff(ShapeCtx *c)
{
    for (int i = 0; i < 2; i++) {
        TRY(require_rank(c, i, 1, 1));
        c->out[i].shape = shape_vector(c->arena, DIM_UNKNOWN);
    }
    return ST_OK;
}

static Status eval_list_diff(EvalCtx *c)
{
    for (int i = 0; i < 2; i++) TRY(require_comparable_bytes(c, c->in[i]));
    int64_t *positions, kept = 0;
    TRY(eval_scratch_ints(c, c->in[0]->count, &positions));
    Map excluded = {.arena = c->arena};
    for (int64_t i = 0; i < c->in[1]->count; i++) *map_slot(&excluded, element_key(c->in[1], i)) = c;
    for (int64_t i = 0; i < c->in[0]->count; i++)
        if (!map_get(&excluded, element_key(c->in[0], i))) positions[kept++] = i;
    TRY(output_picked(c, positions, kept));
    return eval_output_ints(c, 1, kept, positions);
}

/* How many elements of a sorted run are below `*value`, or if `with_equal`, not above it. */
static int64_t count_below(DType type, const void *sorted, int64_t length, const void *value, bool with_equal)
{
    int64_t low = 0;
    while (length > 0) {
        int64_t half = length / 2;
        const void *middle = const_element_at(sorted, low + half, dtype_size(type));
        bool goes_right = with_equal ? !working_less(type, value, middle) : working_less(type, middle, value);
        low += goes_right ? half + 1 : 0;
        length = goes_right ? length - half - 1 : half;
    }
    return low;
}

/* Each row of input `input` is looked up in the same row of `sorted`. */
static Status search_rows(EvalCtx *c, int input, DType type, const void *sorted, Shape sorted_shape)
{
    const void *values;
    int64_t *found, count = c->in[input]->count, length = sorted_shape.dims[1];
    TRY(eval_input_as(c, input, type, &values));
    TRY(eval_scratch_ints(c, count, &found));
    for (int64_t i = 0; i < count; i++) {
        const void *row =
            const_element_at(sorted, i / (count / sorted_shape.dims[0]) * length, dtype_size(type));
        found[i] = count_below(type, row, length, const_element_at(values, i, dtype_size(type)),
                               !node_is(c->node, OP_LowerBound));
    }
    return eval_output_from(c, 0, DT_I64, found);
}

static Status shape_of_bound(ShapeCtx *c)
{
    for (int i = 0; i < 2; i++) TRY(require_rank(c, i, 2, 2));
    c->out[0].shape = c->in[1]->shape;
    return merge_dim(c, &(Dim){shape_dim(c->in[0]->shape, 0)}, shape_dim(c->in[1]->shape, 0));
}

static Status eval_bound(EvalCtx *c)
{
    DType type = working_type(c->in[0]->dtype);
    if (type == DT_C128) return eval_unsupported_type(c, c->in[0]->dtype);
    const void *sorted;
    TRY(eval_input_as(c, 0, type, &sorted));
    return search_rows(c, 1, type, sorted, c->in[0]->shape);
}

/* The boundaries are float32, so integers are compared as that. */
static Status eval_bucketize(EvalCtx *c)
{
    const Attr *boundaries = node_attr_list(c->node, "boundaries", ATTR_FLOAT);
    int64_t count = (int64_t)boundaries->count;
    for (int64_t i = 1; i < count; i++)
        if (boundaries->floats[i] < boundaries->floats[i - 1])
            return reject(c, "the boundaries are not sorted");
    DType type = c->in[0]->dtype == DT_F64 ? DT_F64 : DT_F32;
    void *sorted;
    TRY(eval_scratch(c, count, dtype_size(type), &sorted));
    convert_elements(type, sorted, DT_F32, boundaries->floats, count);
    return search_rows(c, 0, type, sorted, (Shape){2, (Dim[]){1, count}});
}

static const OpDef rows[] = {
    MOVEMENT(OP_Where, shape_of_where, eval_where),
    MOVEMENT(OP_Unique, shape_of_unique, eval_unique),
    MOVEMENT(OP_UniqueV2, shape_of_unique, eval_unique),
    MOVEMENT(OP_UniqueWithCounts, shape_of_unique, eval_unique),
    MOVEMENT(OP_UniqueWithCountsV2, shape_of_unique, eval_unique),
    MOVEMENT(OP_ListDiff, shape_of_list_diff, eval_list_diff),
    MOVEMENT(OP_LowerBound, shape_of_bound, eval_bound),
    MOVEMENT(OP_UpperBound, shape_of_bound, eval_bound),
    MOVEMENT(OP_Bucketize, shape_like_first_input, eval_bucketize),
    MOVEMENT(OP_UnravelIndex, NULL, NULL),
};

const OpGroup search_group = {"Searching", rows, COUNT(rows)};
