/* The parsers of tf.Example. TensorFlow's own takes only the usual encoding, and so does this one. */
#include "base/map.h"
#include "ops/array/movement.h"
#include "ops/data/example_spec.h"
#include "ops/data/groups.h"
#include "proto/wire.h"

/* The outputs of the Example parsers begin with all sparse indices, values and shapes, then the dense values.
 */
static void set_example_outputs(ShapeCtx *c, Shape batch)
{
    int64_t sparse_count = (int64_t)node_attr_list(c->node, "sparse_types", ATTR_TYPE)->count;
    const Attr *dense = node_attr_list(c->node, "dense_shapes", ATTR_SHAPE);
    const char *count_attr = node_is(c->node, OP_ParseExample) ? "Nsparse" : "num_sparse";
    if (node_attr_int(c->node, count_attr) != sparse_count ||
        node_attr_list(c->node, "Tdense", ATTR_TYPE)->count != dense->count)
        return;
    Dim rank = batch.rank == RANK_UNKNOWN ? DIM_UNKNOWN : batch.rank + 1;
    Fact *out = c->out;
    for (int64_t i = 0; i < sparse_count; i++) {
        out[i].shape = shape_matrix(c->arena, DIM_UNKNOWN, rank);
        out[sparse_count + i].shape = shape_of_rank(c, 1);
        out[2 * sparse_count + i].shape = shape_vector(c->arena, rank);
    }
    out += 3 * sparse_count;
    for (size_t i = 0; i < dense->count; i++) {
        DimList dims = {0};
        dims_append(&dims, batch);
        dims_append(&dims, dense->shapes[i]);
        out[i].shape = dims_shape(c->arena, &dims);
    }
}

static Status shape_parse_example(ShapeCtx *c)
{
    Shape batch = c->in[0]->shape;
    if (node_is(c->node, OP_ParseExample)) batch = shape_vector(c->arena, shape_dim(batch, 0));
    set_example_outputs(c, node_is(c->node, OP_ParseSingleExample) ? SHAPE_SCALAR : batch);
    return ST_OK;
}

/* What one feature has in all the records: record i has the values from ends[i] up to ends[i + 1]. */
typedef struct Column {
    const FeatureSpec *spec;
    Buffer values;
    int64_t *ends;
    bool *is_present;
    int64_t longest;
} Column;

static Status malformed(EvalCtx *c)
{
    return decline(c, "a record is not in the usual encoding");
}

static bool take_field(Str *rest, uint32_t number, Str *payload)
{
    WireField field;
    if (!wire_next(rest, &field) || field.number != number || field.type != WIRE_BYTES) return false;
    *payload = field.payload;
    return true;
}

static Status add_values(EvalCtx *c, Column *column, Str list)
{
    Str item;
    for (int packs = 0; list.size; packs++) {
        if (!take_field(&list, 1, &item) || (packs && column->spec->type != DT_STRING)) return malformed(c);
        if (column->spec->type == DT_STRING)
            buffer_add(&column->values, (Str){(const char *)&item, sizeof item});
        if (column->spec->type == DT_F32 && item.size % sizeof(float)) return malformed(c);
        if (column->spec->type == DT_F32) buffer_add(&column->values, item);
        for (uint64_t number = 0; column->spec->type == DT_I64 && item.size;) {
            if (!wire_take_varint(&item, &number)) return malformed(c);
            buffer_add(&column->values, (Str){(const char *)&number, sizeof number});
        }
    }
    return ST_OK;
}

/* A feature that holds no list at all counts as missing. */
static Status add_feature(EvalCtx *c, Column *column, int64_t record, Str feature)
{
    DType type = column->spec->type;
    WireField list;
    if (column->is_present[record]) return malformed(c);
    if (!feature.size) return ST_OK;
    if (!wire_next(&feature, &list) || feature.size || list.type != WIRE_BYTES || list.number > 3)
        return malformed(c);
    if (list.number != (type == DT_STRING ? 1 : type == DT_F32 ? 2 : 3))
        return reject(c, "the feature '%.*s' is not %s", STR_ARG(column->spec->key), dtype_name(type));
    column->is_present[record] = true;
    return add_values(c, column, list.payload);
}

static Status add_record(EvalCtx *c, const Map *by_key, int64_t record, Str example)
{
    Str features = STR(""), entry, key, feature;
    if (example.size && (!take_field(&example, 1, &features) || example.size)) return malformed(c);
    while (features.size) {
        if (!take_field(&features, 1, &entry) || !take_field(&entry, 1, &key) ||
            !take_field(&entry, 2, &feature) || entry.size)
            return malformed(c);
        Column *column = map_get(by_key, key);
        if (column) TRY(add_feature(c, column, record, feature));
    }
    return ST_OK;
}

