/* Follows modules/dnn/src/tensorflow/tf_importer.cpp of OpenCV 4.6. */
#include "passes/opencv/view.h"

#include <stdlib.h>

#include "graph/flow/order.h"
#include "graph/value/tensor_proto.h"
#include "passes/targets/target.h"

typedef struct Look {
    Seen *all, *own;
    Node *node;
    Port x; /* the first operand that is no constant */
    const Seen *input;
    int rank; /* of x */
    bool is_taken_as_bias;
    int sized_inputs; /* the placeholders whose shapes the importer notes */
} Look;

static bool is_dropped(const Node *node)
{
    return (node_is(node, OP_Identity) || node_is(node, OP_PlaceholderWithDefault)) && node->data_count == 1;
}

Port seen_input(const Node *node, int32_t index)
{
    Port port = node_input(node, index);
    for (int steps = 0; steps < MATCH_DEPTH && is_dropped(port.node); steps++)
        port = node_input(port.node, 0);
    return port;
}

bool seen_as_constant(Port port)
{
    return node_is(port.node, OP_Const) || node_is(port.node, OP_Dequantize);
}

bool is_written_once(const Node *constant)
{
    const Attr *attr = node_is(constant, OP_Const) ? node_attr(constant, "value", ATTR_TENSOR) : NULL;
    const Tensor *value = attr ? attr->tensors[0] : NULL;
    return value && value->count > 1 &&
           (attr->encoded.data ? value->stored < value->count : tensor_is_written_once(value));
}

static Guess stated_layout(const Node *node)
{
    const Attr *format = attrs_find(node->attrs, STR("data_format"));
    return !format ? GUESS_NONE : node_has_channels_first(node) ? GUESS_NCHW : GUESS_NHWC;
}

/* Which of two different hints wins depends on the order of the nodes. */
static void pass_hints_back(NodeList order, Seen *all)
{
    for (size_t i = order.count; i-- > 0;) {
        const Node *node = order.items[i];
        Guess stated = stated_layout(node), *own = &all[node->id].hint;
        if (stated) *own = *own && *own != stated ? GUESS_DOUBTFUL : stated;
        FOR_EACH_DATA_INPUT(edge, node) {
            Guess *hint = &all[edge->source->id].hint;
            if (*own) *hint = *hint && *hint != *own ? GUESS_DOUBTFUL : *own;
        }
    }
}

static Guess first_guess(const Look *look)
{
    Guess guess = stated_layout(look->node);
    if (guess) return guess;
    FOR_EACH_DATA_INPUT(edge, look->node) {
        Guess given = look->all[edge->source->id].guess;
        if (given == GUESS_DOUBTFUL) return given;
        if (guess && given && given != guess) return GUESS_NONE;
        if (given) guess = given;
    }
    return guess ? guess : look->own->hint;
}

static Flaw needs_order(const Look *look, bool plain)
{
    look->own->is_plain = plain;
    return look->input->is_plain == plain ? NO_FLAW
           : !plain && look->rank == 4    ? FLAW_PLAIN_IMAGE
                                          : FLAW_OTHER;
}

/* Whether moving the last axis to second place moves no element. */
static bool has_one_order(Shape shape)
{
    return shape.rank == 4 && (shape.dims[3] == 1 || (shape.dims[1] == 1 && shape.dims[2] == 1));
}

/* For an op that renumbers its axes if it takes its operand for an image. */
static Flaw needs_true_guess(const Look *look, Guess guess)
{
    if (look->input->is_plain)
        return guess != GUESS_NHWC && guess != GUESS_DOUBTFUL ? NO_FLAW
               : look->rank == 4                              ? FLAW_PLAIN_IMAGE
                                                              : FLAW_FALSE_IMAGE;
    return look->rank != 4 ? FLAW_OTHER : guess == GUESS_NHWC ? NO_FLAW : FLAW_UNSEEN_IMAGE;
}

