#include "passes/sideways/lanes.h"

/* Bounds the depth of the recursion, and the work for each lane. */
enum { MAX_STEPS = 48, MAX_OPERANDS = 3, MAX_WIDTH = 1 << 24 };

bool lanes_fit(Lanes lanes)
{
    Shape first = lane_shape(lanes, 0);
    if (first.rank == RANK_UNKNOWN || first.rank > MAX_LANE_RANK || lanes.axis > first.rank) return false;
    for (size_t i = 0; i < lanes.count; i++) {
        Shape shape = lane_shape(lanes, i);
        if (shape.rank != first.rank || lane_width(lanes, i) < 1 || lane_width(lanes, i) > MAX_WIDTH)
            return false;
        for (int axis = 0; axis < shape.rank; axis++)
            if (axis != lanes.axis && !dim_same(shape.dims[axis], first.dims[axis])) return false;
    }
    return true;
}

Shape wide_shape(Arena *arena, Lanes lanes)
{
    Shape first = lane_shape(lanes, 0);
    Dim dims[MAX_RANK] = {0};
    for (int axis = 0; axis < first.rank; axis++) dims[axis] = axis == lanes.axis ? 0 : first.dims[axis];
    for (size_t i = 0; i < lanes.count; i++) dims[lanes.axis] += lane_width(lanes, i);
    return shape_make(arena, first.rank + lanes_are_stacked(lanes), dims);
}

static bool is_piece(const Node *node)
{
    Family family = node_family(node);
    return family == FAMILY_SPLIT || family == FAMILY_SLICE || family == FAMILY_GATHER;
}

bool lanes_are_alike(Port a, Port b)
{
    if (!computed_by(a) || !computed_by(b) || a.node->data_count == 0 || a.node->scope != b.node->scope)
        return false;
    if (port_fact(a)->value || port_fact(b)->value || ((a.node->flags | b.node->flags) & NODE_FAILS))
        return false;
    if (is_piece(a.node)) return is_piece(b.node);
    return (node_is_add(a.node) && node_is_add(b.node)) || node_same_operation(a.node, b.node);
}

Lanes lane_inputs(Arena *arena, Lanes lanes, int32_t index, int axis)
{
    Port *inputs = NEW_ARRAY(arena, Port, lanes.count);
    for (size_t i = 0; i < lanes.count; i++) inputs[i] = node_input(lanes.at[i].node, index);
    return (Lanes){inputs, lanes.count, axis};
}

bool lanes_are_one(Lanes lanes)
{
    for (size_t i = 1; i < lanes.count; i++)
        if (!port_equal(lanes.at[i], lanes.at[0])) return false;
    return true;
}

bool lanes_are_constant(Lanes lanes)
{
    for (size_t i = 0; i < lanes.count; i++)
        if (!constant_behind(lanes.at[i])) return false;
    return true;
}

/* The size of an operand along the axis of a result of that rank, against which it is broadcast. */
static Dim aligned_size(Shape operand, int rank, int axis)
{
    int own = axis - (rank - operand.rank);
    return own < 0 || axis >= rank ? 1 : operand.dims[own];
}

/* Each constant is spread over its lane's width. */
static Port widen_constants(Draft *draft, Lanes lanes, Lanes operands)
{
    int rank = lane_shape(lanes, 0).rank;
    int wide_rank = rank + lanes_are_stacked(lanes);
    Dim dims[MAX_RANK];
    int first = lanes.axis;
    for (int axis = wide_rank - 1; axis >= 0; axis--) {
        dims[axis] = 1;
        for (size_t i = 0; i < lanes.count; i++)
            dims[axis] = max_i64(dims[axis], aligned_size(lane_shape(operands, i), rank, axis));
        if (dims[axis] > 1 && axis < first) first = axis;
    }
    Port *pieces = NEW_ARRAY(draft->ctx->scratch, Port, lanes.count);
    for (size_t i = 0; i < lanes.count; i++) {
        Dim own[MAX_RANK];
        for (int axis = first; axis < wide_rank; axis++)
            own[axis] = aligned_size(lane_shape(operands, i), rank, axis);
        Shape given = {wide_rank - first, own + first};
        pieces[i] = draft_reshape(draft, draft_detached(draft, operands.at[i]), given, operands.at[i]);
        dims[lanes.axis] = lane_width(lanes, i);
        if (!shape_same(given, (Shape){given.rank, dims + first}))
            pieces[i] = DRAFT(draft, OP_BroadcastTo, pieces[i], draft_ints(draft, dims + first, given.rank));
    }
    return draft_concat(draft, (Ports){pieces, lanes.count}, lanes.axis - first);
}

