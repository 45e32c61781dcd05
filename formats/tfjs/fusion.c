/* The ops that TensorFlow.js has and TensorFlow lacks: a layer with its bias and activation, and Prelu. On a
 * GPU each op is a pass over memory, so they are worth writing. They are spelt out when they are read. */
#include "base/checked.h"
#include "formats/tfjs/parts.h"
#include "graph/edit/splice.h"

typedef struct FusedLayer {
    const char *name;
    OpCode layer;
} FusedLayer;

static const FusedLayer fused_layers[] = {{"_FusedConv2D", OP_Conv2D},
                                          {"FusedDepthwiseConv2dNative", OP_DepthwiseConv2dNative},
                                          {"_FusedMatMul", OP_MatMul}};

static const OpCode activations[] = {OP_Relu, OP_Relu6, OP_Elu, OP_Sigmoid, OP_LeakyRelu};

static bool is_activation(OpCode op)
{
    for (size_t i = 0; i < COUNT(activations); i++)
        if (op == activations[i]) return true;
    return false;
}

/* Reading. A step is held back until it is known whether another follows. */

typedef struct Chain {
    Node *node;
    AttrList typed;
    OpCode op;
    Port inputs[2];
    AttrList attrs;
} Chain;

static NodeSpec last_step(const Chain *chain)
{
    return (NodeSpec){chain->op, {chain->inputs, chain->inputs[1].node ? 2 : 1}, chain->attrs};
}

static void add_step(Chain *chain, const char *hint_of_last, OpCode op, Port operand)
{
    Port last = splice_before(chain->node, hint_of_last, last_step(chain));
    *chain = (Chain){chain->node, chain->typed, op, {last, operand}, chain->typed};
}

static void add_prelu(Chain *chain, Port x, Port slopes)
{
    Port positive = splice_before(chain->node, "positive", (NodeSpec){OP_Relu, PORTS(x), chain->typed});
    *chain = (Chain){chain->node, chain->typed, OP_Neg, {x}, chain->typed};
    add_step(chain, "negated", OP_Relu, (Port){0});
    add_step(chain, "negative", OP_Mul, slopes);
    Port scaled = splice_before(chain->node, "scaled", last_step(chain));
    *chain = (Chain){chain->node, chain->typed, OP_Sub, {positive, scaled}, chain->typed};
}

static AttrList attrs_for(const Node *node, OpCode op, AttrList attrs)
{
    const Signature *signature = model_builtin_op(node->graph->model, op)->signature;
    for (size_t i = 0; i < node->attrs.count; i++)
        if (signature_find_attr(signature, node->attrs.items[i]->name))
            attrs = attrs_with(node->graph->arena, attrs, node->attrs.items[i]);
    return attrs;
}

static void unfuse_layer(Chain *chain, OpCode layer)
{
    Node *node = chain->node;
    Arena *arena = node->graph->arena;
    const Attr *steps = node_attr_list(node, "fused_ops", ATTR_STRING),
               *slope = node_attr(node, "leakyrelu_alpha", ATTR_FLOAT);
    if (steps->count < 1 || steps->count > 2) return;
    Str activation = steps->count == 2 ? steps->strings[1] : STR("");
    bool has_bias = str_is(steps->strings[0], "BiasAdd"), is_prelu = str_is(activation, "Prelu");
    if ((!has_bias && !str_is(steps->strings[0], "NoOp")) || node->data_count != 2 + has_bias + is_prelu ||
        (activation.size && !is_prelu && !is_activation(op_code_find(activation))))
        return;

    *chain = (Chain){node,
                     chain->typed,
                     layer,
                     {node_input(node, 0), node_input(node, 1)},
                     attrs_for(node, layer, chain->typed)};
    if (has_bias) {
        add_step(chain, "product", OP_BiasAdd, node_input(node, 2));
        chain->attrs = attrs_for(node, OP_BiasAdd, chain->typed);
    }
    if (is_prelu)
        add_prelu(chain, splice_before(node, "linear", last_step(chain)), node_input(node, 2 + has_bias));
    else if (activation.size)
        add_step(chain, "linear", op_code_find(activation), (Port){0});
    if (chain->op == OP_LeakyRelu && slope)
        chain->attrs = attrs_with(arena, chain->attrs, attr_renamed(arena, slope, STR("alpha")));
}

