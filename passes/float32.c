/* Computes in float32 what was computed in 16-bit floats. Every value that the model could give before lies
 * within the old rounding of the new one, but for overflow. The tensors that the caller names, and those of
 * calls, loops and variables, keep their types. */
#include "passes/match.h"
#include "passes/targets/target.h"

static bool is_half(DType type)
{
    return type == DT_F16 || type == DT_BF16;
}

static Port cast(PassCtx *ctx, Node *beside, Port source, DType type)
{
    NodeSpec spec = {OP_Cast, PORTS(source), ATTRS(attr_of_type(ctx->arena, "DstT", type))};
    return port_of(build_node(ctx->rw, beside, dtype_name(type), spec), 0);
}

static const Tensor *widened(Arena *arena, const Tensor *half)
{
    int64_t stored = tensor_is_uniform(half) ? 1 : half->count;
    float *elements = NEW_ARRAY(arena, float, stored);
    for (int64_t i = 0; i < stored; i++) elements[i] = (float)tensor_double(half, i);
    return stored == 1 ? tensor_splat(arena, DT_F32, half->shape, elements)
                       : tensor_wrap(arena, DT_F32, half->shape, elements);
}

/* What a Cast narrowed is taken from before it. */
static Port wide_input(PassCtx *ctx, Node *node, int32_t index)
{
    Port input = node_input(node, index);
    if (!is_half(port_type(input))) return input;
    const Node *narrowing = computed_with(input, OP_Cast), *constant = computed_with(input, OP_Const);
    const Tensor *value = constant ? node_const_value(constant) : NULL;
    if (narrowing && node_input_type(narrowing, 0) == DT_F32) return node_input(narrowing, 0);
    if (value && value->stored + 1 >= value->count / 2)
        return build_const(ctx->rw, input.node, "f32", widened(ctx->arena, value));
    return cast(ctx, node, input, DT_F32);
}

static AttrList wide_attrs(Arena *arena, const Node *node)
{
    AttrList attrs = attrs_without(arena, node->attrs, STR("_output_shapes"));
    for (size_t i = 0; i < node->attrs.count; i++) {
        const Attr *attr = node->attrs.items[i];
        if (attr->kind == ATTR_TYPE && !attr->is_list && is_half(attr->types[0]))
            attrs = attrs_with(arena, attrs, attr_make(arena, attr->name, ATTR_TYPE, &(DType){DT_F32}));
    }
    return attrs;
}

static bool computes_in_half(Node *node)
{
    if (!node->data_count || !computed_by(port_of(node, 0)) || node_is(node, OP_Bitcast) ||
        node_call_kind(node) || node_family(node) == FAMILY_IDENTITY || node_family(node) == FAMILY_SHAPE)
        return false;
    const Signature *signature = node->op->signature;
    bool has_half = false;
    for (size_t i = 0; i < signature->input_count; i++) {
        const ArgSignature *arg = &signature->inputs[i];
        if (arg->is_type_list || is_half(arg->type)) return false;
        has_half |= arg->type_attr.size && is_half(node_find_attr(node, arg->type_attr)->types[0]);
    }
    return has_half && (node->output_count == 1 || !node_is_named(node));
}

/* A Cast that only brings in a half which must stay one is where widening ends. */
static bool widen_cast(PassCtx *ctx, Node *node)
{
    Port input = node_input(node, 0);
    const Node *narrowing = computed_with(input, OP_Cast);
    if (!narrowing || node_input_type(narrowing, 0) != DT_F32) return false;
    rewrite_replace(ctx->rw, node,
                    (NodeSpec){OP_Cast, PORTS(node_input(narrowing, 0)),
                               ATTRS(attr_of_type(ctx->arena, "DstT", output_type(node)))});
    return true;
}

/* Once one node is widened, so are those after it. The layout pass would put a Transpose back. */
static bool is_refused(const Target *target, Node *node)
{
    FOR_EACH_DATA_INPUT(edge, node)
        if ((node_is(edge->source, OP_Cast) && !node_is(node, OP_Transpose)) ||
            (node_is(edge->source, OP_Const) && target_refuses(target, edge->source, NULL)))
            return true;
    return target_refuses(target, node, NULL);
}

static bool widen(PassCtx *ctx, Node *node)
{
    if (!computes_in_half(node) || (ctx->serves_target && !is_refused(ctx->options->target, node)))
        return false;
    if (node_is(node, OP_Cast)) return widen_cast(ctx, node);
    Port *inputs = NEW_ARRAY(ctx->scratch, Port, node->input_count);
    for (int32_t i = 0; i < node->input_count; i++)
        inputs[i] = i < node->data_count ? wide_input(ctx, node, i) : node_input(node, i);
    Node *wide = build_node(
        ctx->rw, node, "wide",
        (NodeSpec){node->op->code, {inputs, (size_t)node->input_count}, wide_attrs(ctx->arena, node)});
    for (int32_t i = 0; i < node->data_count; i++) {
        const Node *source = node->inputs[i].source;
        if (inputs[i].node == source || (!node_is(source, OP_Cast) && !node_is(source, OP_Const))) continue;
        FOR_EACH_CONTROL_INPUT(edge, source) rewrite_depend(ctx->rw, wide, edge_source(edge));
    }
    if (node->output_count == 1) {
        AttrList type = ATTRS(attr_of_type(ctx->arena, "DstT", output_type(node)));
        if (is_half(output_type(node)))
            rewrite_replace(ctx->rw, node, (NodeSpec){OP_Cast, PORTS(port_of(wide, 0)), type});
        else
            rewrite_forward(ctx->rw, node, port_of(wide, 0));
        return true;
    }
    for (int32_t i = 0; i < node->output_count; i++) {
        DType type = node_output_type(node, i);
        rewrite_redirect(ctx->rw, port_of(node, i),
                         is_half(type) ? cast(ctx, wide, port_of(wide, i), type) : port_of(wide, i));
    }
    rewrite_redirect(ctx->rw, control_of(node), control_of(wide));
    return true;
}

static Status run(PassCtx *ctx)
{
    static const Rule rules[] = {{OP_UNKNOWN, "float32", widen}};
    return ctx->serves_target && ctx->options->level < 2 ? ST_OK : apply_rules(ctx, rules, COUNT(rules));
}

const Pass pass_float32 = {.name = "float32",
                           .help = "compute in float32 what was computed in float16 or bfloat16",
                           .needs_facts = true,
                           .bends_extremes = true,
                           .run = run};