typedef enum Operand {
    OPERAND_UNUSABLE,
    OPERAND_BROADCAST, /* the same tensor in each lane, and the same all along the axis */
    OPERAND_CONSTANT,
    OPERAND_WIDE,
    OPERAND_SHARED, /* the same tensor in each lane, which it fills */
    OPERAND_GATE,   /* of width 1, in lanes that are wider */
} Operand;

static Operand kind_of_operand(Lanes lanes, Lanes operands)
{
    const Node *node = lanes.at[0].node;
    int rank = lane_shape(lanes, 0).rank;
    Shape first = lane_shape(operands, 0);
    bool broadcasts = node_has_trait(node, TRAIT_BROADCASTS) || node_family(node) == FAMILY_BIAS;
    bool fills = true;
    bool is_gate = true;
    for (size_t i = 0; i < lanes.count; i++) {
        Shape shape = lane_shape(operands, i);
        if (shape.rank == RANK_UNKNOWN || shape.rank > rank || shape_count(shape) == 0)
            return OPERAND_UNUSABLE;
        fills &= shape.rank == rank && lane_width(operands, i) == lane_width(lanes, i);
        is_gate &= shape.rank == rank && lane_width(operands, i) == 1;
    }
    bool is_one = lanes_are_one(operands);
    if (is_one && (broadcasts ? aligned_size(first, rank, lanes.axis) == 1 : first.rank < rank))
        return OPERAND_BROADCAST;
    if (broadcasts && lanes_are_constant(operands)) return OPERAND_CONSTANT;
    if (fills) return is_one && broadcasts ? OPERAND_SHARED : OPERAND_WIDE;
    return is_gate && broadcasts ? OPERAND_GATE : OPERAND_UNUSABLE;
}

/* The axis becomes two: the lane, and the place in it. */
static Port in_blocks(Draft *draft, Port operand, Lanes lanes, Operand kind)
{
    Shape shape = port_fact(operand)->shape;
    int axis = lanes.axis - (lane_shape(lanes, 0).rank - shape.rank);
    if (draft->obstacle || axis < 0) return operand;
    Dim dims[MAX_RANK + 1];
    for (int i = 0; i < shape.rank; i++) dims[i + (i > axis)] = shape.dims[i];
    dims[axis] = kind == OPERAND_BROADCAST || kind == OPERAND_SHARED ? 1 : (Dim)lanes.count;
    dims[axis + 1] = kind == OPERAND_BROADCAST || kind == OPERAND_GATE ? 1 : lane_width(lanes, 0);
    return draft_reshape(draft, operand, (Shape){shape.rank + 1, dims}, operand);
}

/* NOLINTNEXTLINE(misc-no-recursion): at most MAX_STEPS deep */
static Port widen_operand(Widener *widener, Lanes lanes, Lanes operands, Operand kind)
{
    Draft *draft = widener->draft;
    if (kind == OPERAND_CONSTANT) return widen_constants(draft, lanes, operands);
    if (kind == OPERAND_WIDE || kind == OPERAND_GATE) return widen(widener, operands);
    bool needs_axis = lanes_are_stacked(lanes) && lane_shape(operands, 0).rank > 0;
    return needs_axis ? DRAFT(draft, OP_ExpandDims, operands.at[0], draft_int(draft, -1)) : operands.at[0];
}

