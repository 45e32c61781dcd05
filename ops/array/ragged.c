/* Ragged tensors: flat values, and for each ragged axis the splits at which its rows start and end. */
#include "ops/array/movement.h"

static Status shape_of_ragged_range(ShapeCtx *c)
{
    Dim rows = DIM_UNKNOWN;
    bool all_scalars = true;
    for (int i = 0; i < c->input_count; i++) {
        all_scalars &= c->in[i]->shape.rank == 0;
        if (c->in[i]->shape.rank > 0) TRY(merge_vector_length(c, i, &rows));
    }
    c->out[0].shape = shape_vector(c->arena, dim_add(all_scalars ? 1 : rows, 1));
    c->out[1].shape = shape_vector(c->arena, DIM_UNKNOWN);
    return ST_OK;
}

static int64_t row_argument(const EvalCtx *c, int input, int64_t row)
{
    return tensor_int(c->in[input], c->in[input]->shape.rank ? row : 0);
}

static Status eval_ragged_range(EvalCtx *c)
{
    if (!dtype_is_integer(c->in[0]->dtype)) return eval_unsupported_type(c, c->in[0]->dtype);
    int64_t rows = c->inferred[0].shape.dims[0] - 1, *splits, *values;
    TRY(eval_scratch_ints(c, rows + 1, &splits));
    for (int64_t row = 0; row < rows; row++) {
        int64_t span, delta = row_argument(c, 2, row);
        if (delta == 0) return reject(c, "a step is zero");
        bool fits = checked_sub(row_argument(c, 1, row), row_argument(c, 0, row), &span) &&
                    span > INT32_MIN && span < INT32_MAX;
        splits[row + 1] =
            splits[row] + (!fits || (span < 0) != (delta < 0) ? 0 : span / delta + (span % delta != 0));
        if (!fits || splits[row + 1] > INT32_MAX) return decline(c, "the ranges are too long");
    }
    TRY(eval_scratch_ints(c, splits[rows], &values));
    for (int64_t row = 0; row < rows; row++)
        for (int64_t at = splits[row]; at < splits[row + 1]; at++)
            values[at] = row_argument(c, 0, row) + (at - splits[row]) * row_argument(c, 2, row);
    TRY(eval_output_ints(c, 0, rows + 1, splits));
    return eval_output_ints(c, 1, splits[rows], values);
}

/* Declines splits that do not ascend from 0 to `items`, of which TensorFlow checks only a part. */
static Status read_splits(EvalCtx *c, int input, int64_t items, const int64_t **splits)
{
    int64_t count = c->in[input]->count;
    TRY(eval_input_ints(c, input, splits));
    bool is_valid =
        c->in[input]->shape.rank == 1 && count > 0 && (*splits)[0] == 0 && (*splits)[count - 1] == items;
    for (int64_t i = 1; i < count; i++) is_valid &= (*splits)[i - 1] <= (*splits)[i];
    return is_valid ? ST_OK : decline(c, "the splits do not cover their rows");
}

static Status shape_of_ragged_gather(ShapeCtx *c)
{
    int values = c->input_count - 2;
    TRY(require_min_rank(c, values, 1));
    for (int port = 0; port + 1 < c->output_count; port++)
        c->out[port].shape = shape_vector(c->arena, DIM_UNKNOWN);
    c->out[c->output_count - 1].shape = shape_with_dim(c->arena, c->in[values]->shape, 0, DIM_UNKNOWN);
    return ST_OK;
}

typedef struct RowList {
    const int64_t *rows;
    int64_t count;
} RowList;

/* Makes the splits of the picked rows of axis `level`, and goes on to pick their items. */
static Status gather_level(EvalCtx *c, int level, int port, RowList *picked)
{
    bool is_innermost = level + 3 == c->input_count;
    const int64_t *splits;
    int64_t *gathered, *items;
    TRY(read_splits(c, level, shape_dim(c->in[level + 1]->shape, 0) - !is_innermost, &splits));
    TRY(eval_scratch_ints(c, picked->count + 1, &gathered));
    for (int64_t i = 0; i < picked->count; i++) {
        int64_t row = picked->rows[i];
        if (row < 0 || row >= c->in[level]->count - 1) return reject(c, "an index is out of range");
        if (splits[row + 1] - splits[row] > INT32_MAX - gathered[i])
            return decline(c, "the result is too long");
        gathered[i + 1] = gathered[i] + (splits[row + 1] - splits[row]);
    }
    TRY(eval_scratch_ints(c, gathered[picked->count], &items));
    for (int64_t i = 0; i < picked->count; i++)
        for (int64_t at = gathered[i]; at < gathered[i + 1]; at++)
            items[at] = splits[picked->rows[i]] + at - gathered[i];
    TRY(eval_output_ints(c, port, picked->count + 1, gathered));
    *picked = (RowList){items, gathered[picked->count]};
    return ST_OK;
}

