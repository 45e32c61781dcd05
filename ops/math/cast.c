/* Changes of type. */
#include <math.h>

#include "ops/exactness.h"
#include "ops/math/elementwise.h"

static Status shape_of_cast(ShapeCtx *c)
{
    const Fact *input = c->in[0];
    if (input->dtype == c->out[0].dtype) return shape_pass_through(c);
    c->out[0].shape = input->shape;
    Element *entries = input->elements ? track_output(c, 0) : NULL;
    /* A symbol stays itself: a size that a graph holds in an int32 is taken to fit there. */
    for (int64_t i = 0; entries && i < shape_count(input->shape); i++) {
        entries[i] = input->elements[i];
        if (entries[i].known && c->out[0].dtype == DT_I32) entries[i].value = (int32_t)entries[i].value;
    }
    return ST_OK;
}

/* What becomes of NaN, or of a float outside an integer type, depends on the CPU. */
static bool fits_integer_type(const Tensor *input, DType type)
{
    bool is_signed = dtype_kind(type) == KIND_SIGNED;
    double end = ldexp(1, 8 * (int)dtype_size(type) - is_signed), lowest = is_signed ? -end : 0;
    for (int64_t first = 0; first < input->count; first += BLOCK_LENGTH) {
        int64_t count = min_i64(BLOCK_LENGTH, input->count - first);
        Block spare;
        const double *values = load_block(&spare, DT_F64, input, first, 1, count);
        for (int64_t i = 0; i < count; i++)
            if (!(values[i] < end && values[i] - lowest > -1)) return false;
    }
    return true;
}

static Status eval_cast(EvalCtx *c)
{
    const Tensor *input = c->in[0];
    DType from = input->dtype, to = c->inferred[0].dtype;
    if (from == to) return eval_same_elements(c);
    if (working_type(from) == DT_INVALID) return eval_unsupported_type(c, from);
    if (dtype_rounds(from) && dtype_rounds(to) && node_attr_bool(c->node, "Truncate"))
        return decline(c, "a cast that truncates");
    if (dtype_rounds(from) && dtype_is_integer(to) && !fits_integer_type(input, to))
        return decline(c, "a value does not fit in %s", dtype_name(to));
    if (dtype_kind(from) == KIND_COMPLEX && to == DT_BOOL) return eval_unsupported_type(c, from);

    /* Complex numbers pass through double, which flushes denormals and rounds wide integers twice. */
    if (dtype_kind(from) == KIND_COMPLEX || dtype_kind(to) == KIND_COMPLEX) doubt_odd_zeros(c);
    if (to == DT_C64 && (from == DT_I64 || from == DT_U64)) c->approximate = true;
    return eval_output_from(c, 0, from, input->data);
}

/* A narrower type adds a last axis, and a wider one consumes it. */
static Status shape_of_bitcast(ShapeCtx *c)
{
    Shape shape = c->in[0]->shape;
    Dim from = (Dim)dtype_size(c->in[0]->dtype), to = (Dim)dtype_size(c->out[0].dtype);
    if (shape.rank == RANK_UNKNOWN || from == 0 || to == 0) return ST_OK;
    if (from < to) {
        TRY(require_min_rank(c, 0, 1));
        TRY(merge_dim(c, &(Dim){to / from}, shape_dim(shape, -1)));
        shape = shape_slice(shape, 0, shape.rank - 1);
    } else if (from > to) {
        DimList dims = {0};
        dims_append(&dims, shape);
        dims_push(&dims, from / to);
        shape = dims_shape(c->arena, &dims);
    }
    c->out[0].shape = shape;
    return ST_OK;
}

static bool is_plain_number(DType type)
{
    return type != DT_BOOL && (working_type(type) != DT_INVALID || dtype_kind(type) == KIND_QUANTIZED);
}

static Status eval_bitcast(EvalCtx *c)
{
    if (!is_plain_number(c->in[0]->dtype)) return eval_unsupported_type(c, c->in[0]->dtype);
    if (!is_plain_number(c->inferred[0].dtype)) return eval_unsupported_type(c, c->inferred[0].dtype);
    void *out;
    TRY(eval_output(c, 0, &out));
    tensor_read(c->in[0], 0, c->in[0]->count, out);
    return ST_OK;
}

static const OpDef rows[] = {
    /* A Cast to the same type shares its input's buffer. */
    PURE(OP_Cast, TRAIT_EXACT | TRAIT_ELEMENTWISE | TRAIT_TOTAL | TRAIT_XLA_AGREES | TRAIT_MONOTONIC,
         shape_of_cast, eval_cast, .family = FAMILY_CAST),
    PURE(OP_Bitcast, TRAIT_EXACT | TRAIT_STEPWISE, shape_of_bitcast, eval_bitcast),
};

const OpGroup cast_group = {"Casts", rows, COUNT(rows)};