static Flaw look_at_reshape(const Look *look)
{
    Ints sizes = {0};
    Shape from = port_fact(look->x)->shape, to = output_shape(look->node);
    Guess given = look->input->guess;
    port_ints(node_input(look->node, 1), &sizes);
    bool is_swapped = sizes.count == 4 && llabs(sizes.at[0]) == 1 && llabs(sizes.at[1]) == 1;
    look->own->is_plain = !is_swapped;
    look->own->guess = sizes.count == 2 ? GUESS_MATRIX
                       : (sizes.count == 4 && !is_swapped) || (given == GUESS_NHWC && sizes.count < 4)
                           ? GUESS_NCHW
                           : given;
    if (sizes.count == 0) return FLAW_OTHER;
    if (is_swapped && !has_one_order(to)) return FLAW_RESHAPE;
    if (given != GUESS_NHWC && given != GUESS_DOUBTFUL && has_one_order(from)) return NO_FLAW;
    return needs_true_guess(look, given);
}

static bool order_is(const Ints *order, int64_t b, int64_t c, int64_t d)
{
    return order->count == 4 && order->at[0] == 0 && order->at[1] == b && order->at[2] == c &&
           order->at[3] == d;
}

static Flaw look_at_transpose(const Look *look)
{
    Ints order = {0};
    Guess given = look->input->guess;
    port_ints(node_input(look->node, 1), &order);
    if (order.count != 4) {
        look->own->guess = GUESS_NONE;
        return needs_order(look, true);
    }
    bool gives_image = order_is(&order, 2, 3, 1);
    look->own->is_plain = !gives_image;
    if (gives_image && given == GUESS_NCHW) look->own->guess = GUESS_NHWC;
    if (gives_image && look->input->is_plain && given != GUESS_NHWC && given != GUESS_DOUBTFUL)
        return NO_FLAW;
    if (look->input->is_plain || (!order_is(&order, 3, 1, 2) && !order_is(&order, 3, 2, 1)))
        return FLAW_TRANSPOSE;
    look->own->guess = GUESS_NCHW;
    return needs_true_guess(look, given);
}

static Flaw operands_agree(const Look *look)
{
    bool has_plain = false, has_image = false;
    for (int32_t i = 0; i < look->node->data_count; i++) {
        Port operand = seen_input(look->node, i);
        if (seen_as_constant(operand)) continue;
        if (look->all[operand.node->id].is_plain)
            has_plain = true;
        else
            has_image = true;
    }
    look->own->is_plain = !has_image;
    return !has_plain || !has_image ? NO_FLAW : look->rank == 4 ? FLAW_PLAIN_IMAGE : FLAW_OTHER;
}

static Flaw look_at_concat(const Look *look)
{
    Flaw flaw = operands_agree(look);
    if (flaw || look->rank < 2) return flaw ? flaw : FLAW_CONCAT;
    /* It may let the inputs write straight into the result, which a constant does not. */
    for (int32_t i = 0; i < look->node->data_count; i++)
        if (seen_as_constant(seen_input(look->node, i)) && node_input_type(look->node, i) == DT_F32)
            return FLAW_OTHER;
    if (look->rank == 4 || !look->own->is_plain) return needs_true_guess(look, look->own->guess);
    int64_t axis = 0;
    port_int(node_input(look->node, node_is(look->node, OP_Concat) ? 0 : look->node->data_count - 1), &axis);
    bool is_same_for_images = axis == 0 || (axis == -1 && look->rank == 2);
    return is_same_for_images || (look->own->guess != GUESS_NHWC && look->own->guess != GUESS_DOUBTFUL)
               ? NO_FLAW
               : FLAW_CONCAT;
}

static Flaw look_at_slice(const Look *look)
{
    if (look->rank != 4) return look->rank < 2 ? FLAW_OTHER : needs_order(look, true);
    bool is_short = !node_is(look->node, OP_Split) && shape_count(input_shape(look->node, 1)) != 4;
    return is_short && !look->input->is_plain ? FLAW_OTHER : needs_true_guess(look, look->own->guess);
}