static Status end_record(EvalCtx *c, Column *column, int64_t record)
{
    const FeatureSpec *spec = column->spec;
    column->ends[record + 1] = (int64_t)(column->values.size / dtype_size(spec->type));
    int64_t count = column->ends[record + 1] - column->ends[record];
    column->longest = max_i64(column->longest, count);
    if (spec->step == 0) return decline(c, "a feature without elements is not implemented");
    bool fits = spec->kind != FEATURE_FIXED  ? count % spec->step == 0
                : column->is_present[record] ? count == spec->step
                                             : spec->fallback->count > 0;
    return fits ? ST_OK
                : reject(c, "the feature '%.*s' has %lld values", STR_ARG(spec->key), (long long)count);
}

static Status give_dense(EvalCtx *c, const Column *column, const Tensor *values)
{
    const FeatureSpec *spec = column->spec;
    bool is_padded = spec->kind == FEATURE_PADDED;
    int64_t width = is_padded ? column->longest : spec->step;
    DimList dims = {0};
    void *out = NULL;
    dims_append(&dims, c->in[0]->shape);
    dims_append(&dims, is_padded ? shape_with_dim(c->arena, spec->shape, 0, width / max_i64(spec->step, 1))
                                 : spec->shape);
    TRY(eval_output_shaped(c, spec->values_port, dims_shape(c->arena, &dims), &out));
    for (int64_t record = 0; record < c->in[0]->count; record++) {
        int64_t count = column->ends[record + 1] - column->ends[record];
        copy_elements(out, record * width, values, column->ends[record], count);
        for (int64_t i = count; i < width; i++)
            copy_elements(out, record * width + i, spec->fallback, is_padded ? 0 : i, 1);
    }
    return ST_OK;
}

static Status give_sparse(EvalCtx *c, const Column *column, int64_t count)
{
    int64_t records = c->in[0]->count, *indices = NULL;
    int rank = c->in[0]->shape.rank + 1;
    TRY(eval_output_shaped(c, column->spec->index_port, shape_matrix(c->arena, count, rank),
                           (void **)&indices));
    for (int64_t record = 0; record < records; record++) {
        for (int64_t i = column->ends[record]; i < column->ends[record + 1]; i++) {
            indices[i * rank] = record;
            indices[i * rank + rank - 1] = i - column->ends[record];
        }
    }
    return eval_output_ints(c, column->spec->shape_port, rank,
                            (int64_t[]){records, column->longest} + 2 - rank);
}

static Status give_column(EvalCtx *c, const Column *column)
{
    const FeatureSpec *spec = column->spec;
    int64_t count = column->ends[c->in[0]->count];
    const Tensor *values =
        tensor_wrap(c->arena, spec->type, shape_vector(c->arena, count), column->values.data);
    if (spec->kind == FEATURE_FIXED || spec->kind == FEATURE_PADDED) return give_dense(c, column, values);
    c->out[spec->values_port] = values;
    if (spec->kind == FEATURE_SPARSE) return give_sparse(c, column, count);
    if (c->in[0]->shape.rank == 0) return decline(c, "ragged features of one record are not implemented");
    return eval_output_ints(c, spec->index_port, c->in[0]->count + 1, column->ends);
}

static Status check_records(EvalCtx *c)
{
    const Tensor *records = c->in[0];
    bool is_single = node_is(c->node, OP_ParseSingleExample);
    if (records->shape.rank > !is_single || (records->shape.rank == 0 && node_is(c->node, OP_ParseExample)))
        return reject(c, "the records have the wrong rank");
    if (!is_single && c->in[1]->count && !shape_same(c->in[1]->shape, records->shape))
        return reject(c, "the names do not match the records");
    return eval_charge_text(c, records, 8);
}

static Status eval_parse_example(EvalCtx *c)
{
    FeatureSpecs specs = {0};
    Map by_key = {.arena = c->arena};
    int64_t records = c->in[0]->count;
    TRY(check_records(c));
    TRY(example_spec(c->node, c->in, &specs, c->arena, c->err));
    Column *columns = NEW_ARRAY(c->arena, Column, specs.count);
    for (size_t i = 0; i < specs.count; i++) {
        columns[i] = (Column){&specs.items[i], .values = {.arena = c->arena}};
        TRY(eval_scratch_ints(c, records + 1, &columns[i].ends));
        TRY(eval_scratch(c, records, sizeof(bool), (void **)&columns[i].is_present));
        if (map_get(&by_key, specs.items[i].key)) return decline(c, "a key is listed twice");
        *map_slot(&by_key, specs.items[i].key) = &columns[i];
    }
    for (int64_t record = 0; record < records; record++) {
        TRY(add_record(c, &by_key, record, ((const Str *)c->in[0]->data)[record]));
        for (size_t i = 0; i < specs.count; i++) TRY(end_record(c, &columns[i], record));
    }
    for (size_t i = 0; i < specs.count; i++) TRY(give_column(c, &columns[i]));
    return ST_OK;
}

#define PARSER(name, form) \
    PURE(OP_##name, TRAIT_EXACT, shape_parse_example, eval_parse_example, .family = FAMILY_EXAMPLE_PARSER, \
         .import_form = (form))

static const OpDef rows[] = {
    PARSER(ParseExample, "1 1"),
    PARSER(ParseExampleV2, "<2 <2"),
    PARSER(ParseSingleExample, "0"),
};

const OpGroup example_group = {"tf.Example", rows, COUNT(rows)};
