/* SparseCross: for each row, every way to take one value from each column, hashed or joined. */
#include "ops/array/movement.h"
#include "ops/data/groups.h"
#include "ops/data/hashes.h"

/* Row i has the values from ends[i] up to ends[i + 1]. */
typedef struct Column {
    const Tensor *values;
    int64_t *ends;
} Column;

static Status read_sparse_column(EvalCtx *c, int index, int count, int64_t rows, Column *column)
{
    const Tensor *indices = c->in[index], *shape = c->in[2 * count + index];
    column->values = c->in[count + index];
    if (column->values->shape.rank != 1 ||
        !shape_same(indices->shape, shape_matrix(c->arena, column->values->count, 2)) ||
        shape->shape.rank != 1 || shape->count != 2 || tensor_int(shape, 0) != rows)
        return reject(c, "a column is no sparse matrix with a row for each example");
    const int64_t *positions = indices->data;
    for (int64_t row = 0, at = 0; row < rows; column->ends[++row] = at)
        while (at < column->values->count && positions[2 * at] == row) at++;
    return ST_OK;
}

static Status read_columns(EvalCtx *c, Column *columns, int count, int64_t *rows)
{
    int sparse = (int)node_attr_int(c->node, "N");
    const Tensor *first = c->in[2 * sparse];
    if (sparse && !first->count) return reject(c, "a column has no shape");
    *rows = sparse ? tensor_int(first, 0) : shape_dim(first->shape, 0);
    if (*rows < 0 || *rows > INT32_MAX) return reject(c, "the number of rows is out of range");
    for (int i = 0; i < count; i++) {
        TRY(eval_scratch_ints(c, *rows + 1, &columns[i].ends));
        if (i < sparse) TRY(read_sparse_column(c, i, sparse, *rows, &columns[i]));
        const Tensor *values = columns[i].values = c->in[(i < sparse ? sparse : 2 * sparse) + i];
        if (values->dtype != DT_STRING && values->dtype != DT_I64)
            return eval_unsupported_type(c, values->dtype);
        if (values->dtype == DT_I64 && node_attr_type(c->node, "internal_type") == DT_STRING)
            return reject(c, "a column is not of the internal type");
        if (i < sparse) continue;
        if (values->shape.rank != 2 || values->shape.dims[0] != *rows)
            return reject(c, "a column is no matrix with a row for each example");
        for (int64_t row = 1; row <= *rows; row++) columns[i].ends[row] = row * values->shape.dims[1];
    }
    return ST_OK;
}

static Status hash_cross(EvalCtx *c, const Column *columns, const int64_t *chosen, int count, int64_t *bucket)
{
    uint64_t hash = (uint64_t)node_attr_int(c->node, "hash_key");
    int64_t buckets = node_attr_int(c->node, "num_buckets");
    for (int i = 0; i < count; i++) {
        const Tensor *values = columns[i].values;
        const Str *text = values->dtype == DT_STRING ? (const Str *)values->data + chosen[i] : NULL;
        TRY(eval_charge(c, text ? (int64_t)text->size + 1 : 1, 1));
        hash = fingerprint_pair(hash, text ? fingerprint(*text) : (uint64_t)tensor_int(values, chosen[i]));
    }
    *bucket = (int64_t)(hash % (uint64_t)(buckets > 0 ? buckets : INT64_MAX));
    return ST_OK;
}

static Status join_cross(EvalCtx *c, const Column *columns, const int64_t *chosen, int count, Str *joined)
{
    Str *parts = NULL;
    TRY(eval_scratch(c, 2 * (int64_t)count, sizeof(Str), (void **)&parts));
    for (int i = 0; i < count; i++) {
        const Tensor *values = columns[i].values;
        parts[i] = values->dtype == DT_STRING
                       ? ((const Str *)values->data)[chosen[i]]
                       : str_format(c->arena, "%lld", (long long)tensor_int(values, chosen[i]));
    }
    return eval_join(c, parts, count, STR("_X_"), joined);
}

static Dim count_crosses(const Column *columns, int count, int64_t row)
{
    Dim product = 1;
    for (int i = 0; i < count; i++)
        product = dim_mul(product, columns[i].ends[row + 1] - columns[i].ends[row]);
    return product;
}

/* The last column varies fastest. */
static Status give_crosses(EvalCtx *c, const Column *columns, int count, int64_t rows, int64_t total)
{
    int64_t *indices = NULL, *chosen = NEW_ARRAY(c->arena, int64_t, count), widest = 0;
    void *values = NULL;
    TRY(eval_output_rows(c, 0, total, (void **)&indices));
    TRY(eval_output_rows(c, 1, total, &values));
    for (int64_t row = 0, at = 0; row < rows; row++) {
        int64_t crosses = count_crosses(columns, count, row);
        widest = max_i64(widest, crosses);
        for (int64_t k = 0; k < crosses; k++, at++) {
            for (int64_t i = count - 1, rest = k; i >= 0; i--) {
                int64_t length = columns[i].ends[row + 1] - columns[i].ends[row];
                chosen[i] = columns[i].ends[row] + rest % length;
                rest /= length;
            }
            indices[2 * at] = row;
            indices[2 * at + 1] = k;
            TRY(c->out[1]->dtype == DT_I64 ? hash_cross(c, columns, chosen, count, (int64_t *)values + at)
                                           : join_cross(c, columns, chosen, count, (Str *)values + at));
        }
    }
    return eval_output_ints(c, 2, 2, (int64_t[]){rows, widest});
}

static Status eval_cross(EvalCtx *c)
{
    int64_t sparse = node_attr_int(c->node, "N"), rows = 0, total = 0;
    int count = c->input_count - 2 * (int)sparse;
    DType type = c->inferred[1].dtype;
    if (!count || (int64_t)node_attr_list(c->node, "sparse_types", ATTR_TYPE)->count != sparse ||
        type != (node_attr_bool(c->node, "hashed_output") ? DT_I64 : DT_STRING))
        return decline(c, "its attributes do not agree");
    Column *columns = NEW_ARRAY(c->arena, Column, count);
    TRY(read_columns(c, columns, count, &rows));
    for (int64_t row = 0; row < rows; row++) total = dim_add(total, count_crosses(columns, count, row));
    TRY(eval_charge(c, total, count));
    return give_crosses(c, columns, count, rows, total);
}

static Status shape_cross(ShapeCtx *c)
{
    set_sparse_outputs(c, 2);
    return ST_OK;
}

static const OpDef rows[] = {
    EXACT_ROW(SparseCross, shape_cross, eval_cross),
    PURE_ROW(SparseCrossV2, shape_cross),
    PURE_ROW(SparseCrossHashed, shape_cross),
    PURE_ROW(RaggedCross, NULL),
};

const OpGroup cross_group = {"feature crosses", rows, COUNT(rows)};
