#include "passes/layout/members.h"

static bool is_elementwise(const Node *node)
{
    return node_has_trait(node, TRAIT_ELEMENTWISE);
}

static int32_t axes_input(const Node *node)
{
    return node_first_input_among(node, node_row(node)->names_axes);
}

static bool drops_axes(const Node *node)
{
    bool reduces = node_family(node) == FAMILY_REDUCTION || node_family(node) == FAMILY_CHOICE;
    return reduces && !node_attr_bool(node, "keep_dims");
}

bool input_has_layout(const Node *node, int32_t index)
{
    if (is_elementwise(node)) return input_shape(node, index).rank > 0;
    if (node_family(node) == FAMILY_JOIN || node_family(node) == FAMILY_SPLIT)
        return node_moves_input(node, index);
    return index == 0;
}

bool result_has_layout(const Node *node)
{
    return !drops_axes(node) && !node_is(node, OP_Shape);
}

static bool has_plain_type(Port port)
{
    DType type = port_type(port);
    return dtype_is_float(type) || dtype_is_integer(type) || type == DT_BOOL;
}

static bool operands_fit(Node *node, int rank)
{
    FOR_EACH_DATA_INPUT(edge, node) {
        int own = input_shape(node, edge_index(edge)).rank;
        if (!input_has_layout(node, edge_index(edge)) && own != RANK_UNKNOWN) continue;
        bool is_broadcast = own > 0 && own < rank && node_has_trait(node, TRAIT_BROADCASTS);
        if ((own != rank && !is_broadcast) || !has_plain_type(edge_source(edge))) return false;
    }
    return !result_has_layout(node) || output_shape(node).rank == rank;
}

static bool read_axes(const Node *node, int rank, Ints *axes)
{
    if (axes_input(node) < 0 || !port_ints(node_input(node, axes_input(node)), axes)) return false;
    for (int i = 0; i < axes->count; i++)
        if (!normalize_axis(rank, &axes->at[i])) return false;
    return true;
}

/* Paddings and multiples have the same number of entries for each axis. */
static bool read_amounts(const Node *node, int rank, Ints *amounts)
{
    return port_ints(node_input(node, 1), amounts) && amounts->count == input_shape(node, 1).rank * rank;
}

static bool read_plain_slice(const Node *node, Slicing *slicing, Arena *arena)
{
    if (!resolve_slicing(node, slicing, arena)) return false;
    if (node_attr_int(node, "new_axis_mask") || node_attr_int(node, "shrink_axis_mask")) return false;
    for (int i = 0; i < slicing->rank; i++) {
        AxisSlice part = slicing->axes[i];
        if (!part.is_whole && !(part.is_known && part.step > 0 && part.length > 0)) return false;
    }
    return true;
}

bool can_change_layout(Node *node, int rank, Arena *arena)
{
    if (node->data_count == 0 || node->output_count < 1 || !computed_by(port_of(node, 0))) return false;
    if (node_has_controls(node) || (node->flags & NODE_DEAD) || port_fact(port_of(node, 0))->value)
        return false;
    if ((node->output_count > 1 && node_is_named(node)) || !operands_fit(node, rank)) return false;
    if (is_elementwise(node)) return node->output_count == 1;
    Ints ints;
    Slicing slicing;
    switch (node_family(node)) {
    case FAMILY_BIAS: return true;
    case FAMILY_BATCH_NORM:
        return rank == 4 && !node_attr_bool(node, "is_training") && node_uses_only_first_output(node);
    case FAMILY_PAD: return read_amounts(node, rank, &ints);
    case FAMILY_SLICE: return read_plain_slice(node, &slicing, arena);
    case FAMILY_GATHER: return node_attr_int(node, "batch_dims") == 0 && read_axes(node, rank, &ints);
    case FAMILY_JOIN:
    case FAMILY_SPLIT:
    case FAMILY_CHOICE:
    case FAMILY_REDUCTION: return read_axes(node, rank, &ints);
    default:
        if (node_is(node, OP_ReverseV2) || node_is(node, OP_Cumsum)) return read_axes(node, rank, &ints);
        return node_is(node, OP_Shape) || (node_is(node, OP_Tile) && read_amounts(node, rank, &ints));
    }
}

static Port draft_operand(Draft *draft, Port like, const Ints *values)
{
    const Fact *fact = port_fact(like);
    return draft_const(draft, tensor_of_ints(draft->ctx->arena, fact->dtype, fact->shape, values->at), NULL);
}

