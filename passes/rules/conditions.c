/* The conditions of condition_list.h. Each is true only if it holds in every run. */
#include "passes/rules/conditions.h"

#include <limits.h>
#include <math.h>

#include "passes/floats.h"

/* A larger constant is not scanned for its bounds. */
enum { MAX_SCANNED = 1 << 16 };

typedef struct Question {
    const Match *match;
    const Test *test;
    Port x;
    DType type;
    Shape shape;
} Question;

static double number_at(const Question *q, int index)
{
    return q->test->arguments[index].numbers[0];
}

static Port port_at(const Question *q, int index)
{
    return q->match->ports[q->test->arguments[index].index];
}

static Dim size_at(const Question *q, Shape shape, int index)
{
    double axis = number_at(q, index);
    return fabs(axis) <= MAX_RANK ? shape_dim(shape, (int64_t)axis) : DIM_UNKNOWN;
}

static bool holds_once(const Question *q)
{
    return node_sole_use(q->x.node) != NULL;
}

static bool holds_constant(const Question *q)
{
    return port_value(q->x) != NULL;
}

static bool holds_uniform(const Question *q)
{
    double value;
    return port_uniform(q->x, &value);
}

static bool holds_all(const Question *q)
{
    return port_is_all(q->x, number_at(q, 0));
}

static bool is_beyond(const Question *q, double sign)
{
    const Tensor *value = port_value(q->x);
    if (!value || value->count > MAX_SCANNED || !(dtype_is_float(q->type) || dtype_is_integer(q->type)))
        return false;
    for (int64_t i = 0; i < value->count; i++)
        if (!(sign * tensor_double(value, i) > sign * number_at(q, 0))) return false;
    return true;
}

static bool holds_above(const Question *q)
{
    return is_beyond(q, 1);
}

static bool holds_below(const Question *q)
{
    return is_beyond(q, -1);
}

static bool holds_equals(const Question *q)
{
    const Tensor *value = port_value(q->x), *other = port_value(port_at(q, 0));
    return value && other && tensor_equal(value, other);
}

static bool holds_type(const Question *q)
{
    for (int i = 0; i < q->test->argument_count; i++)
        if (q->type == q->test->arguments[i].type) return true;
    return false;
}

static bool holds_same_type(const Question *q)
{
    return q->type != DT_INVALID && q->type == dtype_base(port_type(port_at(q, 0)));
}

static bool holds_float(const Question *q)
{
    return dtype_is_float(q->type);
}

static bool holds_integer(const Question *q)
{
    return dtype_is_integer(q->type);
}

static bool holds_signed(const Question *q)
{
    return dtype_is_float(q->type) || dtype_kind(q->type) == KIND_SIGNED;
}

static bool holds_scalar(const Question *q)
{
    return q->shape.rank == 0;
}

static bool holds_single(const Question *q)
{
    return shape_count(q->shape) == 1;
}

static bool holds_rank(const Question *q)
{
    for (int i = 0; i < q->test->argument_count; i++)
        if (q->shape.rank != RANK_UNKNOWN && q->shape.rank == number_at(q, i)) return true;
    return false;
}

static bool holds_rank_below(const Question *q)
{
    return q->shape.rank != RANK_UNKNOWN && q->shape.rank < number_at(q, 0);
}

static bool holds_rank_above(const Question *q)
{
    return q->shape.rank != RANK_UNKNOWN && q->shape.rank > number_at(q, 0);
}

static bool holds_size(const Question *q)
{
    Dim size = size_at(q, q->shape, 0);
    return dim_is_known(size) && (double)size == number_at(q, 1);
}

static bool holds_sized(const Question *q)
{
    return shape_is_known(q->shape);
}

static bool holds_same_shape(const Question *q)
{
    return ports_have_same_shape(q->x, port_at(q, 0));
}

static bool holds_same_size(const Question *q)
{
    return dim_same(size_at(q, q->shape, 0), size_at(q, port_fact(port_at(q, 1))->shape, 2));
}

static bool holds_other_size(const Question *q)
{
    Dim size = size_at(q, q->shape, 0), other = size_at(q, port_fact(port_at(q, 1))->shape, 2);
    return dim_is_known(size) && dim_is_known(other) && size != other;
}

