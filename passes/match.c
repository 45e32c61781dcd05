/* Read-only questions that rules ask about a node's operands. */
#include "passes/match.h"

#include <math.h>

Node *computed_by(Port port)
{
    Node *node = port.node;
    if (!node_is_computation(node) || node_is_fed(node) || !node_is_well_typed(node)) return NULL;
    return dtype_kind(port_fact(port)->dtype) == KIND_HANDLE ? NULL : node;
}

Node *computed_with(Port port, OpCode op)
{
    return node_is(port.node, op) ? computed_by(port) : NULL;
}

bool node_has_channels_first(const Node *node)
{
    return str_starts_with(node_attr_string(node, "data_format"), STR("NC"));
}

bool port_ints(Port port, Ints *ints)
{
    const Tensor *value = port_value(port);
    if (!value || !dtype_is_integer(value->dtype) || value->count > MAX_TRACKED_ELEMENTS) return false;
    ints->count = (int)value->count;
    for (int i = 0; i < ints->count; i++) ints->at[i] = tensor_int(value, i);
    return true;
}

bool port_int(Port port, int64_t *value)
{
    Ints ints;
    if (!port_ints(port, &ints) || ints.count != 1) return false;
    *value = ints.at[0];
    return true;
}

bool normalize_axis(int rank, int64_t *axis)
{
    if (rank == RANK_UNKNOWN || *axis < -rank || *axis >= rank) return false;
    if (*axis < 0) *axis += rank;
    return true;
}

static bool is_real(DType type)
{
    return dtype_is_float(type) || dtype_is_integer(type) || type == DT_BOOL;
}

/* The input that all the elements of a node's result are copied from, or -1. */
static int32_t repeated_input(const Node *node)
{
    Family family = node_family(node);
    if (node_is(node, OP_Identity)) return 0;
    bool repeats = family == FAMILY_VIEW || family == FAMILY_TRANSPOSE || family == FAMILY_REPEAT;
    return repeats ? node_first_input_among(node, node_row(node)->moves) : -1;
}

/* Zeros stay zeros through a Sum, a Cast or an addition to zeros. Ones stay ones through the last two. */
static bool keeps_value(const Node *node, double value)
{
    bool is_zero = value == 0 && !signbit(value);
    return node_is(node, OP_Sum) ? is_zero : is_zero || value == 1;
}

/* NOLINTNEXTLINE(misc-no-recursion): `budget` bounds the calls */
static bool find_uniform(Port port, int *budget, double *value)
{
    if (--*budget < 0 || !is_real(port_fact(port)->dtype)) return false;
    const Tensor *known = port_value(port);
    if (known) {
        if (known->count != 1 && !tensor_is_uniform(known)) return false;
        *value = tensor_double(known, 0);
        return true;
    }
    const Node *node = computed_by(port_origin(port));
    if (!node) return false;
    if (node_is(node, OP_ZerosLike) || node_is(node, OP_OnesLike)) {
        *value = node_is(node, OP_OnesLike);
        return true;
    }
    if (node_is(node, OP_Sum) || node_is(node, OP_Cast))
        return find_uniform(node_input(node, 0), budget, value) && keeps_value(node, *value);
    if (node_is_add(node)) /* the way in which libraries broadcast a scalar */
        return operand_of(node, 0, OP_ZerosLike) && find_uniform(node_input(node, 1), budget, value) &&
               keeps_value(node, *value);
    int32_t input = repeated_input(node);
    return input >= 0 && find_uniform(node_input(node, input), budget, value);
}

bool port_uniform(Port port, double *value)
{
    int budget = MATCH_DEPTH;
    return find_uniform(port, &budget, value);
}

bool port_is_all(Port port, double value)
{
    double found;
    if (!port_uniform(port, &found) || found != value) return false;
    return !dtype_is_float(port_type(port)) || !signbit(found) == !signbit(value);
}

bool same_but_for_ones(Shape a, Shape b)
{
    if (a.rank == RANK_UNKNOWN || b.rank == RANK_UNKNOWN) return false;
    for (int i = 0, j = 0;; i++, j++) {
        while (i < a.rank && a.dims[i] == 1) i++;
        while (j < b.rank && b.dims[j] == 1) j++;
        if (i == a.rank || j == b.rank) return i == a.rank && j == b.rank;
        if (!dim_same(a.dims[i], b.dims[j])) return false;
    }
}

