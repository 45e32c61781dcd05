/* A conversion widens to a working type, changes to the other working type, and narrows. Only one of the
 * steps rounds, except that 16-bit floats are reached through float32, as they are in TensorFlow. */
#include "ops/convert.h"

#include <assert.h>

#include "ops/walk.h"

typedef void (*Conversion)(void *restrict out, const void *restrict in, int64_t count);

#define CONVERSION(name, To, From, convert) \
    static void name(void *restrict out, const void *restrict in, int64_t count) \
    { \
        for (int64_t i = 0; i < count; i++) ((To *)out)[i] = (To)convert(((const From *)in)[i]); \
    }

/* tag, stored type, working type, widening, narrowing */
#define NARROW_TYPES(X) \
    X(F16, uint16_t, float, half_to_float, float_to_half) \
    X(BF16, uint16_t, float, bfloat16_to_float, float_to_bfloat16) \
    X(BOOL, uint8_t, int64_t, , ) \
    X(I8, int8_t, int64_t, , ) \
    X(I16, int16_t, int64_t, , ) \
    X(I32, int32_t, int64_t, , ) \
    X(U8, uint8_t, uint64_t, , ) \
    X(U16, uint16_t, uint64_t, , ) \
    X(U32, uint32_t, uint64_t, , ) \
    X(C64, float _Complex, Complex, , )

#define DEFINE_WIDTHS(tag, Stored, Working, widen, narrow) \
    CONVERSION(widen_##tag, Working, Stored, widen) \
    CONVERSION(narrow_##tag, Stored, Working, narrow)
NARROW_TYPES(DEFINE_WIDTHS)

#define LIST_WIDTHS(tag, ...) [DT_##tag] = {widen_##tag, narrow_##tag},
static const struct {
    Conversion widen, narrow;
} widths[DT_COUNT] = {NARROW_TYPES(LIST_WIDTHS)};

#define WORKING_TYPES(X) X(F32, float) X(F64, double) X(I64, int64_t) X(U64, uint64_t) X(C128, Complex)

#define DEFINE_CHANGES(tag, From) \
    CONVERSION(tag##_to_F32, float, From, ) \
    CONVERSION(tag##_to_F64, double, From, ) \
    CONVERSION(tag##_to_I64, int64_t, From, ) \
    CONVERSION(tag##_to_U64, uint64_t, From, ) \
    CONVERSION(tag##_to_C128, Complex, From, ) \
    CONVERSION(tag##_to_BOOL, uint8_t, From, !!)
WORKING_TYPES(DEFINE_CHANGES)

#define LIST_CHANGES(tag, From) \
    [DT_##tag] = {[DT_F32] = tag##_to_F32, [DT_F64] = tag##_to_F64,   [DT_I64] = tag##_to_I64, \
                  [DT_U64] = tag##_to_U64, [DT_C128] = tag##_to_C128, [DT_BOOL] = tag##_to_BOOL},
static const Conversion changes[DT_COUNT][DT_COUNT] = {WORKING_TYPES(LIST_CHANGES)};

DType working_type(DType type)
{
    switch (dtype_kind(type)) {
    case KIND_FLOAT: return type == DT_F64 ? DT_F64 : DT_F32;
    case KIND_SIGNED:
    case KIND_BOOL: return DT_I64;
    case KIND_UNSIGNED: return DT_U64;
    case KIND_COMPLEX: return DT_C128;
    default: return DT_INVALID;
    }
}

static int plan_conversion(DType to, DType from, Conversion steps[3])
{
    DType wide_from = working_type(from), wide_to = to == DT_BOOL ? to : working_type(to);
    int count = 0;
    if (from != wide_from) steps[count++] = widths[from].widen;
    if (wide_from != wide_to) steps[count++] = changes[wide_from][wide_to];
    if (to != wide_to) steps[count++] = widths[to].narrow;
    return count;
}

void convert_elements(DType to, void *out, DType from, const void *in, int64_t count)
{
    size_t out_size = dtype_size(to), in_size = dtype_size(from);
    if (to == from) {
        copy_run(out, 1, in, 1, count, in_size);
        return;
    }
    Conversion steps[3];
    int step_count = plan_conversion(to, from, steps);
    Block between[2];
    for (int64_t first = 0; first < count; first += BLOCK_LENGTH) {
        const void *source = const_element_at(in, first, in_size);
        for (int i = 0; i < step_count; i++) {
            void *target = i + 1 < step_count ? &between[i] : element_at(out, first, out_size);
            assert(steps[i]); /* both types have a working type */
            steps[i](target, source, min_i64(BLOCK_LENGTH, count - first));
            source = target;
        }
    }
}

const void *load_block(Block *spare, DType type, const Tensor *tensor, int64_t first, int64_t step,
                       int64_t count)
{
    size_t size = dtype_size(tensor->dtype);
    const void *source = const_element_at(tensor->data, first, size);
    Block gathered;
    if (step != 1 && count > 1) {
        Block *target = type == tensor->dtype ? spare : &gathered;
        copy_run(target, 1, source, step, count, size);
        if (target == spare) return spare;
        source = target;
    } else if (type == tensor->dtype) {
        return source;
    }
    convert_elements(type, spare, tensor->dtype, source, count);
    return spare;
}

Status eval_input_as(EvalCtx *c, int index, DType type, const void **elements)
{
    const Tensor *input = c->in[index];
    *elements = input->data;
    if (working_type(input->dtype) == DT_INVALID) return eval_unsupported_type(c, input->dtype);
    if (input->dtype == type) return ST_OK;
    if (working_type(type) == DT_INVALID) return eval_unsupported_type(c, type);
    void *converted;
    TRY(eval_scratch(c, input->count, dtype_size(type), &converted));
    convert_elements(type, converted, input->dtype, input->data, input->count);
    *elements = converted;
    return ST_OK;
}

Status eval_input_ints(EvalCtx *c, int index, const int64_t **values)
{
    if (!dtype_is_integer(c->in[index]->dtype)) return eval_unsupported_type(c, c->in[index]->dtype);
    const void *elements;
    TRY(eval_input_as(c, index, DT_I64, &elements));
    *values = elements;
    return ST_OK;
}

Status eval_output_from(EvalCtx *c, int port, DType type, const void *elements)
{
    const Fact *inferred = &c->inferred[port];
    if (working_type(inferred->dtype) == DT_INVALID) return eval_unsupported_type(c, inferred->dtype);
    if (inferred->dtype == type && shape_count(inferred->shape) > 0) {
        c->out[port] = tensor_wrap(c->arena, type, inferred->shape, elements);
        return ST_OK;
    }
    void *out;
    TRY(eval_output(c, port, &out));
    convert_elements(inferred->dtype, out, type, elements, c->out[port]->count);
    return ST_OK;
}

Status eval_scratch_ints(EvalCtx *c, int64_t count, int64_t **values)
{
    void *memory;
    TRY(eval_scratch(c, count, sizeof **values, &memory));
    *values = memory;
    return ST_OK;
}
