/* Writing elements by index, in the order of the indices. */
#include "ops/accumulate.h"
#include "ops/array/indexing.h"
#include "ops/exactness.h"
#include "ops/form.h"

static Status shape_of_scatter_nd(ShapeCtx *c)
{
    TRY(require_rank(c, 2, 1, 1));
    return input_as_shape(c, 2, &c->out[0].shape);
}

/* Input `input` holds the indices, and the next one the updates. TensorFlow lets a few other shapes of
 * updates through, so those that do not match are declined. */
static Status locate_updates(EvalCtx *c, int input, Slices *slices)
{
    Shape target = c->inferred[0].shape, indices = c->in[input]->shape, expected;
    if (indices.rank < 2 || shape_dim(indices, -1) == 0 || shape_count(target) == DIM_UNKNOWN)
        return decline(c, "the indices are not a list of positions");
    TRY(shape_of_slices(indices, target, &expected, c->arena, c->err));
    if (!shape_same(expected, c->in[input + 1]->shape))
        return decline(c, "the updates do not match the indices");
    return locate_slices(c, input, indices, target, slices);
}

static Status eval_scatter_update(EvalCtx *c)
{
    Slices slices;
    void *out;
    TRY(locate_updates(c, 1, &slices));
    TRY(eval_output(c, 0, &out));
    copy_elements(out, 0, c->in[0], 0, c->in[0]->count);
    for (int64_t i = 0; i < slices.count; i++)
        copy_elements(out, slices.starts[i], c->in[2], i * slices.length, slices.length);
    return ST_OK;
}

static Combiner combiner_of(const Node *node)
{
    switch (node->op->code) {
    case OP_TensorScatterSub: return COMBINE_SUBTRACT;
    case OP_TensorScatterMin: return COMBINE_MIN;
    case OP_TensorScatterMax: return COMBINE_MAX;
    default: return COMBINE_ADD;
    }
}

/* ScatterNd adds to zeros, and the others combine with input 0. */
static Status eval_scatter_combining(EvalCtx *c)
{
    int indices = node_is(c->node, OP_ScatterNd) ? 0 : 1;
    const Tensor *updates = c->in[indices + 1];
    Slices slices;
    Totals totals;
    TRY(locate_updates(c, indices, &slices));
    TRY(totals_start(c, &totals, combiner_of(c->node), updates->dtype, shape_count(c->inferred[0].shape)));
    bool compares = totals.combiner == COMBINE_MIN || totals.combiner == COMBINE_MAX;
    if (compares && (has_nan(c->in[0]) || has_nan(updates))) return decline(c, "NaN may or may not win");
    if (totals.combiner == COMBINE_SUBTRACT && updates->dtype == DT_BOOL)
        return eval_unsupported_type(c, DT_BOOL);

    if (indices > 0)
        convert_elements(totals.type, totals.values, updates->dtype, c->in[0]->data, totals.count);
    for (int64_t i = 0; i < slices.count; i++)
        totals_add(&totals, slices.starts[i], 1, updates, i * slices.length, 1, slices.length);
    if (indices == 0 && adds_exactly(updates)) c->approximate = false;
    doubt_odd_zeros(c);
    return totals_finish(c, &totals);
}

/* How many leading elements show every value: a long splat is not read to its end. */
static int64_t telling_count(const Tensor *tensor)
{
    return min_i64(tensor->count, max_i64(tensor->stored, MAX_TRACKED_ELEMENTS));
}

static Status count_stitched_rows(ShapeCtx *c, Dim *rows)
{
    *rows = 0;
    for (int part = 0; part < c->input_count / 2 && *rows != DIM_UNKNOWN; part++) {
        const Tensor *indices = c->in[part]->value;
        if (!indices) *rows = DIM_UNKNOWN;
        for (int64_t i = 0; indices && i < telling_count(indices); i++) {
            if (tensor_int(indices, i) < 0) return reject(c, "an index is negative");
            *rows = max_i64(*rows, tensor_int(indices, i) + 1);
        }
    }
    return ST_OK;
}

/* Gradients of reductions stitch shapes together. */
static void track_stitch(ShapeCtx *c)
{
    int parts = c->input_count / 2;
    Element *entries =
        c->out[0].shape.rank == 1 && node_is(c->node, OP_DynamicStitch) ? track_output(c, 0) : NULL;
    for (int part = 0; entries && part < parts; part++) {
        const Tensor *indices = c->in[part]->value;
        for (int64_t i = 0; i < telling_count(indices); i++)
            entries[tensor_int(indices, i)] = indices->count > MAX_TRACKED_ELEMENTS
                                                  ? ELEMENT_UNKNOWN
                                                  : fact_element(c->in[parts + part], i);
    }
}