static Status eval_ragged_gather(EvalCtx *c)
{
    int levels = c->input_count - 2, port = 0;
    const Tensor *values = c->in[levels], *indices = c->in[levels + 1];
    if (levels < 1 || indices->shape.rank < 1 || c->output_count != levels + indices->shape.rank)
        return decline(c, "the ragged ranks do not match the indices");
    /* Each later axis of the indices becomes a ragged one with rows of equal length. */
    for (; port + 1 < indices->shape.rank; port++) {
        int64_t count = dim_add(dims_product(indices->shape, 0, port + 1), 1), *splits;
        TRY(eval_scratch_ints(c, count, &splits));
        for (int64_t i = 0; i < count; i++) splits[i] = i * indices->shape.dims[port + 1];
        TRY(eval_output_ints(c, port, count, splits));
    }
    RowList picked = {.count = indices->count};
    TRY(eval_input_ints(c, levels + 1, &picked.rows));
    for (int level = 0; level < levels; level++) TRY(gather_level(c, level, port++, &picked));
    void *out;
    TRY(eval_output_rows(c, port, picked.count, &out));
    int64_t length = dims_product(values->shape, 1, values->shape.rank);
    for (int64_t i = 0; i < picked.count; i++)
        copy_elements(out, i * length, values, picked.rows[i] * length, length);
    return ST_OK;
}

/* One ragged axis: for each of its items, the row that holds it. */
typedef struct Partition {
    int64_t rows, items;
    const int64_t *row_of;
} Partition;

static Status partition_by_splits(EvalCtx *c, int input, int64_t items, Partition *partition)
{
    const int64_t *splits;
    int64_t *row_of;
    TRY(read_splits(c, input, items, &splits));
    TRY(eval_scratch_ints(c, items, &row_of));
    *partition = (Partition){c->in[input]->count - 1, items, row_of};
    for (int64_t row = 0; row < partition->rows; row++)
        for (int64_t at = splits[row]; at < splits[row + 1]; at++) row_of[at] = row;
    return ST_OK;
}

/* The input before this one is the number of rows, or else has an entry for each. */
static Status partition_by_row_ids(EvalCtx *c, int input, int64_t items, Partition *partition)
{
    const Tensor *outer = c->in[input - 1];
    *partition = (Partition){outer->shape.rank ? outer->count : tensor_int(outer, 0), items, NULL};
    TRY(eval_input_ints(c, input, &partition->row_of));
    bool is_valid = c->in[input]->shape.rank == 1 && c->in[input]->count == items && partition->rows >= 0;
    for (int64_t i = 0; is_valid && i < items; i++)
        is_valid = partition->row_of[i] >= (i ? partition->row_of[i - 1] : 0) &&
                   partition->row_of[i] < partition->rows;
    return is_valid ? ST_OK : decline(c, "the row ids do not ascend within their range");
}

enum { FIRST_PARTITION = 3 };

static Status read_partitions(EvalCtx *c, Partition partitions[MAX_RANK], int *levels)
{
    const Attr *kinds = node_attr_list(c->node, "row_partition_types", ATTR_STRING);
    bool by_ids = kinds->count > 0 && str_is(kinds->strings[0], "FIRST_DIM_SIZE");
    *levels = (int)kinds->count - by_ids;
    if ((int)kinds->count != c->input_count - FIRST_PARTITION || *levels < 1 || c->in[1]->shape.rank < 1 ||
        *levels + c->in[1]->shape.rank > MAX_RANK || (by_ids && c->in[FIRST_PARTITION]->shape.rank != 0))
        return decline(c, "the partitions do not match their kinds");
    int64_t items = c->in[1]->shape.dims[0];
    for (int level = *levels - 1; level >= 0; items = partitions[level--].rows) {
        if (!str_is(kinds->strings[level + by_ids], by_ids ? "VALUE_ROWIDS" : "ROW_SPLITS"))
            return decline(c, "the partitions are of mixed kinds");
        TRY((by_ids ? partition_by_row_ids : partition_by_splits)(c, FIRST_PARTITION + by_ids + level, items,
                                                                  &partitions[level]));
    }
    return ST_OK;
}

