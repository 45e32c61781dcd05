/* Which rule an op has, and the steps that the rules share. */
#include "passes/sequence/batch_rules.h"

#include "graph/ir/node_traits.h"
#include "passes/match.h"
#include "passes/sequence/batch.h"

static const BatchRule *rule_by_op(const Node *node)
{
    switch (node->op->code) {
    case OP_BatchMatMul:
    case OP_BatchMatMulV2:
    case OP_MatMul: return &product_rule;
    case OP_BroadcastTo: return &broadcast_rule;
    case OP_ClipByValue:
    case OP_MatrixBandPart:
    case OP_OnesLike:
    case OP_Snapshot:
    case OP_StopGradient:
    case OP_ZerosLike: return &trailing_rule;
    case OP_DepthToSpace:
    case OP_SpaceToDepth: return &image_rule;
    case OP_Einsum: return &einsum_rule;
    case OP_ExpandDims: return &axis_input_rule;
    case OP_Gather:
    case OP_GatherV2: return &gather_rule;
    case OP_OneHot:
    case OP_Pack:
    case OP_Unpack: return &axis_attribute_rule;
    case OP_Reshape: return &reshape_rule;
    case OP_Select: return &select_rule;
    case OP_Slice: return &slice_rule;
    case OP_Squeeze: return &squeeze_rule;
    case OP_StridedSlice: return &strided_slice_rule;
    case OP_Tile: return &tile_rule;
    case OP_Transpose: return &transpose_rule;
    default: return NULL;
    }
}

static const BatchRule *rule_of(const Node *node)
{
    const OpDef *row = node_row(node);
    const BatchRule *rule = rule_by_op(node);
    if (rule) return rule;
    if (node_has_trait(node, TRAIT_ELEMENTWISE)) return &elementwise_rule;
    if (row->family == FAMILY_BIAS && !node_has_channels_first(node)) return &elementwise_rule;
    if (row->family == FAMILY_PAD) return &pad_rule;
    if (row->names_axes != NO_INPUT) return &axis_input_rule;
    if (row->axes == AXES_VECTOR) return &trailing_rule;
    return row->axes == AXES_IMAGE && row->family != FAMILY_TRANSPOSED_CONVOLUTION ? &image_rule : NULL;
}

const char *batch_rule_obstacle(const Loop *loop, const Node *node)
{
    const BatchRule *rule = rule_of(node);
    if (!rule) return "its op has no batched form";
    return rule->obstacle ? rule->obstacle(loop, node) : NULL;
}

void batch_by_rule(const Batching *b)
{
    rule_of(b->node)->batch(b);
}

/* A size of -1 cannot be worked out from no elements, and a reflection needs a row to reflect. */
bool batch_rule_needs_rows(const Loop *loop, const Node *node)
{
    if (node_is(node, OP_MirrorPad)) return true;
    if (!node_is(node, OP_Reshape) || !input_varies(loop, node, 0) ||
        shape_is_known(loop_shape(loop, port_of((Node *)node, 0))))
        return false;
    const Fact *sizes = loop_fact(loop, loop_input(loop, node, 1));
    for (int64_t i = 0; i < shape_count(sizes->shape); i++)
        if (fact_element(sizes, i).value == DIM_UNKNOWN) return true;
    return false;
}

bool input_varies(const Loop *loop, const Node *node, int32_t index)
{
    return loop_timing(loop, loop_input(loop, node, index)) != TIMING_INVARIANT;
}

int input_rank(const Loop *loop, const Node *node, int32_t index)
{
    return loop_shape(loop, loop_input(loop, node, index)).rank;
}

const char *unless_only_varying(const Loop *loop, const Node *node, int32_t main)
{
    for (int32_t i = 0; i < node->data_count; i++)
        if (input_varies(loop, node, i) != (i == main))
            return "an input other than its main one differs between trips";
    return NULL;
}

const char *unless_only_first_varies(const Loop *loop, const Node *node)
{
    return unless_only_varying(loop, node, 0);
}

AttrList public_attrs(const Batching *b)
{
    AttrList attrs = b->node->attrs;
    const Attr **kept = NEW_ARRAY(b->loop->arena, const Attr *, attrs.count);
    size_t count = 0;
    for (size_t i = 0; i < attrs.count; i++)
        if (!str_starts_with(attrs.items[i]->name, STR("_"))) kept[count++] = attrs.items[i];
    return (AttrList){kept, count};
}

void batch_as(const Batching *b, OpCode op, AttrList attrs)
{
    const Emitter *e = &b->loop->out;
    Str name = str_format(b->loop->arena, "%.*s/stacked", STR_ARG(b->node->name));
    NodeSpec spec = {op, {b->inputs, (size_t)b->node->data_count}, attrs};
    Node *node = build_named_node(e->rw, name, b->node->extra->device.size ? b->node : e->beside, spec);
    for (int32_t i = 0; i < b->node->output_count; i++) b->member->outside[i] = port_of(node, i);
}

void batch_as_it_is(const Batching *b)
{
    batch_as(b, b->node->op->code, public_attrs(b));
}

void align_input(const Batching *b, int32_t index)
{
    if (!input_varies(b->loop, b->node, index)) return;
    int missing = b->member->facts[0].shape.rank - input_rank(b->loop, b->node, index);
    b->inputs[index] = emit_new_axes(&b->loop->out, b->inputs[index], 1, missing);
}

void spread_input(const Batching *b, int32_t index)
{
    if (!input_varies(b->loop, b->node, index))
        b->inputs[index] = repeat_for_trips(b->loop, b->inputs[index], input_rank(b->loop, b->node, index));
}