/* NOLINTNEXTLINE(misc-no-recursion): likewise */
static bool widen_elementwise(Widener *widener, Lanes lanes, Port *wide)
{
    Draft *draft = widener->draft;
    Arena *scratch = draft->ctx->scratch;
    const Node *node = lanes.at[0].node;
    bool is_bias = node_family(node) == FAMILY_BIAS && !node_has_channels_first(node);
    if (!is_bias && !node_has_trait(node, TRAIT_ELEMENTWISE)) return false;
    if (node->data_count < 1 || node->data_count > MAX_OPERANDS) return false;
    if (node_is(node, OP_Cast) && draft->ctx->options->target) return false; /* float32 would undo it */
    Lanes operands[MAX_OPERANDS];
    Operand kinds[MAX_OPERANDS];
    unsigned seen = 0;
    for (int32_t j = 0; j < node->data_count; j++) {
        operands[j] = lane_inputs(scratch, lanes, j, lanes.axis);
        kinds[j] = kind_of_operand(lanes, operands[j]);
        seen |= 1U << kinds[j];
    }
    bool needs_blocks = seen & (1U << OPERAND_SHARED | 1U << OPERAND_GATE);
    if ((seen & 1U << OPERAND_UNUSABLE) || seen == 1U << OPERAND_BROADCAST) return false;
    for (size_t i = 0; i < lanes.count && needs_blocks; i++)
        if (lane_width(lanes, i) != lane_width(lanes, 0) || lanes_are_one(lanes)) return false;

    Port inputs[MAX_OPERANDS] = {0};
    for (int32_t j = 0; j < node->data_count; j++) {
        inputs[j] = widen_operand(widener, lanes, operands[j], kinds[j]);
        if (needs_blocks) inputs[j] = in_blocks(draft, inputs[j], lanes, kinds[j]);
    }
    Shape shape = wide_shape(scratch, lanes);
    bool adds_row = inputs[0].node && inputs[1].node && (is_bias || node_is_add(node)) && !needs_blocks &&
                    shape.rank >= 2 && dtype_regroups(output_type(node)) &&
                    shape_same(port_fact(inputs[0])->shape, shape) &&
                    shape_same(port_fact(inputs[1])->shape, (Shape){1, &shape.dims[shape.rank - 1]});
    Ports all = {inputs, (size_t)node->data_count};
    *wide = adds_row || is_bias ? draft_node(draft, (NodeSpec){adds_row ? OP_BiasAdd : OP_Add, all, NO_ATTRS})
                                : draft_like(draft, node, all, NO_ATTRS);
    if (needs_blocks) *wide = draft_reshape(draft, *wide, shape, *wide);
    if (shape_dim(port_fact(*wide)->shape, lanes.axis) != shape.dims[lanes.axis])
        draft_fail(draft, "the lanes are not as wide as their operands");
    return true;
}

/* Views that keep the last axis, as around a 1-D convolution.
 * NOLINTNEXTLINE(misc-no-recursion): likewise */
static bool widen_views(Widener *widener, Lanes lanes, Port *wide)
{
    Arena *scratch = widener->draft->ctx->scratch;
    const Node *node = lanes.at[0].node;
    if (node_family(node) != FAMILY_VIEW || lanes.axis != lane_shape(lanes, 0).rank - 1) return false;
    Lanes before = lane_inputs(scratch, lanes, 0, input_shape(node, 0).rank - 1);
    if (node_is(node, OP_ExpandDims) && lane_width(lanes, 0) == 1 && lane_width(before, 0) != 1)
        before.axis++;
    if (before.axis < 0 || !lanes_fit(before)) return false;
    for (size_t i = 0; i < lanes.count; i++)
        if (lane_width(before, i) != lane_width(lanes, i)) return false;
    Port inner = widen(widener, before);
    *wide = draft_reshape(widener->draft, inner, wide_shape(scratch, lanes), inner);
    return true;
}

static Port join(Widener *widener, Lanes lanes)
{
    Draft *draft = widener->draft;
    if (!widener->may_join) return draft_fail(draft, "the lanes do not start from one tensor");
    Ports pieces = {lanes.at, lanes.count};
    if (!lanes_are_stacked(lanes)) return draft_concat(draft, pieces, lanes.axis);
    return draft_node(draft,
                      (NodeSpec){OP_Pack, pieces, ATTRS(attr_of_int(draft->ctx->arena, "axis", lanes.axis))});
}

/* NOLINTNEXTLINE(misc-no-recursion): likewise */
Port widen(Widener *widener, Lanes lanes)
{
    if (widener->draft->obstacle) return lanes.at[0];
    if (!lanes_fit(lanes)) return draft_fail(widener->draft, "the lanes' shapes are not known to agree");
    for (size_t i = 0; i < widener->done.count; i++) {
        Lanes other = widener->done.items[i].lanes;
        bool is_same = other.axis == lanes.axis && other.count == lanes.count;
        for (size_t j = 0; j < lanes.count && is_same; j++) is_same = port_equal(other.at[j], lanes.at[j]);
        if (is_same) return widener->done.items[i].wide;
    }
    bool are_alike = widener->steps++ < MAX_STEPS;
    for (size_t i = 0; i < lanes.count && are_alike; i++)
        are_alike = lanes_are_alike(lanes.at[0], lanes.at[i]);
    Port wide;
    if (!are_alike || !(widen_pieces(widener, lanes, &wide) || widen_elementwise(widener, lanes, &wide) ||
                        widen_layers(widener, lanes, &wide) || widen_views(widener, lanes, &wide)))
        wide = join(widener, lanes);
    VEC_PUSH(widener->draft->ctx->scratch, &widener->done, (Widened){lanes, wide});
    return wide;
}