static Flaw look_at_reduction(const Look *look)
{
    Ints axes = {0};
    port_ints(node_input(look->node, 1), &axes);
    bool keeps_axes = node_attr_bool(look->node, "keep_dims");
    bool is_spatial = axes.count == 2 && axes.at[0] == 1 && axes.at[1] == 2;
    bool is_single = axes.count == 1 && axes.at[0] > (keeps_axes ? -4 : 0) && axes.at[0] != 0;
    Flaw flaw = look->rank == 4 && (is_spatial || is_single) ? needs_order(look, false) : FLAW_REDUCTION;
    look->own->is_plain = !keeps_axes || look->rank != 4;
    if (is_spatial && !keeps_axes) look->own->guess = GUESS_MATRIX;
    return flaw;
}

static bool is_sole_path(const Node *node, int32_t index)
{
    const Node *source = node->inputs[index].source;
    for (int steps = 0; steps < MATCH_DEPTH && is_dropped(source) && source->use_count == 1; steps++)
        source = source->inputs[0].source;
    return node_sole_use(source) && !is_dropped(source);
}

static bool is_convolution(const Node *node)
{
    Family family = node_family(node);
    return family == FAMILY_CONVOLUTION || family == FAMILY_DEPTHWISE ||
           family == FAMILY_TRANSPOSED_CONVOLUTION;
}

static bool takes_repeated_value(const Node *node)
{
    for (int32_t i = 0; i < node->data_count; i++)
        if (is_written_once(seen_input(node, i).node)) return true;
    return false;
}

static bool scales_by_vector(const Node *node)
{
    for (int32_t i = 0; i < node->data_count && (node_is(node, OP_Mul) || node_is(node, OP_RealDiv)); i++)
        if (seen_as_constant(seen_input(node, i)) && shape_count(input_shape(node, i)) > 1) return true;
    return false;
}

/* A layer takes the addition after it for its own bias, and gives that result to all its users. */
static Flaw look_at_bias(Look *look)
{
    const Node *node = look->node;
    if (!node_is(node, OP_BiasAdd) && !node_is_add(node)) return NO_FLAW;
    for (int32_t i = 0; i < 2; i++) {
        const Node *layer = seen_input(node, i).node;
        bool is_dense = node_is(layer, OP_MatMul) && seen_as_constant(seen_input(layer, 1));
        if (!is_dense && !(node_is(node, OP_BiasAdd) ? is_convolution(layer) : scales_by_vector(layer)))
            continue;
        Port bias = seen_input(node, 1 - i);
        Dim channels = shape_dim(input_shape(node, i), node_has_channels_first(node) ? 1 : -1);
        bool fits = port_fact(bias)->shape.rank == 1 &&
                    (!dim_is_known(channels) || shape_count(port_fact(bias)->shape) == channels);
        if (!seen_as_constant(bias) || !fits || !is_sole_path(node, i)) return FLAW_FALSE_BIAS;
        look->own->guess = look->input->guess;
        look->is_taken_as_bias = true;
        if (is_written_once(bias.node)) return FLAW_REPEATED_VALUE;
        /* TensorFlow's own optimizer would fuse the two into a kernel that has no groups. */
        if (node_is(layer, OP_Conv2D) && !is_plain_convolution(layer) && !node_has_channels_first(layer))
            return FLAW_GROUPED_BIAS;
        return node_is_named(node) ? FLAW_NAMELESS_OUTPUT : NO_FLAW;
    }
    return NO_FLAW;
}

