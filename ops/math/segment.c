/* Segment ops, which combine rows of a tensor into the rows that ids name, and counting. */
#include <math.h>

#include "ops/accumulate.h"
#include "ops/data/groups.h"
#include "ops/exactness.h"
#include "ops/shape_rules.h"
#include "ops/walk.h"

static Combiner combiner_of(const Node *node)
{
    switch (node->op->code) {
    case OP_SegmentProd:
    case OP_UnsortedSegmentProd: return COMBINE_MULTIPLY;
    case OP_SegmentMin:
    case OP_UnsortedSegmentMin: return COMBINE_MIN;
    case OP_SegmentMax:
    case OP_UnsortedSegmentMax: return COMBINE_MAX;
    default: return COMBINE_ADD;
    }
}

/* What the total of a segment is divided by, if it has `count` rows. */
static double divisor_of(const Node *node, int64_t count)
{
    switch (node->op->code) {
    case OP_SegmentMean:
    case OP_SparseSegmentMean:
    case OP_SparseSegmentMeanWithNumSegments: return (double)count;
    case OP_SparseSegmentSqrtN:
    case OP_SparseSegmentSqrtNWithNumSegments: return sqrt((double)count);
    default: return 1;
    }
}

static Status read_segment_count(ShapeCtx *c, int input, Dim *count)
{
    TRY(require_rank(c, input, 0, 0));
    Element given = fact_element(c->in[input], 0);
    *count = given.value;
    return given.known && given.value < 0 ? reject(c, "the number of segments is negative") : ST_OK;
}

/* Sorted ids make as many segments as the last one needs. */
static Status count_sorted_segments(ShapeCtx *c, int input, Dim *count)
{
    const Tensor *ids = c->in[input]->value;
    int64_t last = ids && ids->count ? tensor_int(ids, ids->count - 1) : -1;
    if (ids && ids->count && (last < 0 || last == INT64_MAX))
        return reject(c, "a segment id is out of range");
    *count = ids ? last + 1 : DIM_UNKNOWN;
    return ST_OK;
}

/* The inputs are data and ids; or data, rows to pick, ids, and perhaps a number of segments. */
static Status shape_of_sorted_segments(ShapeCtx *c)
{
    int ids = c->input_count > 2 ? 2 : 1;
    Shape data = c->in[0]->shape;
    TRY(require_min_rank(c, 0, 1));
    for (int i = 1; i <= ids; i++) TRY(require_rank(c, i, 1, 1));
    TRY(merge_dim(c, &(Dim){shape_dim(c->in[ids - 1]->shape, 0)}, shape_dim(c->in[ids]->shape, 0)));
    Dim count;
    TRY(c->input_count > 3 ? read_segment_count(c, 3, &count) : count_sorted_segments(c, ids, &count));
    c->out[0].shape = shape_with_dim(c->arena, data, 0, count);
    return ST_OK;
}

static Status shape_of_unsorted_segments(ShapeCtx *c)
{
    Shape item;
    Dim count;
    TRY(shape_per_index(c, c->in[1]->shape, c->in[0]->shape, &item));
    TRY(read_segment_count(c, 2, &count));
    c->out[0].shape = shape_inserting(c->arena, item, 0, count);
    return ST_OK;
}

/* Row sources[i] of input 0, or row i without sources, goes into segment targets[i]. */
typedef struct Routes {
    const int64_t *sources, *targets;
    int64_t count;
    bool drops_negative; /* a negative target is skipped, and no error */
} Routes;

typedef struct Segments {
    Totals totals;
    int64_t count, length;
    int64_t *sizes; /* the number of rows in each */
} Segments;

static Status fill_segments(EvalCtx *c, Routes routes, Segments *s)
{
    const Tensor *data = c->in[0];
    Shape shape = c->inferred[0].shape;
    TRY(totals_start(c, &s->totals, combiner_of(c->node), data->dtype, shape_count(shape)));
    bool compares = s->totals.combiner == COMBINE_MIN || s->totals.combiner == COMBINE_MAX;
    if (compares && has_nan(data)) return decline(c, "NaN may or may not win");
    s->count = shape.dims[0];
    s->length = s->count ? s->totals.count / s->count : 0;
    TRY(eval_scratch_ints(c, s->count, &s->sizes));
    TRY(eval_charge(c, routes.count, s->length));
    for (int64_t i = 0; i < routes.count; i++) {
        int64_t source = routes.sources ? routes.sources[i] : i, target = routes.targets[i];
        if (target < 0 && routes.drops_negative) continue;
        if (target < 0 || target >= s->count ||
            (routes.sources && (source < 0 || source >= data->shape.dims[0])))
            return fail(c->err, s->totals.count ? ST_INVALID : ST_DECLINED,
                        "an index or a segment id is out of range");
        totals_add(&s->totals, target * s->length, 1, data, source * s->length, 1, s->length);
        s->sizes[target]++;
    }
    if (s->totals.combiner == COMBINE_ADD && !routes.sources && divisor_of(c->node, 4) == 1)
        c->approximate = !adds_exactly(data);
    doubt_odd_zeros(c);
    return ST_OK;
}

