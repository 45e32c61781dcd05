#include "ops/data/example_spec.h"

#include "ops/shape_rules.h"

typedef struct Reading {
    const Node *node;
    const Tensor *const *in;
    int next_input;
    Arena *arena;
    Error *err;
} Reading;

/* The keys are an attribute, one vector, or a scalar each. */
static Status read_keys(Reading *r, const char *attr, size_t count, StrList *keys)
{
    if (node_is(r->node, OP_ParseSingleExample)) {
        const Attr *listed = node_attr_list(r->node, attr, ATTR_STRING);
        for (size_t i = 0; i < listed->count; i++) VEC_PUSH(r->arena, keys, listed->strings[i]);
    }
    size_t inputs = node_is(r->node, OP_ParseExampleV2) ? 1 : node_is(r->node, OP_ParseExample) ? count : 0;
    for (size_t i = 0; i < inputs && r->next_input < r->node->data_count; i++) {
        const Tensor *given = r->in[r->next_input++];
        if (!given) return decline(r, "the keys are not known");
        if (given->count > (int64_t)count) return reject(r, "there are too many %s", attr);
        for (int64_t k = 0; k < given->count; k++) {
            Str key;
            tensor_read(given, k, 1, &key);
            VEC_PUSH(r->arena, keys, key);
        }
    }
    return keys->count == count ? ST_OK : reject(r, "the %s do not match the types", attr);
}

static Status describe_dense(Reading *r, FeatureSpec *spec)
{
    bool is_padded = spec->shape.rank > 0 && !dim_is_known(spec->shape.dims[0]);
    spec->kind = is_padded ? FEATURE_PADDED : FEATURE_FIXED;
    spec->step = shape_count(shape_from(spec->shape, is_padded));
    if (spec->step < 0) return reject(r, "only the first size of '%.*s' may be unknown", STR_ARG(spec->key));
    const Tensor *fallback = spec->fallback;
    if (!fallback ||
        (is_padded ? fallback->count == 1 : !fallback->count || shape_same(fallback->shape, spec->shape)))
        return ST_OK;
    return reject(r, "the default of '%.*s' does not fit", STR_ARG(spec->key));
}

Status example_spec(const Node *parser, const Tensor *const *inputs, FeatureSpecs *specs, Arena *arena,
                    Error *err)
{
    Reading r = {parser, inputs, node_is(parser, OP_ParseSingleExample) ? 1 : 2, arena, err};
    const Attr *sparse = node_attr_list(parser, "sparse_types", ATTR_TYPE),
               *dense = node_attr_list(parser, "Tdense", ATTR_TYPE),
               *shapes = node_attr_list(parser, "dense_shapes", ATTR_SHAPE),
               *ragged = node_attr_list(parser, "ragged_value_types", ATTR_TYPE);
    int sparse_count = (int)sparse->count, dense_count = (int)dense->count, ragged_count = (int)ragged->count;
    StrList sparse_keys = {0}, dense_keys = {0}, ragged_keys = {0};
    TRY(read_keys(&r, "sparse_keys", sparse->count, &sparse_keys));
    TRY(read_keys(&r, "dense_keys", dense->count, &dense_keys));
    TRY(read_keys(&r, "ragged_keys", ragged->count, &ragged_keys));
    if (shapes->count != dense->count || parser->data_count != r.next_input + dense_count ||
        parser->output_count != 3 * sparse_count + dense_count + 2 * ragged_count)
        return reject(&r, "its attributes do not agree on the number of features");

    for (int i = 0; i < sparse_count; i++)
        VEC_PUSH(arena, specs,
                 (FeatureSpec){FEATURE_SPARSE, sparse_keys.items[i], sparse->types[i], .step = 1,
                               .values_port = sparse_count + i, i, 2 * sparse_count + i});
    int port = 3 * sparse_count;
    for (int i = 0; i < dense_count; i++, port++) {
        FeatureSpec spec = {.key = dense_keys.items[i],
                            dense->types[i],
                            shapes->shapes[i],
                            .fallback = inputs[r.next_input + i],
                            .values_port = port};
        TRY(describe_dense(&r, &spec));
        VEC_PUSH(arena, specs, spec);
    }
    for (int i = 0; i < ragged_count; i++, port++)
        VEC_PUSH(arena, specs,
                 (FeatureSpec){FEATURE_RAGGED, ragged_keys.items[i], ragged->types[i], .step = 1,
                               .values_port = port, .index_port = port + ragged_count});
    for (size_t i = 0; i < specs->count; i++)
        if (specs->items[i].type != DT_F32 && specs->items[i].type != DT_I64 &&
            specs->items[i].type != DT_STRING)
            return reject(&r, "no feature can be %s", dtype_name(specs->items[i].type));
    return ST_OK;
}