void unfuse(Node *node)
{
    if (!node_is(node, OP_UNKNOWN)) return;
    Arena *arena = node->graph->arena;
    const Attr *type = node_attr(node, "T", ATTR_TYPE);
    Chain chain = {node,
                   .typed = attrs_with(arena, NO_ATTRS, type ? type : attr_of_type(arena, "T", DT_F32))};
    if (str_is(node->op->name, "Prelu") && node->data_count == 2)
        add_prelu(&chain, node_input(node, 0), node_input(node, 1));
    for (size_t i = 0; i < COUNT(fused_layers); i++)
        if (str_is(node->op->name, fused_layers[i].name)) unfuse_layer(&chain, fused_layers[i].layer);
    if (chain.op != OP_UNKNOWN) splice_end(node, last_step(&chain));
}

/* Writing. */

/* The source of that input, if it has that op and can vanish into its user. */
static Node *inner(const Node *node, int32_t index, OpCode op, int32_t input_count)
{
    Node *source = node && index < node->data_count ? node->inputs[index].source : NULL;
    bool fits = source && node_is(source, op) && source->input_count == input_count &&
                source->data_count == input_count;
    return fits && node_sole_use(source) ? source : NULL;
}

static bool is_channels_last(const Node *node)
{
    return !str_is(node_attr_string(node, "data_format"), "NCHW");
}

static bool fuse_layer(Node *node, Fusion *fusion, Arena *arena)
{
    const Node *bias = is_activation(node->op->code) ? inner(node, 0, OP_BiasAdd, 2) : node;
    if (!bias || !node_is(bias, OP_BiasAdd) || bias->data_count != 2 || !is_channels_last(bias)) return false;
    for (size_t i = 0; i < COUNT(fused_layers) && !fusion->layer; i++) {
        fusion->op = fused_layers[i].name;
        fusion->layer = inner(bias, 0, fused_layers[i].layer, 2);
    }
    const Node *layer = fusion->layer;
    bool is_leaky = node_is(node, OP_LeakyRelu);
    if (!layer || !is_channels_last(layer) || (is_leaky && node_is(layer, OP_DepthwiseConv2dNative)))
        return false;

    const Str steps[] = {bias->op->name, node->op->name};
    fusion->attrs = attrs_with(
        arena, NO_ATTRS, attr_make_list(arena, STR("fused_ops"), ATTR_STRING, steps, 1 + (bias != node)));
    fusion->attrs = attrs_with(arena, fusion->attrs, attr_of_int(arena, "num_args", 1));
    if (is_leaky)
        fusion->attrs =
            attrs_with(arena, fusion->attrs,
                       attr_renamed(arena, node_find_attr(node, STR("alpha")), STR("leakyrelu_alpha")));
    VEC_PUSH(arena, &fusion->inputs, node_input(layer, 0));
    VEC_PUSH(arena, &fusion->inputs, node_input(layer, 1));
    VEC_PUSH(arena, &fusion->inputs, node_input(bias, 1));
    return true;
}

/* Relu(x) - slopes * Relu(-x), or the sum with the slopes negated, as Keras writes it. */
static bool fuse_prelu(Node *node, Fusion *fusion, Arena *arena)
{
    bool is_sum = node_is(node, OP_Add) || node_is(node, OP_AddV2);
    const Node *positive = is_sum || node_is(node, OP_Sub) ? inner(node, 0, OP_Relu, 1) : NULL;
    const Node *product = positive ? inner(node, 1, OP_Mul, 2) : NULL;
    for (int32_t side = 0; product && side < 2; side++) {
        const Node *negated = inner(inner(product, side, OP_Relu, 1), 0, OP_Neg, 1);
        Port slopes = node_input(product, 1 - side);
        const Tensor *value = port_is_fed(slopes) ? NULL : node_const_value(slopes.node);
        if (!negated || !port_equal(node_input(negated, 0), node_input(positive, 0)) || (is_sum && !value))
            continue;
        static const float minus_one = -1;
        *fusion =
            (Fusion){"Prelu", .slopes = is_sum ? tensor_rescaled(arena, value, &minus_one, 1, 1) : NULL};
        VEC_PUSH(arena, &fusion->inputs, node_input(positive, 0));
        if (!is_sum) VEC_PUSH(arena, &fusion->inputs, slopes);
        return !is_sum || value->dtype == DT_F32;
    }
    return false;
}

bool find_fusion(Node *node, Fusion *fusion, Arena *arena)
{
    *fusion = (Fusion){0};
    return node_attr_type(node, "T") == DT_F32 && !node_is_fed(node) &&
           (fuse_layer(node, fusion, arena) || fuse_prelu(node, fusion, arena));
}
