#include "eval/rounding.h"

#include <math.h>

enum { MAX_PROBED_ELEMENTS = 4096, MAX_JITTERED_ELEMENTS = 1 << 26 };

bool node_amplifies_rounding(const Node *node)
{
    bool takes_floats = false;
    for (int32_t i = 0; i < node->data_count && !takes_floats; i++)
        takes_floats = dtype_rounds(node_input_type(node, i));
    if (!takes_floats || node_is_control_flow(node) || node_family(node) == FAMILY_SHAPE) return false;
    for (int32_t i = 0; i < node->output_count; i++)
        if (!dtype_rounds(node_output_type(node, i))) return true;
    return node_has_trait(node, TRAIT_STEPWISE);
}

/* Far above any kernel's error. It is absolute below 1, where cancellation leaves no relative accuracy. */
static double margin(DType type, double value)
{
    double tolerance = type == DT_F64 ? 1e-9 : type == DT_F32 ? 1e-4 : 5e-2;
    return tolerance * fmax(fabs(value), 1);
}

static const Tensor *shifted(Arena *arena, const Tensor *tensor, double direction)
{
    double *values = NEW_ARRAY(arena, double, tensor->count);
    for (int64_t i = 0; i < tensor->count; i++) {
        double value = tensor_double(tensor, i);
        values[i] = value + direction * margin(tensor->dtype, value);
    }
    return tensor_of_doubles(arena, tensor->dtype, tensor->shape, values);
}

/* A Cast to bool jumps at zero, and back. */
static bool is_monotonic(const Node *node)
{
    return node_has_trait(node, TRAIT_MONOTONIC) &&
           (node_family(node) != FAMILY_CAST || dtype_is_integer(node_output_type(node, 0)));
}

static bool are_far_apart(const Tensor *a, const Tensor *b)
{
    if (a->count != 1 && b->count != 1 && !shape_same(a->shape, b->shape)) return false;
    for (int64_t i = 0; a->count && b->count && i < max_i64(a->count, b->count); i++) {
        double x = tensor_double(a, i % a->count);
        if (!(fabs(x - tensor_double(b, i % b->count)) > margin(a->dtype, x))) return false;
    }
    return true;
}

bool survives_rounding(const Node *node, const Fact *const *inputs, const Tensor *result, Budget budget,
                       Arena *arena)
{
    bool is_equality = node_family(node) == FAMILY_EQUALITY;
    if (!is_equality && !is_monotonic(node)) return false;
    const Tensor *values[2] = {inputs[0]->value, inputs[node->data_count - 1]->value};
    if (!dtype_is_float(values[0]->dtype) ||
        max_i64(values[0]->count, values[1]->count) > MAX_PROBED_ELEMENTS)
        return false;
    if (is_equality) return are_far_apart(values[0], values[1]);

    /* Moving the first operand against the second covers an error in either. */
    for (int direction = -1; direction <= 1; direction += 2) {
        const Tensor *probe[2] = {shifted(arena, values[0], direction), values[1]};
        Budget left = budget;
        Evaluation probed;
        Error ignored;
        if (evaluate_node(node, probe, &probed, &left, arena, &ignored) != ST_OK) return false;
        if (!tensor_equal(probed.outputs[0], result)) return false;
    }
    return true;
}

const Tensor *tensor_jittered(const Node *node, const Tensor *tensor, Philox *random, Arena *arena)
{
    static const double steps[] = {
        [DT_F16] = 0x1p-10, [DT_BF16] = 0x1p-7, [DT_F32] = 0x1p-22, [DT_F64] = 0x1p-51};
    if (!dtype_is_float(tensor->dtype) || tensor->count > MAX_JITTERED_ELEMENTS) return tensor;
    double *values = arena_alloc_raw(arena, (size_t)tensor->count, sizeof(double));
    tensor_read_doubles(tensor, 0, tensor->count, values);
    bool is_sum = node_row(node)->weight == WEIGHT_PRODUCT,
         subtracts_one = node_is(node, OP_Elu) || node_is(node, OP_Selu);
    double least = 0;
    for (int64_t i = 0; is_sum && i < tensor->count; i++)
        if (isfinite(values[i])) least += fabs(values[i]) / (double)tensor->count;
    uint32_t bits = 0;
    for (int64_t i = 0; i < tensor->count; i++, bits >>= 4) {
        if (i % 8 == 0) bits = philox_next(random);
        double scale = values[i] != 0 && isfinite(values[i]) ? fmax(fabs(values[i]), least) : 0;
        if (subtracts_one && values[i] <= 0) scale = 1;
        if (scale > 0) values[i] += scale * steps[tensor->dtype] * ((bits & 15) - 7.5) / 7.5;
    }
    return tensor_of_doubles(arena, tensor->dtype, tensor->shape, values);
}