static int64_t longest_row(const Partition *partition)
{
    int64_t longest = 0;
    for (int64_t i = 0, length = 0; i < partition->items; i++) {
        length = i > 0 && partition->row_of[i] == partition->row_of[i - 1] ? length + 1 : 1;
        longest = max_i64(longest, length);
    }
    return longest;
}

/* The requested shape may be a scalar, or hold -1, to fit the data. */
static Status choose_dense_shape(EvalCtx *c, const Partition *partitions, int levels, DimList *dense)
{
    const Tensor *requested = c->in[0];
    dims_push(dense, partitions[0].rows);
    for (int level = 0; level < levels; level++) dims_push(dense, longest_row(&partitions[level]));
    dims_append(dense, shape_from(c->in[1]->shape, 1));
    if (requested->shape.rank == 0 && tensor_int(requested, 0) == -1) return ST_OK;
    if (requested->shape.rank != 1 || requested->count != dense->rank)
        return reject(c, "the shape has the wrong rank");
    for (int axis = 0; axis < dense->rank; axis++) {
        int64_t size = tensor_int(requested, axis);
        if (size < -1 || (size >= 0 && axis > levels && size != dense->dims[axis]))
            return reject(c, "the shape does not suit the values");
        if (size >= 0) dense->dims[axis] = size;
    }
    return ST_OK;
}

/* Turns the places of rows, in units of a row of `width` items, into those of their items; -1 is cut off. */
static Status place_items(EvalCtx *c, const Partition *partition, int64_t width, int64_t **places)
{
    const int64_t *rows = *places;
    TRY(eval_scratch_ints(c, partition->items, places));
    for (int64_t i = 0, column = 0; i < partition->items; i++) {
        int64_t row = partition->row_of[i];
        column = i > 0 && row == partition->row_of[i - 1] ? column + 1 : 0;
        (*places)[i] = rows[row] >= 0 && column < width ? rows[row] * width + column : -1;
    }
    return ST_OK;
}

static Status shape_of_ragged_to_dense(ShapeCtx *c)
{
    if (c->in[0]->shape.rank == 1) c->out[0].shape = fact_as_shape(c->arena, c->in[0]);
    return ST_OK;
}

static Status eval_ragged_to_dense(EvalCtx *c)
{
    if (c->in[2]->shape.rank != 0) return decline(c, "the default value is not a scalar");
    Partition partitions[MAX_RANK] = {0};
    DimList dense = {0};
    int levels;
    void *out;
    TRY(read_partitions(c, partitions, &levels));
    TRY(choose_dense_shape(c, partitions, levels, &dense));
    TRY(eval_output_shaped(c, 0, dims_shape(c->arena, &dense), &out));
    if (c->out[0]->count == 0) return ST_OK;
    copy_run(out, 1, c->in[2]->data, 0, c->out[0]->count, element_size(c->in[2]));

    int64_t *places, length = dims_product(c->in[1]->shape, 1, c->in[1]->shape.rank);
    TRY(eval_scratch_ints(c, partitions[0].rows, &places));
    for (int64_t row = 0; row < partitions[0].rows; row++) places[row] = row < dense.dims[0] ? row : -1;
    for (int level = 0; level < levels; level++)
        TRY(place_items(c, &partitions[level], dense.dims[level + 1], &places));
    for (int64_t i = 0; i < c->in[1]->shape.dims[0]; i++)
        if (places[i] >= 0) copy_elements(out, places[i] * length, c->in[1], i * length, length);
    return ST_OK;
}

static const OpDef rows[] = {
    MOVEMENT(OP_RaggedRange, shape_of_ragged_range, eval_ragged_range),
    MOVEMENT(OP_RaggedGather, shape_of_ragged_gather, eval_ragged_gather),
    MOVEMENT(OP_RaggedTensorToTensor, shape_of_ragged_to_dense, eval_ragged_to_dense),
};

const OpGroup ragged_group = {"Ragged tensors", rows, COUNT(rows)};
