#include "eval/duty_facts.h"

#include "eval/evaluate.h"

/* XLA computes the narrower floats in float32, and has many ops for types that the CPU kernels lack. */
static bool is_common_type(const Node *node, DType type)
{
    if (type == DT_F32 || type == DT_F64 || type == DT_I32 || type == DT_I64) return true;
    bool is_simple = node->data_count <= 1 || node_has_trait(node, TRAIT_ELEMENTWISE);
    return is_simple && (type == DT_BOOL || type == DT_RESOURCE);
}

static bool has_common_types(const Node *node)
{
    for (int32_t i = 0; i < node->data_count; i++)
        if (!is_common_type(node, node_input_type(node, i))) return false;
    for (int32_t i = 0; i < node->output_count; i++)
        if (!is_common_type(node, node_output_type(node, i))) return false;
    return true;
}

static bool is_known_positive(const Fact *fact)
{
    int64_t values[MAX_TRACKED_ELEMENTS];
    int count = 0;
    if (!fact_ints(fact, values, MAX_TRACKED_ELEMENTS, &count)) return false;
    for (int i = 0; i < count; i++)
        if (values[i] <= 0) return false;
    return true;
}

/* XLA saturates a cast to an integer, gives a value for a division by zero, and lets a power wrap otherwise.
 */
static bool integers_agree(const Node *node, const Fact *const *inputs)
{
    if (!node_has_trait(node, TRAIT_ELEMENTWISE) || !dtype_is_integer(node_output_type(node, 0))) return true;
    if (dtype_rounds(node_input_type(node, 0))) return false;
    if (!node_has_trait(node, TRAIT_FAILS_ON_INTEGERS)) return true;
    return node_has_trait(node, TRAIT_STEPWISE) && node->data_count == 2 && is_known_positive(inputs[1]);
}

bool compiler_agrees(const Node *node, const Fact *const *inputs)
{
    if (!node_has_trait(node, TRAIT_XLA_AGREES) || !has_common_types(node)) return false;
    if (str_starts_with(node_attr_string(node, "data_format"), STR("NC"))) return false;
    for (int32_t i = 1; i < node->data_count && node_has_trait(node, TRAIT_XLA_CLAMPS); i++)
        if (!inputs[i]->value) return false;
    return integers_agree(node, inputs);
}

static bool computes_from_floats(const Node *node)
{
    return node->data_count > 0 && node->op->def->shape != shape_pass_through &&
           node_call_kind(node) == CALL_NONE;
}

/* A tensor that is known in spite of such an input, as an empty one is, must stay connected to it. */
static bool has_varying_input(const Node *node, const Fact *const *inputs)
{
    for (int32_t i = 0; i < node->data_count; i++)
        if (!inputs[i]->value && !dtype_is_integer(inputs[i]->dtype) && inputs[i]->dtype != DT_BOOL)
            return true;
    return false;
}

bool keep_facts_within_duties(const Node *node, const Fact *const *inputs, Fact *outputs)
{
    unsigned duties = graph_duties(node->graph);
    bool is_compiled = duties & DUTY_COMPILES;
    if (is_compiled && node_call_kind(node) == CALL_NONE && !compiler_agrees(node, inputs)) {
        know_nothing(node, outputs);
        return false;
    }
    bool rounds_otherwise = is_compiled && computes_from_floats(node);
    bool hides_values = ((duties & DUTY_GRADIENTS) && has_varying_input(node, inputs)) ||
                        (rounds_otherwise && !node->graph->model->allows_approximation);
    for (int32_t i = 0; i < node->output_count; i++) {
        if (!outputs[i].value || !dtype_rounds(outputs[i].dtype)) continue;
        if (hides_values) outputs[i].value = NULL;
        outputs[i].approximate = !hides_values && (outputs[i].approximate || rounds_otherwise);
    }
    return true;
}