/* It lays a constant over the axes from the second on, as it keeps them. */
static Flaw look_at_constant_operand(const Look *look, Port constant)
{
    Shape shape = port_fact(look->x)->shape, given = port_fact(constant)->shape;
    if (node_is(look->node, OP_BiasAdd))
        return look->rank > 3 ? needs_order(look, node_has_channels_first(look->node))
               : look->rank == 2 || node_has_channels_first(look->node) ? NO_FLAW
                                                                        : FLAW_CONSTANT_AXES;
    if (given.rank > look->rank) return FLAW_BROADCAST;
    int first = look->rank, last = -1;
    for (int axis = look->rank - given.rank; axis < look->rank; axis++) {
        if (shape_dim(given, axis - look->rank) == 1) continue;
        if (shape_dim(shape, axis) == 1) return FLAW_BROADCAST;
        first = (int)min_i64(first, axis);
        last = axis;
    }
    if (last < 0) return NO_FLAW;
    if (look->rank == 4 && first == 3) return needs_order(look, false);
    if (!look->input->is_plain) return first == look->rank - 1 ? NO_FLAW : FLAW_CONSTANT_AXES;
    for (int axis = 1; axis <= last; axis++)
        if ((axis < first || shape_dim(given, axis - look->rank) == 1) && shape_dim(shape, axis) != 1)
            return FLAW_CONSTANT_AXES;
    return first == 0 ? FLAW_CONSTANT_AXES : NO_FLAW;
}

/* A sum counts the batch among those axes. */
static Flaw look_at_shift(const Look *look, Port constant)
{
    Dim batch = shape_dim(port_fact(look->x)->shape, 0);
    if (look->is_taken_as_bias || scales_by_vector(look->node) ||
        shape_count(port_fact(constant)->shape) == 1 || batch == 1)
        return NO_FLAW;
    return dim_is_known(batch) ? FLAW_BATCHED_SHIFT : FLAW_MAYBE_BATCHED_SHIFT;
}

/* Of two tensors, it broadcasts only one pixel over an image. It notices when sizes that are unknown here
 * differ. */
static Flaw look_at_arithmetic(const Look *look)
{
    const Node *node = look->node;
    if (node->data_count != 2) return FLAW_OTHER;
    for (int32_t i = 0; i < 2; i++) {
        Port constant = seen_input(node, i);
        if (!seen_as_constant(constant)) continue;
        Flaw flaw = look_at_constant_operand(look, constant);
        return flaw ? flaw : look_at_shift(look, constant);
    }
    if (look->sized_inputs > 1 && (node_is(node, OP_Mul) || node_is(node, OP_RealDiv))) return FLAW_OTHER;
    Shape a = input_shape(node, 0), b = input_shape(node, 1);
    Flaw flaw = operands_agree(look);
    if (a.rank == RANK_UNKNOWN || b.rank == RANK_UNKNOWN) return flaw;
    if (a.rank != b.rank) return FLAW_BROADCAST;
    if (a.rank < 2) return FLAW_OTHER;
    bool has_pixel = a.rank == 4 && !look->own->is_plain &&
                     ((a.dims[1] == 1 && a.dims[2] == 1) || (b.dims[1] == 1 && b.dims[2] == 1));
    for (int axis = 0; axis < a.rank; axis++)
        if ((a.dims[axis] == 1) != (b.dims[axis] == 1) && !(has_pixel && (axis == 1 || axis == 2)) &&
            dim_is_known(a.dims[axis]) && dim_is_known(b.dims[axis]))
            return FLAW_BROADCAST;
    return flaw;
}

static bool pads_only_pixels(const Ints *amounts)
{
    return amounts->count == 8 && !amounts->at[0] && !amounts->at[1] && !amounts->at[6] && !amounts->at[7];
}

/* A convolution takes an even Pad before it for its own padding, and the Pad is then gone. */
static Flaw look_at_padding(const Look *look)
{
    Ints amounts = {0};
    const Node *pad = look->x.node;
    if (!node_is(pad, OP_Pad) || !port_ints(node_input(pad, 1), &amounts) || amounts.count != 8)
        return NO_FLAW;
    if (amounts.at[2] != amounts.at[3] || amounts.at[4] != amounts.at[5]) return NO_FLAW;
    return pads_only_pixels(&amounts) && is_sole_path(look->node, 0) &&
                   str_is(node_attr_string(look->node, "padding"), "VALID")
               ? NO_FLAW
               : FLAW_MERGED_PAD;
}

