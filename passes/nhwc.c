/* Turns an op that has its channels first into one that has them last, between two transposes. Sound because
 * that is how TensorFlow defines the layouts; most of its CPU kernels take only the second. */
#include "passes/draft.h"
#include "passes/targets/target.h"

/* The inputs that are images, as a set of bits; 0 for an op that this pass does not know. */
static unsigned image_inputs(const Node *node)
{
    if (node_is(node, OP_MaxPoolV2)) return 0;
    if (node_family(node) == FAMILY_TRANSPOSED_CONVOLUTION) return 1U << 2;
    return node_row(node)->axes == AXES_IMAGE || node_family(node) == FAMILY_BIAS ||
           node_is(node, OP_DepthToSpace) || node_is(node, OP_SpaceToDepth);
}

/* A list with `width` entries for each axis. */
static const Attr *with_channels_last(Arena *arena, const Attr *list, int rank, size_t width)
{
    int64_t moved[2 * MAX_RANK];
    for (size_t i = 0; i < list->count; i++) {
        size_t axis = i / width, from = axis == 0 ? 0 : axis == (size_t)rank - 1 ? 1 : axis + 1;
        moved[i] = list->ints[(from * width) + (i % width)];
    }
    return attr_make_list(arena, list->name, ATTR_INT, moved, list->count);
}

static AttrList changed_attrs(Arena *arena, const Node *node, int rank)
{
    static const struct {
        const char *name;
        size_t width;
    } lists[] = {{"strides", 1}, {"dilations", 1}, {"ksize", 1}, {"explicit_paddings", 2}};
    bool is_volume = str_is(node_attr_string(node, "data_format"), "NCDHW");
    AttrList attrs = attrs_with(arena, NO_ATTRS,
                                attr_of_string(arena, "data_format", is_volume ? STR("NDHWC") : STR("NHWC")));
    for (size_t i = 0; i < COUNT(lists); i++) {
        const Attr *list = node_attr_list(node, lists[i].name, ATTR_INT);
        if (list->count == lists[i].width * (size_t)rank)
            attrs = attrs_with(arena, attrs, with_channels_last(arena, list, rank, lists[i].width));
    }
    return attrs;
}

static Port sizes_with_channels_last(Draft *draft, Port sizes, int rank)
{
    int64_t order[MAX_RANK] = {0};
    if (shape_count(port_fact(sizes)->shape) != rank)
        return shape_count(port_fact(sizes)->shape) == rank - 2 ? sizes
                                                                : draft_fail(draft, "a rank is unknown");
    for (int i = 1; i < rank; i++) order[i] = i == rank - 1 ? 1 : i + 1;
    return DRAFT(draft, OP_GatherV2, sizes, draft_ints(draft, order, rank), draft_int(draft, 0));
}

static Port transposed(Draft *draft, Port image, int rank, int from, int to)
{
    int64_t order[MAX_RANK];
    for (int i = 0, next = 0; i < rank; i++) {
        next += i != to && next == from;
        order[i] = i == to ? from : next++;
    }
    return port_fact(image)->shape.rank == rank
               ? draft_transpose(draft, image, order)
               : DRAFT(draft, OP_Transpose, image, draft_ints(draft, order, rank));
}

static int image_rank(const Node *node)
{
    if (node_family(node) == FAMILY_BIAS) return input_shape(node, 0).rank;
    return (int)node_attr_string(node, "data_format").size;
}

static bool put_channels_last(PassCtx *ctx, Node *node)
{
    Str format = node_attr_string(node, "data_format");
    if (!str_is(format, "NCHW") && !str_is(format, "NCDHW")) return false;
    unsigned images = image_inputs(node);
    int rank = image_rank(node);
    if (!images || rank < 2 || !node_is_computation(node) || !node_uses_only_first_output(node))
        return decline(ctx, "channels-last", node,
                       "only plain layers of a known rank can change their layout");
    if (ctx->serves_target && !target_refuses(ctx->options->target, node, NULL)) return false;
    Draft draft = draft_lowering(ctx, "channels-last", node);
    Port *inputs = NEW_ARRAY(ctx->scratch, Port, node->data_count);
    for (int32_t i = 0; i < node->data_count; i++)
        inputs[i] = images >> i & 1 ? transposed(&draft, node_input(node, i), rank, 1, rank - 1)
                                    : node_input(node, i);
    if (node_family(node) == FAMILY_TRANSPOSED_CONVOLUTION)
        inputs[0] = sizes_with_channels_last(&draft, inputs[0], rank);
    Port result = draft_like(&draft, node, (Ports){inputs, (size_t)node->data_count},
                             changed_attrs(ctx->arena, node, rank));
    return draft_apply_as(&draft, node, transposed(&draft, result, rank, rank - 1, 1));
}

static Status run(PassCtx *ctx)
{
    static const Rule rules[] = {{OP_UNKNOWN, "channels-last", put_channels_last}};
    return apply_rules(ctx, rules, COUNT(rules));
}

const Pass pass_nhwc = {.name = "nhwc",
                        .help = "turn NCHW ops into NHWC ones, so that a model from a GPU runs on a CPU",
                        .needs_facts = true,
                        .run = run};