static bool transposes_only_ones(const Node *node)
{
    Shape shape = input_shape(node, 0);
    Ints order;
    if (!port_ints(node_input(node, 1), &order)) return false;
    int64_t last = -1;
    for (int i = 0; i < order.count; i++) {
        if (order.at[i] < 0) return false;
        if (shape_dim(shape, order.at[i]) == 1) continue;
        if (order.at[i] < last) return false;
        last = order.at[i];
    }
    return true;
}

static bool has_unit_strides(const Node *slice)
{
    return port_is_all(node_input(slice, 3), 1);
}

/* A gradient is summed over the axes along which its operand was broadcast. Beside a scalar, those are
 * just its axes of size 1. */
static bool undoes_no_broadcast(const Node *sum)
{
    Port axes = node_input(sum, 1);
    const Node *args = computed_with(axes, OP_BroadcastGradientArgs);
    const Node *own = args ? operand_of(args, axes.index, OP_Shape) : NULL;
    return own && shape_count(input_shape(args, 1 - axes.index)) == 0 &&
           ports_have_same_shape(node_input(own, 0), node_input(sum, 0));
}

static bool keeps_sizes(Node *node)
{
    return same_but_for_ones(input_shape(node, 0), output_shape(node));
}

bool node_is_view(Node *node)
{
    switch (node_family(node)) {
    case FAMILY_VIEW: return true;
    case FAMILY_JOIN: return node_is(node, OP_Pack) && node->data_count == 1;
    case FAMILY_SPLIT: return node_is(node, OP_Unpack) && node->output_count == 1;
    case FAMILY_TRANSPOSE: return transposes_only_ones(node);
    /* These only add elements or only take some away. A reduction of one element copies it. */
    case FAMILY_SLICE:
        return (!node_is(node, OP_StridedSlice) || has_unit_strides(node)) && keeps_sizes(node);
    case FAMILY_REPEAT: return node_moves_input(node, 0) && keeps_sizes(node);
    case FAMILY_REDUCTION: return keeps_sizes(node) || (node_is(node, OP_Sum) && undoes_no_broadcast(node));
    default: return false;
    }
}

static bool has_shape_of_input(Node *node, int32_t index)
{
    if (shape_same(input_shape(node, index), output_shape(node))) return true;
    if (node_has_trait(node, TRAIT_BROADCASTS))
        return node->data_count == 2 && (input_shape(node, 1 - index).rank == 0 ||
                                         port_equal(node_input(node, 0), node_input(node, 1)));
    if (node_has_trait(node, TRAIT_ELEMENTWISE) && node->data_count == 1) return true;
    return index == 0 && node_has_trait(node, TRAIT_SAME_SHAPE);
}

bool shape_parent(Port port, Port *parent)
{
    Node *node = port.node;
    if (port.index != 0 || node_is_fed(node) || !node_is_well_typed(node)) return false;
    int32_t spelling = node_first_input_among(node, node_row(node)->spells_shape);
    const Node *shape = spelling < 0 ? NULL : operand_of(node, spelling, OP_Shape);
    if (shape) {
        *parent = node_input(shape, 0);
        return true;
    }
    if (!computed_by(port)) return false;
    for (int32_t i = 0; i < node->data_count && i < 3; i++) {
        if (!has_shape_of_input(node, i)) continue;
        *parent = node_input(node, i);
        return true;
    }
    return false;
}

static Port shape_ancestor(Port port)
{
    for (int depth = 0; depth < MATCH_DEPTH && shape_parent(port, &port);) depth++;
    return port;
}

bool ports_have_same_shape(Port a, Port b)
{
    return shape_same(port_fact(a)->shape, port_fact(b)->shape) ||
           port_equal(shape_ancestor(a), shape_ancestor(b));
}

bool port_covers(Port large, Port small)
{
    return shape_broadcasts_into(port_fact(small)->shape, port_fact(large)->shape) ||
           ports_have_same_shape(large, small);
}

bool may_guess_beside_zero(Port sizes)
{
    const Fact *fact = port_fact(sizes);
    int64_t count = shape_count(fact->shape);
    if (count < 0 || count > MAX_RANK) return !computed_with(sizes, OP_Shape);
    int64_t zeros = 0, guesses = 0, open = 0;
    for (int64_t i = 0; i < count; i++) {
        Element size = fact_element(fact, i);
        bool is_symbol = !size.known && size.value != DIM_UNKNOWN;
        zeros += is_symbol || (size.known && size.value == 0);
        guesses += size.known && size.value < 0;
        open += !size.known && !is_symbol;
    }
    return zeros + open > 0 && guesses + open > 0 && zeros + guesses + open > 1 &&
           !computed_with(sizes, OP_Shape);
}