static Status shape_of_stitch(ShapeCtx *c)
{
    int parts = c->input_count / 2;
    Shape item = SHAPE_UNKNOWN, own;
    for (int part = 0; part < parts; part++) {
        TRY(shape_per_index(c, c->in[part]->shape, c->in[parts + part]->shape, &own));
        TRY(merge_shape(c, &item, own));
    }
    Dim rows;
    TRY(count_stitched_rows(c, &rows));
    c->out[0].shape = shape_inserting(c->arena, item, 0, rows);
    track_stitch(c);
    return ST_OK;
}

static Status eval_stitch(EvalCtx *c)
{
    void *out, *memory;
    TRY(eval_output(c, 0, &out));
    if (c->out[0]->count == 0) return ST_OK;
    int64_t rows = c->out[0]->shape.dims[0], length = c->out[0]->count / rows, missing = rows;
    TRY(eval_scratch(c, rows, sizeof(bool), &memory));
    bool *is_given = memory;
    for (int part = 0, parts = c->input_count / 2; part < parts; part++) {
        for (int64_t i = 0; i < c->in[part]->count; i++) {
            int64_t row = tensor_int(c->in[part], i);
            if (is_given[row] && !node_is(c->node, OP_DynamicStitch))
                return decline(c, "a row is given twice");
            missing -= !is_given[row];
            is_given[row] = true;
            copy_elements(out, row * length, c->in[parts + part], i * length, length);
        }
    }
    return missing ? decline(c, "a row is not given, and would hold any value") : ST_OK;
}

static Status shape_of_partition(ShapeCtx *c)
{
    Shape item;
    TRY(shape_per_index(c, c->in[1]->shape, c->in[0]->shape, &item));
    Shape part = shape_inserting(c->arena, item, 0, DIM_UNKNOWN);
    for (int port = 0; port < c->output_count; port++) c->out[port].shape = part;
    return ST_OK;
}

static Status eval_partition(EvalCtx *c)
{
    typedef struct Part {
        int64_t rows, filled;
        void *elements;
    } Part;
    const Tensor *data = c->in[0];
    const int32_t *ports = c->in[1]->data;
    int64_t count = c->in[1]->count;
    Part *parts = NEW_ARRAY(c->arena, Part, c->output_count);
    for (int64_t i = 0; i < count; i++) {
        if (ports[i] < 0 || ports[i] >= c->output_count)
            return reject(c, "partition %d is out of range", ports[i]);
        parts[ports[i]].rows++;
    }
    for (int port = 0; port < c->output_count; port++)
        TRY(eval_output_rows(c, port, parts[port].rows, &parts[port].elements));
    for (int64_t i = 0, length = count ? data->count / count : 0; i < count; i++)
        copy_elements(parts[ports[i]].elements, parts[ports[i]].filled++ * length, data, i * length, length);
    return ST_OK;
}

static Status import_scatter(ShapeCtx *c)
{
    int first = node_is(c->node, OP_ScatterNd) ? 0 : 1;
    Shape target = c->out[0].shape, indices = c->in[first]->shape, updates = c->in[first + 1]->shape;
    if (first) TRY(require_form(c, ">0 >0"));
    if (shape_count(target) == 0 && (shape_count(indices) > 0 || shape_count(updates) > 0))
        return reject(c, "there are updates of an empty tensor");
    Dim depth = shape_dim(indices, -1);
    if (!dim_is_known(depth) || updates.rank < 1) return ST_OK;
    int outer = indices.rank - 1;
    Shape leading = shape_slice(updates, 0, (int)min_i64(outer, updates.rank)),
          rest = shape_from(updates, outer);
    TRY(merge_shape(c, &leading, shape_slice(indices, 0, outer)));
    return merge_shape(c, &rest, shape_from(target, (int)min_i64(depth, MAX_RANK)));
}

static const OpDef rows[] = {
    PURE(OP_ScatterNd, TRAIT_COPIES, shape_of_scatter_nd, eval_scatter_combining, .import_form = ">0 >0",
         .import_check = import_scatter),
    MOVEMENT(OP_TensorScatterUpdate, shape_like_first_input, eval_scatter_update,
             .import_check = import_scatter),
    PURE(OP_TensorScatterAdd, 0, shape_like_first_input, eval_scatter_combining,
         .import_check = import_scatter),
    PURE(OP_TensorScatterSub, 0, shape_like_first_input, eval_scatter_combining,
         .import_check = import_scatter),
    MOVEMENT(OP_TensorScatterMin, shape_like_first_input, eval_scatter_combining,
             .import_check = import_scatter),
    MOVEMENT(OP_TensorScatterMax, shape_like_first_input, eval_scatter_combining,
             .import_check = import_scatter),
    MOVEMENT(OP_DynamicStitch, shape_of_stitch, eval_stitch),
    MOVEMENT(OP_ParallelDynamicStitch, shape_of_stitch, eval_stitch),
    MOVEMENT(OP_DynamicPartition, shape_of_partition, eval_partition),
};

const OpGroup scatter_group = {"Scattering", rows, COUNT(rows)};
