/* Batching rules for ops that name axes, or have an entry for each: those from the front move up by one, and
 * the new first axis is left whole. */
#include "graph/ir/node_traits.h"
#include "passes/match.h"
#include "passes/sequence/batch_rules.h"
#include "passes/sequence/counting.h"

static bool input_ints(const Loop *loop, const Node *node, int32_t index, Ints *ints)
{
    const Fact *fact = loop_fact(loop, loop_input(loop, node, index));
    return !input_varies(loop, node, index) && !fact->approximate &&
           fact_ints(fact, ints->at, MAX_RANK, &ints->count);
}

static int64_t shifted(int64_t axis)
{
    return axis < 0 ? axis : axis + 1;
}

static Port ints_like(const Batching *b, int32_t index, Shape shape, const int64_t *values)
{
    const Emitter *e = &b->loop->out;
    return build_const(e->rw, e->beside, "Const",
                       tensor_of_ints(b->loop->ctx->arena, port_type(b->inputs[index]), shape, values));
}

static void prepend(const Batching *b, int32_t index, Size entry)
{
    const Emitter *e = &b->loop->out;
    Port first = emit_cast(e, emit_sizes(e, SIZES(entry)), port_type(b->inputs[index]));
    b->inputs[index] = emit_concat(e, PORTS(first, b->inputs[index]), 0);
}

static void batch_with_attr(const Batching *b, const Attr *attr)
{
    batch_as(b, b->node->op->code, attrs_with(b->loop->arena, public_attrs(b), attr));
}

/* Axes in an input. */

static int32_t axis_input(const Node *node)
{
    return node_is(node, OP_ExpandDims) ? 1 : node_first_input_among(node, node_row(node)->names_axes);
}

static const char *axis_input_obstacle(const Loop *loop, const Node *node)
{
    Ints axes;
    if (!input_ints(loop, node, axis_input(node), &axes)) return "its axes are not known";
    for (int i = 0; i < axes.count; i++)
        if (axes.at[i] > MAX_RANK) return "its axes are not known";
    return node_family(node) == FAMILY_JOIN ? NULL : unless_only_varying(loop, node, axis_input(node) == 0);
}

static void batch_axis_input(const Batching *b)
{
    int32_t index = axis_input(b->node);
    Ints axes = {0};
    input_ints(b->loop, b->node, index, &axes);
    for (int i = 0; i < axes.count; i++) axes.at[i] = shifted(axes.at[i]);
    b->inputs[index] = ints_like(b, index, loop_shape(b->loop, loop_input(b->loop, b->node, index)), axes.at);
    for (int32_t i = 0; i < b->node->data_count && node_family(b->node) == FAMILY_JOIN; i++)
        if (i != index) spread_input(b, i);
    batch_as_it_is(b);
}

const BatchRule axis_input_rule = {axis_input_obstacle, batch_axis_input};

static const char *transpose_obstacle(const Loop *loop, const Node *node)
{
    Ints order;
    return input_ints(loop, node, 1, &order) ? NULL : "its axes are not known";
}

static void batch_transpose(const Batching *b)
{
    Ints order = {0};
    input_ints(b->loop, b->node, 1, &order);
    int64_t longer[MAX_RANK + 1] = {0};
    for (int i = 0; i < order.count; i++)
        longer[i + 1] = 1 + order.at[i] + (order.at[i] < 0 ? order.count : 0);
    b->inputs[1] = ints_like(b, 1, (Shape){1, &(Dim){order.count + 1}}, longer);
    batch_as_it_is(b);
}

const BatchRule transpose_rule = {transpose_obstacle, batch_transpose};

/* Axes in an attribute. */

static const char *axis_attribute_obstacle(const Loop *loop, const Node *node)
{
    return node_is(node, OP_Pack) ? NULL : unless_only_first_varies(loop, node);
}

static void batch_axis_attribute(const Batching *b)
{
    for (int32_t i = 0; i < b->node->data_count && node_is(b->node, OP_Pack); i++) spread_input(b, i);
    batch_with_attr(b, attr_of_int(b->loop->ctx->arena, "axis", shifted(node_attr_int(b->node, "axis"))));
}

const BatchRule axis_attribute_rule = {axis_attribute_obstacle, batch_axis_attribute};

/* A Squeeze that names no axes would take the trips too, were there one. */
static void batch_squeeze(const Batching *b)
{
    const Attr *named = node_attr_list(b->node, "squeeze_dims", ATTR_INT);
    Shape shape = loop_shape(b->loop, loop_input(b->loop, b->node, 0));
    int64_t *axes = NEW_ARRAY(b->loop->arena, int64_t, named->count + MAX_RANK);
    size_t count = 0;
    for (; count < named->count; count++) axes[count] = shifted(named->ints[count]);
    for (int axis = 0; axis < shape.rank && !named->count; axis++)
        if (shape.dims[axis] == 1) axes[count++] = axis + 1;
    if (count)
        batch_with_attr(b, attr_make_list(b->loop->ctx->arena, STR("squeeze_dims"), ATTR_INT, axes, count));
    else
        b->member->outside[0] = b->inputs[0];
}