static Port reordered_amounts(Draft *draft, const Node *node, const Layout *layout)
{
    Ints old = {0};
    read_amounts(node, layout->rank, &old);
    Ints new = old;
    int each = old.count / layout->rank;
    for (int i = 0; i < old.count; i++) new.at[i] = old.at[(layout->order[i / each] * each) + (i % each)];
    return draft_operand(draft, node_input(node, 1), &new);
}

static Port reordered_slice(Draft *draft, const Node *node, const Layout *layout, Port input)
{
    Slicing slicing;
    if (!read_plain_slice(node, &slicing, draft->ctx->scratch))
        return draft_fail(draft, "a slice is unknown");
    int64_t begin[MAX_RANK], end[MAX_RANK], step[MAX_RANK];
    int64_t whole = 0;
    for (int i = 0; i < layout->rank; i++) {
        AxisSlice part = slicing.axes[layout->order[i]];
        whole |= (int64_t)part.is_whole << i;
        begin[i] = part.is_whole ? 0 : part.begin;
        step[i] = part.is_whole || part.length == 1 ? 1 : part.step;
        end[i] = part.is_whole ? 0 : part.begin + ((part.length - 1) * step[i]) + 1;
    }
    Arena *arena = draft->ctx->arena;
    Port spec[] = {draft_ints(draft, begin, layout->rank), draft_ints(draft, end, layout->rank),
                   draft_ints(draft, step, layout->rank)};
    AttrList masks = ATTRS(attr_of_int(arena, "begin_mask", whole), attr_of_int(arena, "end_mask", whole));
    return draft_node(draft, (NodeSpec){OP_StridedSlice, PORTS(input, spec[0], spec[1], spec[2]), masks});
}

static Port along_new_channels(Draft *draft, const Node *node, const Layout *layout, Ports inputs)
{
    int64_t axis = layout->place[node_channel_axis(node, layout->rank)];
    if (axis == layout->rank - 1) {
        const Attr *last = attr_of_string(draft->ctx->arena, "data_format", STR("NHWC"));
        return draft_like(draft, node, inputs, node_has_channels_first(node) ? ATTRS(last) : NO_ATTRS);
    }
    if (node_family(node) != FAMILY_BIAS) return draft_fail(draft, "a batch norm needs its channels last");
    Dim dims[MAX_RANK] = {shape_dim(input_shape(node, 1), 0)};
    for (int i = 1; i < layout->rank; i++) dims[i] = 1;
    Port bias =
        draft_reshape(draft, inputs.items[1], (Shape){layout->rank - (int)axis, dims}, inputs.items[1]);
    return DRAFT(draft, OP_Add, inputs.items[0], bias);
}

/* The axes that a reduction leaves are in the new order, and go back into the old one. */
static Port in_old_order(Draft *draft, Port reduced, const Layout *layout, const Ints *new_axes)
{
    bool is_gone[MAX_RANK] = {false};
    int64_t left_at[MAX_RANK], order[MAX_RANK];
    for (int i = 0; i < new_axes->count; i++) is_gone[new_axes->at[i]] = true;
    for (int i = 0, count = 0; i < layout->rank; count += !is_gone[i++]) left_at[i] = count;
    for (int i = 0, count = 0; i < layout->rank; i++)
        if (!is_gone[layout->place[i]]) order[count++] = left_at[layout->place[i]];
    return draft_transpose(draft, reduced, order);
}

Port draft_in_layout(Draft *draft, const Node *node, const Layout *layout, Port *inputs)
{
    Ports all = {inputs, (size_t)node->data_count};
    Family family = node_family(node);
    if (family == FAMILY_BIAS || family == FAMILY_BATCH_NORM)
        return along_new_channels(draft, node, layout, all);
    if (family == FAMILY_SLICE) return reordered_slice(draft, node, layout, inputs[0]);
    if (family == FAMILY_PAD || node_is(node, OP_Tile)) inputs[1] = reordered_amounts(draft, node, layout);
    Ints axes = {0};
    if (read_axes(node, layout->rank, &axes)) {
        for (int i = 0; i < axes.count; i++) axes.at[i] = layout->place[axes.at[i]];
        inputs[axes_input(node)] = draft_operand(draft, inputs[axes_input(node)], &axes);
    }
    Port result = draft_like(draft, node, all, NO_ATTRS);
    if (node_is(node, OP_Shape))
        return DRAFT(draft, OP_GatherV2, result, draft_ints(draft, layout->place, layout->rank),
                     draft_int(draft, 0));
    return drops_axes(node) ? in_old_order(draft, result, layout, &axes) : result;
}