/* It makes one dilated convolution of the three nodes, with the first padding of each axis on both sides. */
static Flaw look_at_blocks(const Look *look)
{
    const Node *node = look->node;
    const Node *convolution = node_is(node, OP_SpaceToBatchND) ? only_user(node) : look->x.node;
    if (!convolution || (!node_is(convolution, OP_Conv2D) && !node_is(convolution, OP_DepthwiseConv2dNative)))
        return FLAW_OTHER;
    const Node *before = convolution->inputs[0].source, *after = only_user(convolution);
    Ints amounts, crops;
    if (!after || !node_is(after, OP_BatchToSpaceND) || !node_is(before, OP_SpaceToBatchND) ||
        !port_ints(node_input(before, 2), &amounts) || !port_ints(node_input(after, 2), &crops) ||
        amounts.count != 4 || crops.count != 4 || !port_value(node_input(before, 1)) ||
        !port_value(node_input(after, 1)) ||
        !tensor_equal(port_value(node_input(before, 1)), port_value(node_input(after, 1))) ||
        !attr_ints_are_all(convolution, "strides", 1) ||
        !str_is(node_attr_string(convolution, "padding"), "VALID"))
        return FLAW_OTHER;
    for (int i = 0; i < 4; i += 2)
        if (crops.at[i] || amounts.at[i + 1] < 0 || crops.at[i + 1] < 0 ||
            amounts.at[i + 1] - crops.at[i + 1] != amounts.at[i])
            return FLAW_OTHER;
    return needs_order(look, false);
}

static Flaw look_at_layer(const Look *look)
{
    const Node *node = look->node;
    if (look->rank == 5 && !stated_layout(node)) return FLAW_OTHER;
    Flaw flaw = needs_order(look, node_has_channels_first(node));
    if (is_convolution(node) && !look->own->guess) look->own->guess = GUESS_NHWC;
    return flaw || (!node_is(node, OP_Conv2D) && !node_is(node, OP_DepthwiseConv2dNative))
               ? flaw
               : look_at_padding(look);
}

static Flaw worse(Flaw a, Flaw b)
{
    return !a || (b && b < a) ? b : a;
}

static Flaw look_at_node(Look *look)
{
    const Node *node = look->node;
    Ints amounts;
    switch (node->op->code) {
    case OP_Reshape: return look_at_reshape(look);
    case OP_Transpose: return look_at_transpose(look);
    case OP_Concat:
    case OP_ConcatV2: return look_at_concat(look);
    case OP_Slice:
    case OP_StridedSlice:
    case OP_Split: return look_at_slice(look);
    case OP_SpaceToBatchND:
    case OP_BatchToSpaceND: return look_at_blocks(look);
    case OP_Pad: return look->rank < 2 ? FLAW_OTHER : needs_order(look, look->rank != 4);
    case OP_MirrorPad:
        return port_ints(node_input(node, 1), &amounts) && pads_only_pixels(&amounts)
                   ? needs_order(look, false)
                   : FLAW_OTHER;
    case OP_Squeeze:
        look->own->guess = GUESS_MATRIX;
        look->own->is_plain = true;
        return look->input->is_plain ? FLAW_PLAIN_IMAGE : needs_true_guess(look, look->input->guess);
    case OP_Softmax: return look->rank == 2 || !look->input->is_plain ? NO_FLAW : FLAW_SOFTMAX;
    case OP_ArgMax:
    case OP_ArgMin: return look->rank < 2 ? FLAW_OTHER : needs_order(look, true);
    case OP_MatMul:
        if (seen_as_constant(seen_input(node, 1))) look->own->guess = GUESS_MATRIX;
        return NO_FLAW;
    case OP_BatchMatMul: return look->rank > 3 ? FLAW_BATCH : NO_FLAW;
    case OP_BiasAdd:
    case OP_Add:
    case OP_AddV2:
    case OP_AddN:
    case OP_Sub:
    case OP_Mul:
    case OP_RealDiv: {
        Flaw flaw = look_at_bias(look);
        return flaw == FLAW_FALSE_BIAS ? flaw : worse(look_at_arithmetic(look), flaw);
    }
    default: break;
    }
    if (node_family(node) == FAMILY_REDUCTION) return look_at_reduction(look);
    return node_row(node)->axes == AXES_IMAGE || node_is(node, OP_LRN) ? look_at_layer(look) : NO_FLAW;
}

