/* Ops that order elements. Ties go to the lower index. */
#include <math.h>
#include <stdlib.h>

#include "ops/nn/groups.h"
#include "ops/nn/operand.h"
#include "ops/nn/reals.h"
#include "ops/walk.h"

enum { SORT_COST = 16 };

typedef struct Ranked {
    int64_t key; /* ordered as the element is */
    int64_t index;
} Ranked;

static int compare_ranked(const void *first, const void *second)
{
    const Ranked *a = first, *b = second;
    if (a->key != b->key) return a->key > b->key ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

static int64_t key_of_real(double value)
{
    double size = fabs(value);
    int64_t bits;
    memcpy(&bits, &size, sizeof bits);
    return value == 0 ? 0 : value < 0 ? -bits : bits;
}

/* Sorts each row of an input, largest first. */
static Status rank_rows(EvalCtx *c, int input, Ranked **ranked)
{
    const Tensor *tensor = c->in[input];
    DType type = dtype_is_float(tensor->dtype) ? DT_F64 : working_type(tensor->dtype);
    if (type != DT_F64 && !dtype_is_integer(tensor->dtype)) return eval_unsupported_type(c, tensor->dtype);
    const void *values;
    TRY(eval_charge(c, tensor->count, SORT_COST));
    TRY(eval_input_as(c, input, type, &values));
    TRY(eval_scratch(c, tensor->count, sizeof **ranked, (void **)ranked));
    const double *reals = values;
    const int64_t *integers = values;
    int64_t length = shape_dim(tensor->shape, -1);
    for (int64_t i = 0; i < tensor->count; i++) {
        if (type == DT_F64 && isnan(reals[i])) return decline(c, "a NaN has no rank");
        int64_t key = type == DT_F64   ? key_of_real(reals[i])
                      : type == DT_U64 ? integers[i] ^ INT64_MIN
                                       : integers[i];
        (*ranked)[i] = (Ranked){key, i % length};
    }
    for (int64_t row = 0; row < tensor->count; row += length)
        qsort(*ranked + row, (size_t)length, sizeof **ranked, compare_ranked);
    return ST_OK;
}

/* Makes output 0 from the elements in places `first` up to `first + count` of each sorted row. */
static Status output_ranked(EvalCtx *c, int64_t first, int64_t count, int64_t **indices)
{
    Ranked *ranked = NULL;
    void *values;
    TRY(rank_rows(c, 0, &ranked));
    TRY(eval_output(c, 0, &values));
    TRY(eval_scratch(c, c->out[0]->count, sizeof **indices, (void **)indices));
    size_t size = dtype_size(c->in[0]->dtype);
    for (int64_t i = 0; i < c->out[0]->count; i++) {
        int64_t row = i / count * shape_dim(c->in[0]->shape, -1);
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): rank_rows declines or sets it
        Ranked chosen = ranked[row + first + i % count];
        (*indices)[i] = chosen.index;
        memcpy(element_at(values, i, size), const_element_at(c->in[0]->data, row + chosen.index, size), size);
        /* TensorFlow finds a single element by other means, which may give another of the zeros. */
        if (count == 1 && chosen.key == 0 && dtype_is_float(c->in[0]->dtype)) c->approximate = true;
    }
    return ST_OK;
}

static Status shape_top_k(ShapeCtx *c)
{
    TRY(require_min_rank(c, 0, 1));
    TRY(operand_scalars(c, 1, 2));
    Element k = fact_element(c->in[1], 0);
    Dim length = shape_dim(c->in[0]->shape, -1);
    if (k.known && (k.value < 0 || (dim_is_known(length) && k.value > length)))
        return reject(c, "cannot take the top %lld of shape %s", (long long)k.value,
                      shape_text(c->arena, c->in[0]->shape));
    c->out[0].shape = c->out[1].shape = shape_with_tail(c->arena, c->in[0]->shape, 1, &k.value, 1);
    return ST_OK;
}

static Status eval_top_k(EvalCtx *c)
{
    int64_t k = shape_dim(c->inferred[0].shape, -1), *indices;
    if (k > 1 && !node_attr_bool(c->node, "sorted"))
        return decline(c, "the order of the result is not specified");
    if (c->inferred[1].dtype == DT_I16 && shape_dim(c->in[0]->shape, -1) > INT16_MAX)
        return decline(c, "the indices do not fit their type");
    TRY(output_ranked(c, 0, k, &indices));
    return eval_output_from(c, 1, DT_I64, indices);
}

static Status shape_nth_element(ShapeCtx *c)
{
    TRY(require_min_rank(c, 0, 1));
    c->out[0].shape = shape_with_tail(c->arena, c->in[0]->shape, 1, NULL, 0);
    return operand_scalars(c, 1, 2);
}

static Status eval_nth_element(EvalCtx *c)
{
    int64_t n = tensor_int(c->in[1], 0), length = shape_dim(c->in[0]->shape, -1), *indices;
    if (n < 0 || n >= length)
        return reject(c, "a row of %lld has no element %lld", (long long)length, (long long)n);
    return output_ranked(c, node_attr_bool(c->node, "reverse") ? n : length - 1 - n, 1, &indices);
}

static Status shape_in_top_k(ShapeCtx *c)
{
    Dim dims[2];
    TRY(operand_dims(c, 0, 2, dims));
    TRY(operand_match(c, 1, 1, &dims[0]));
    c->out[0].shape = shape_vector(c->arena, dims[0]);
    return operand_scalars(c, 2, c->input_count);
}

static bool is_in_top_k(const float *row, int64_t classes, int64_t target, int64_t k)
{
    if (target < 0 || target >= classes) return false;
    int64_t better = 0;
    for (int64_t i = 0; i < classes; i++) {
        if (!isfinite(row[i])) return false;
        better += row[i] > row[target];
    }
    return better < k;
}

static Status eval_in_top_k(EvalCtx *c)
{
    int64_t k = c->input_count > 2 ? tensor_int(c->in[2], 0) : node_attr_int(c->node, "k");
    int64_t classes = c->in[0]->shape.dims[1];
    const int64_t *targets;
    uint8_t *out;
    TRY(eval_input_ints(c, 1, &targets));
    TRY(eval_output(c, 0, (void **)&out));
    for (int64_t i = 0; i < c->out[0]->count; i++)
        out[i] =
            is_in_top_k(const_element_at(c->in[0]->data, i * classes, sizeof(float)), classes, targets[i], k);
    return ST_OK;
}

static Status import_nth_element(ShapeCtx *c)
{
    int64_t n = 0;
    Dim size = shape_dim(c->in[0]->shape, -1);
    bool fits = !fact_int(c->in[1], &n) || (n >= 0 && (!dim_is_known(size) || n < size));
    return fits ? ST_OK : reject(c, "there is no such element");
}

static const OpDef rows[] = {
    PURE(OP_TopKV2, TRAIT_EXACT, shape_top_k, eval_top_k, .family = FAMILY_CHOICE, .axes = AXES_VECTOR),
    PURE(OP_NthElement, TRAIT_EXACT, shape_nth_element, eval_nth_element, .import_check = import_nth_element),
    PURE(OP_InTopK, TRAIT_EXACT, shape_in_top_k, eval_in_top_k, .indices = INPUT_1,
         .index_bound = class_count),
    PURE(OP_InTopKV2, TRAIT_EXACT, shape_in_top_k, eval_in_top_k, .indices = INPUT_1,
         .index_bound = class_count),
};

const OpGroup ranking_group = {"ranking", rows, COUNT(rows)};