static Status eval_sorted_segments(EvalCtx *c)
{
    int ids = c->input_count > 2 ? 2 : 1;
    /* Narrow integers would have to wrap before they are divided. */
    if (node_is(c->node, OP_SegmentMean) && !dtype_rounds(c->in[0]->dtype))
        return eval_unsupported_type(c, c->in[0]->dtype);
    Routes routes = {.count = c->in[ids]->count};
    if (ids == 2) TRY(eval_input_ints(c, 1, &routes.sources));
    TRY(eval_input_ints(c, ids, &routes.targets));
    for (int64_t i = 1; i < routes.count; i++)
        if (routes.targets[i] < routes.targets[i - 1]) return reject(c, "the segment ids are not sorted");
    Segments s;
    TRY(fill_segments(c, routes, &s));
    size_t size = dtype_size(s.totals.type);
    for (int64_t segment = 0; segment < s.count && s.length > 0; segment++) {
        if (s.sizes[segment] > 0)
            totals_divide(&s.totals, segment * s.length, s.length, divisor_of(c->node, s.sizes[segment]));
        else if (s.totals.combiner != COMBINE_MULTIPLY)
            memset(element_at(s.totals.values, segment * s.length, size), 0, (size_t)s.length * size);
    }
    return totals_finish(c, &s.totals);
}

static double largest_float(DType type)
{
    return type == DT_F16    ? 65504
           : type == DT_BF16 ? 0x1.fep127
           : type == DT_F32  ? 0x1.fffffep127
                             : 0x1.fffffffffffffp1023;
}

static Status eval_unsorted_segments(EvalCtx *c)
{
    Routes routes = {.count = c->in[1]->count, .drops_negative = true};
    Segments s;
    TRY(eval_input_ints(c, 1, &routes.targets));
    TRY(fill_segments(c, routes, &s));
    /* Minima and maxima start from the largest finite number, not from infinity. */
    double largest = largest_float(c->in[0]->dtype), *values = s.totals.values;
    for (int64_t i = 0; i < s.totals.count && s.totals.type == DT_F64; i++) {
        if (s.totals.combiner == COMBINE_MIN) values[i] = fmin(values[i], largest);
        if (s.totals.combiner == COMBINE_MAX) values[i] = fmax(values[i], -largest);
    }
    return totals_finish(c, &s.totals);
}

/* The gradient of a sum sends each segment's row back to the rows that were picked. */
static Status eval_sparse_sum_gradient(EvalCtx *c)
{
    Routes routes = {.count = c->in[1]->count};
    if (routes.count == 0) return decline(c, "without indices, TensorFlow leaves the result unset");
    Segments s;
    TRY(eval_input_ints(c, 1, &routes.targets));
    TRY(eval_input_ints(c, 2, &routes.sources));
    for (int64_t i = 1; i < routes.count; i++)
        if (routes.sources[i] < routes.sources[i - 1]) return decline(c, "the segment ids are not sorted");
    TRY(fill_segments(c, routes, &s));
    return totals_finish(c, &s.totals);
}

/* DenseBincount counts each row of a matrix by itself. */
static Status shape_of_bincount(ShapeCtx *c)
{
    Shape input = c->in[0]->shape;
    Dim bins;
    TRY(read_segment_count(c, 1, &bins));
    if (node_is(c->node, OP_Bincount) || input.rank == 1)
        c->out[0].shape = shape_vector(c->arena, bins);
    else if (input.rank == 2)
        c->out[0].shape = shape_with_dim(c->arena, input, 1, bins);
    return ST_OK;
}

/* `rows` has the row of each value, or is NULL if the rows of input `index` are those of the result. */
static Status count_bins(EvalCtx *c, int index, const int64_t *rows)
{
    const Tensor *input = c->in[index], *weights = c->in[c->input_count - 1];
    Shape shape = c->inferred[0].shape;
    if (weights->count && !shape_same(weights->shape, input->shape))
        return decline(c, "the weights have another shape");
    const int64_t *values;
    Totals totals;
    bool is_binary = node_attr_bool(c->node, "binary_output"), is_weighted = weights->count && !is_binary;
    TRY(eval_input_ints(c, index, &values));
    TRY(totals_start(c, &totals, COMBINE_ADD, weights->dtype, shape_count(shape)));
    if (is_binary) totals.combiner = COMBINE_MAX;
    c->approximate =
        is_weighted ? !adds_exactly(weights) : dtype_rounds(weights->dtype) && input->count > 1 << 24;
    if (!is_weighted) weights = tensor_dense(c->arena, tensor_scalar_int(c->arena, DT_I64, 1));
    int64_t bins = shape_dim(shape, -1);
    for (int64_t i = 0; i < input->count; i++) {
        if (values[i] < 0) return reject(c, "a value is negative");
        int64_t row = shape.rank < 2 ? 0 : rows ? rows[i] : i / input->shape.dims[1];
        if (values[i] < bins)
            totals_add(&totals, row * bins + values[i], 1, weights, is_weighted ? i : 0, 1, 1);
    }
    return totals_finish(c, &totals);
}