/* Once a plain tensor of rank 4 is taken for an image, nothing undoes that. A final Transpose is meant to
 * give NCHW. */
static bool invites_wrong_guess(const Look *look)
{
    Node *node = look->node;
    if (output_shape(node).rank != 4 || look->own->hint == GUESS_NCHW) return false;
    if (!node_is(node, OP_Reshape) && !node_is(node, OP_Transpose)) return false;
    FOR_EACH_USE(use, node)
        if (!node_is(use->user, OP_Reshape) && !node_is(use->user, OP_Transpose)) return true;
    return node_is(node, OP_Reshape) && node_is_named(node);
}

static void see(Seen *all, Node *node, int sized_inputs)
{
    Look look = {all, &all[node->id], .node = node, .sized_inputs = sized_inputs};
    look.own->guess = first_guess(&look);
    for (int32_t i = node->data_count; i-- > 0;)
        if (!seen_as_constant(seen_input(node, i))) look.x = seen_input(node, i);
    if (node_family(node) == FAMILY_TRANSPOSED_CONVOLUTION && node->data_count == 3)
        look.x = seen_input(node, 2);
    look.rank = (look.x.node ? port_fact(look.x)->shape : output_shape(node)).rank;
    if (look.rank == RANK_UNKNOWN && look.own->hint == GUESS_NHWC) look.rank = 4;
    look.own->is_constant = node_is(node, OP_Const) || node->data_count > 0;
    FOR_EACH_DATA_INPUT(edge, node) look.own->is_constant &= all[edge->source->id].is_constant;
    if (look.own->is_constant && !is_dropped(node) && !seen_as_constant(port_of(node, 0)))
        look.own->flaw = FLAW_CONSTANTS;
    bool is_output = node->role && node->role->fetched;
    if (is_output && !look.own->flaw &&
        (look.own->is_constant || (is_dropped(node) && node_is(look.x.node, OP_Placeholder))))
        look.own->flaw = FLAW_NO_LAYER;
    if (!look.x.node || look.own->is_constant) {
        look.own->is_plain = look.rank < 4 || look.rank > 5 || look.own->hint == GUESS_NCHW;
        return;
    }
    look.input = &all[look.x.node->id];
    look.own->is_plain = look.input->is_plain;
    if (is_dropped(node)) look.own->guess = look.input->guess;
    if (is_dropped(node) || !node_is_well_typed(node)) return;
    Flaw flaw = look_at_node(&look);
    /* One value will do where it is broadcast anyway, but then the product takes no bias. */
    bool needs_all = !node_has_trait(node, TRAIT_BROADCASTS) ||
                     (node_is(node, OP_Mul) && node_attr_bool(node, FOR_THE_READER));
    if ((!flaw || flaw > FLAW_OTHER) && needs_all && takes_repeated_value(node)) flaw = FLAW_REPEATED_VALUE;
    if (!flaw && look.own->is_plain && invites_wrong_guess(&look))
        flaw = node_is(node, OP_Reshape) ? FLAW_PLAIN_RESHAPE : FLAW_PLAIN_TRANSPOSE;
    look.own->flaw = flaw;
}

Seen *opencv_view(Graph *graph, Arena *arena)
{
    Seen *all = NEW_ARRAY(arena, Seen, graph->id_limit);
    NodeList order = graph_order(graph);
    pass_hints_back(order, all);
    int sized_inputs = 0;
    FOR_EACH_NODE(node, graph) {
        Shape shape = output_shape(node);
        sized_inputs += node_is(node, OP_Placeholder) && shape.rank > 0 &&
                        shape_is_known(shape.rank == 4 ? (Shape){3, shape.dims + 1} : shape);
    }
    for (size_t i = 0; i < order.count; i++) see(all, order.items[i], sized_inputs);
    return all;
}