const BatchRule squeeze_rule = {NULL, batch_squeeze};

/* An entry for each axis. */

static const char *entries_obstacle(const Loop *loop, const Node *node)
{
    for (int32_t i = 1; i < node->data_count; i++)
        if (input_rank(loop, node, i) != 1) return "its sizes are no vector";
    return unless_only_first_varies(loop, node);
}

/* Sizes that come at run time could make a row of any size. */
static const char *growth_obstacle(const Loop *loop, const Node *node)
{
    const Fact *sizes = loop_fact(loop, loop_input(loop, node, 1));
    if (!sizes->value && !loop_member(loop, loop_input(loop, node, 1).node)->is_spelt_out)
        return "its results for all trips might take too much memory";
    return node_family(node) == FAMILY_PAD ? unless_only_first_varies(loop, node)
                                           : entries_obstacle(loop, node);
}

static void batch_reshape(const Batching *b)
{
    Shape shape = b->member->facts[0].shape;
    if (shape_is_known(shape)) b->inputs[1] = ints_like(b, 1, (Shape){1, &(Dim){shape.rank}}, shape.dims);
    prepend(b, 1, trip_count(b->loop));
    batch_as_it_is(b);
}

static void batch_broadcast(const Batching *b)
{
    align_input(b, 0);
    batch_reshape(b);
}

static void batch_tile(const Batching *b)
{
    prepend(b, 1, LITERAL(1));
    batch_as_it_is(b);
}

static void batch_slice(const Batching *b)
{
    prepend(b, 1, LITERAL(0));
    prepend(b, 2, LITERAL(-1));
    batch_as_it_is(b);
}

static void batch_strided_slice(const Batching *b)
{
    static const char *const masks[] = {"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask",
                                        "shrink_axis_mask"};
    const Attr *attrs[COUNT(masks)];
    for (size_t i = 0; i < COUNT(masks); i++) {
        int64_t mask = node_attr_int(b->node, masks[i]) & UINT16_MAX;
        attrs[i] = attr_of_int(b->loop->ctx->arena, masks[i], mask << 1 | (i < 2));
    }
    for (int32_t i = 1; i <= 3; i++) prepend(b, i, LITERAL(i == 3));
    batch_as(b, OP_StridedSlice, (AttrList){attrs, COUNT(attrs)});
}

static void batch_pad(const Batching *b)
{
    const Emitter *e = &b->loop->out;
    Port none = emit_zeros(e, port_type(b->inputs[1]), (Shape){2, (Dim[]){1, 2}});
    b->inputs[1] = emit_concat(e, PORTS(none, b->inputs[1]), 0);
    batch_as_it_is(b);
}

const BatchRule reshape_rule = {entries_obstacle, batch_reshape};
const BatchRule broadcast_rule = {growth_obstacle, batch_broadcast};
const BatchRule tile_rule = {growth_obstacle, batch_tile};
const BatchRule slice_rule = {entries_obstacle, batch_slice};
const BatchRule strided_slice_rule = {entries_obstacle, batch_strided_slice};
const BatchRule pad_rule = {growth_obstacle, batch_pad};

/* Lookups in a tensor that varies; the others are reads. */

bool gather_axis(const Loop *loop, const Node *node, int64_t *axis)
{
    Ints axes = {.count = 1};
    if (node_is(node, OP_GatherV2) && (!input_ints(loop, node, 2, &axes) || axes.count != 1)) return false;
    *axis = axes.at[0];
    return normalize_axis(input_rank(loop, node, 0), axis);
}

static const char *gather_obstacle(const Loop *loop, const Node *node)
{
    int64_t axis = 0;
    if (!gather_axis(loop, node, &axis)) return "its axes are not known";
    if (!input_varies(loop, node, 0)) return "it has batch axes of its own";
    return node_attr_int(node, "batch_dims") < 0 ? "it counts its batch axes from the end" : NULL;
}

static void batch_gather(const Batching *b)
{
    const Emitter *e = &b->loop->out;
    int64_t axis = 0, batch_dims = node_attr_int(b->node, "batch_dims");
    gather_axis(b->loop, b->node, &axis);
    if (batch_dims > 0 || input_varies(b->loop, b->node, 1)) {
        spread_input(b, 1);
        batch_dims++;
    }
    Ports inputs = PORTS(b->inputs[0], b->inputs[1], emit_int(e, axis + 1));
    b->member->outside[0] =
        emit_with(e, OP_GatherV2, inputs, ATTRS(attr_of_int(b->loop->ctx->arena, "batch_dims", batch_dims)));
}

const BatchRule gather_rule = {gather_obstacle, batch_gather};