static bool holds_covers(const Question *q)
{
    return port_covers(q->x, port_at(q, 0));
}

static bool holds_flushing_unseen(const Question *q)
{
    return flushing_is_unseen(q->match->ports[0].node, q->x);
}

static bool holds_zero_sign_unseen(const Question *q)
{
    return zero_sign_is_unseen(q->match->ports[0].node, q->x);
}

static bool holds_idempotent(const Question *q)
{
    return node_has_trait(q->x.node, TRAIT_IDEMPOTENT);
}

static bool holds_involution(const Question *q)
{
    return node_has_trait(q->x.node, TRAIT_INVOLUTION);
}

static bool holds_op(const Question *q)
{
    for (int i = 0; i < q->test->argument_count; i++)
        if ((int)q->x.node->op->code == q->test->arguments[i].index) return true;
    return false;
}

static bool holds_controlled(const Question *q)
{
    return node_has_controls(q->x.node);
}

static bool holds_uses_output(const Question *q)
{
    double index = number_at(q, 0);
    return index >= 0 && index < q->x.node->output_count && port_is_used(port_of(q->x.node, (int32_t)index));
}

static bool holds_may_skip(const Question *q)
{
    const Node *node = q->x.node;
    const Attr *strides = node_attr_list(node, "strides", ATTR_INT),
               *window = node_attr_list(node, "ksize", ATTR_INT);
    Shape filter = node->data_count > 1 ? input_fact(node, 1)->shape : SHAPE_UNKNOWN;
    for (size_t i = 1; i + 1 < strides->count; i++)
        if (strides->ints[i] > 1 &&
            strides->ints[i] > (i < window->count ? window->ints[i] : shape_dim(filter, (int64_t)i - 1)))
            return true;
    return false;
}

static bool holds_plain_equation(const Question *q)
{
    Str equation = node_attr_string(q->x.node, "equation"), rest = equation, operands = str_split(&rest, '-');
    size_t counts[UCHAR_MAX + 1] = {0};
    for (size_t i = 0; i < equation.size; i++) counts[(unsigned char)equation.data[i]]++;
    while (operands.size) {
        Str labels = str_split(&operands, ',');
        for (size_t i = 0; i < labels.size; i++) /* an ellipsis repeats its dot */
            if (memchr(labels.data, labels.data[i], i) || counts[(unsigned char)labels.data[i]] < 2)
                return false;
    }
    return node_is(q->x.node, OP_Einsum);
}

static bool holds_first_only(const Question *q)
{
    return node_uses_only_first_output(q->x.node);
}

static bool holds_last(const Question *q)
{
    return q->x.node->use_count == 0 && node_is_named(q->x.node);
}

static bool holds_declares_rank(const Question *q)
{
    return node_attr_shape(q->x.node, "shape").rank != RANK_UNKNOWN ||
           node_attr_shape(q->x.node, "element_shape").rank != RANK_UNKNOWN;
}

static bool holds_beside(const Question *q)
{
    const Graph *graph = q->x.node->graph;
    for (size_t i = 0; i < graph->op_counts.count; i++) {
        const OpTally *tally = &graph->op_counts.items[i];
        if (tally->count && tally->op && (int)tally->op->code == q->test->arguments[0].index) return true;
    }
    return false;
}

#define CONDITION_FUNCTION(name, arguments, meaning) holds_##name,
static bool (*const functions[])(const Question *q) = {ALL_CONDITIONS(CONDITION_FUNCTION)};

bool conditions_hold(const Match *match)
{
    bool is_met = false;
    for (int i = 0; i < match->rule->test_count; i++) {
        const Test *test = &match->rule->tests[i];
        Port x = match->ports[test->subject];
        Question question = {match, test, x, dtype_base(port_type(x)), port_fact(x)->shape};
        is_met = is_met || functions[test->condition](&question) != test->is_negated;
        if (test->has_alternative) continue;
        if (!is_met) return false;
        is_met = false;
    }
    return true;
}

bool attr_number(const Attr *attr, size_t index, double *number)
{
    switch (attr->kind) {
    case ATTR_INT: *number = (double)attr->ints[index]; return true;
    case ATTR_FLOAT: *number = attr->floats[index]; return true;
    case ATTR_BOOL: *number = attr->bools[index]; return true;
    default: return false;
    }
}