static Status eval_bincount(EvalCtx *c)
{
    return count_bins(c, 0, NULL);
}

static Status shape_of_sparse_bincount(ShapeCtx *c)
{
    Dim dims[2], length = shape_dim(c->in[0]->shape, 0), rank = 2;
    TRY(read_segment_count(c, c->input_count - 2, &dims[1]));
    if (node_is(c->node, OP_RaggedBincount)) {
        dims[0] = length > 0 ? length - 1 : DIM_UNKNOWN;
    } else {
        rank = c->in[2]->shape.rank == 1 ? c->in[2]->shape.dims[0] : DIM_UNKNOWN;
        dims[0] = rank == 2 ? element_as_dim(fact_element(c->in[2], 0)) : DIM_UNKNOWN;
    }
    if (rank == 1 || rank == 2) c->out[0].shape = shape_make(c->arena, (int)rank, dims + 2 - rank);
    return ST_OK;
}

static Status eval_sparse_bincount(EvalCtx *c)
{
    Shape shape = c->inferred[0].shape;
    const int64_t *given = c->in[0]->data;
    int64_t count = c->in[1]->count, *rows = NULL;
    bool is_ragged = node_is(c->node, OP_RaggedBincount);
    if (!shape_is_known(shape) || c->in[1]->shape.rank != 1 ||
        (!is_ragged && !shape_same(c->in[0]->shape, shape_matrix(c->arena, count, shape.rank))))
        return decline(c, "the inputs are no sparse or ragged matrix");
    if (is_ragged) TRY(eval_row_splits(c, 0, count, &given));
    TRY(eval_scratch_ints(c, count, &rows));
    for (int64_t i = 0, row = 0; i < count; rows[i++] = row) {
        while (is_ragged && given[row + 1] <= i) row++;
        if (!is_ragged) row = given[i * shape.rank];
        for (int axis = 0; !is_ragged && axis < shape.rank; axis++)
            if ((uint64_t)given[i * shape.rank + axis] >= (uint64_t)tensor_int(c->in[2], axis))
                return decline(c, "an index lies outside the shape");
    }
    return count_bins(c, 1, rows);
}

#define SORTED(code, traits) \
    PURE(code, TRAIT_COPIES | (traits), shape_of_sorted_segments, eval_sorted_segments)
#define UNSORTED(code, traits) \
    PURE(code, TRAIT_COPIES | (traits), shape_of_unsorted_segments, eval_unsorted_segments)

static const OpDef rows[] = {
    SORTED(OP_SegmentSum, 0),
    SORTED(OP_SegmentProd, 0),
    SORTED(OP_SegmentMin, TRAIT_EXACT),
    SORTED(OP_SegmentMax, TRAIT_EXACT),
    SORTED(OP_SegmentMean, 0),
    SORTED(OP_SparseSegmentSum, 0),
    SORTED(OP_SparseSegmentMean, 0),
    SORTED(OP_SparseSegmentSqrtN, 0),
    SORTED(OP_SparseSegmentSumWithNumSegments, 0),
    SORTED(OP_SparseSegmentMeanWithNumSegments, 0),
    SORTED(OP_SparseSegmentSqrtNWithNumSegments, 0),
    UNSORTED(OP_UnsortedSegmentSum, 0),
    UNSORTED(OP_UnsortedSegmentProd, 0),
    UNSORTED(OP_UnsortedSegmentMin, TRAIT_EXACT),
    UNSORTED(OP_UnsortedSegmentMax, TRAIT_EXACT),
    PURE(OP_SparseSegmentSumGrad, TRAIT_COPIES, shape_of_sorted_segments, eval_sparse_sum_gradient),
    PURE(OP_SparseSegmentMeanGrad, TRAIT_COPIES, shape_of_sorted_segments, NULL),
    PURE(OP_SparseSegmentSqrtNGrad, TRAIT_COPIES, shape_of_sorted_segments, NULL),
    PURE(OP_SparseBincount, TRAIT_COPIES, shape_of_sparse_bincount, eval_sparse_bincount),
    PURE(OP_RaggedBincount, TRAIT_COPIES, shape_of_sparse_bincount, eval_sparse_bincount),
    PURE(OP_HistogramFixedWidth, TRAIT_COPIES, NULL, NULL),
    PURE(OP_Bincount, TRAIT_COPIES, shape_of_bincount, eval_bincount),
    PURE(OP_DenseBincount, TRAIT_COPIES, shape_of_bincount, eval_bincount, .import_form = "<3"),
};

const OpGroup segment_group = {"Segments and counting", rows, COUNT(rows)};
